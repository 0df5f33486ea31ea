add_layer(limiter proto)
embed(limiter limiter_lua.h lua/*.lua)
