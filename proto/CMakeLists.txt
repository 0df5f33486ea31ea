add_layer(proto common)
