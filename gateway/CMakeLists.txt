add_layer(gateway limiter stock)
add_program(seckill-gateway gateway)
