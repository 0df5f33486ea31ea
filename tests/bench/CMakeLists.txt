add_executable(arrivals EXCLUDE_FROM_ALL arrivals.c)
target_compile_options(arrivals PRIVATE -Wall -Wextra)
target_link_libraries(arrivals PRIVATE common)
