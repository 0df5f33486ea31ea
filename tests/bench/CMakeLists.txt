add_executable(arrivals arrivals.c)
target_compile_options(arrivals PRIVATE -Wall -Wextra)
target_link_libraries(arrivals PRIVATE common)
