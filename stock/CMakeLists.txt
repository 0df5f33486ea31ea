add_layer(stock proto)
embed(stock stock_lua.h lua/*.lua)
