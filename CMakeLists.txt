cmake_minimum_required(VERSION 3.20)
project(seckill VERSION 0.1.0 LANGUAGES C)

option(SECKILL_TESTS "Build the Criterion tests" OFF)
option(SECKILL_FUZZ "Build the fuzz targets with libFuzzer, which needs Clang" OFF)
set(SECKILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2 -ftree-vectorize -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong") # Assertions stay on.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(SECKILL_WARNINGS -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
add_compile_definitions(_GNU_SOURCE SECKILL_VERSION="${PROJECT_VERSION}")

if(SECKILL_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(SECKILL_SANITIZE)
    add_compile_options(-fsanitize=${SECKILL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SECKILL_SANITIZE})
elseif(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-flto=auto) # A request passes through many small files.
    add_link_options(-flto=auto)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Makes the current folder a library of all its C files but main.c. Its headers are reached through a
# directory that holds this folder alone, so a target can include only what it links.
function(add_layer target)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/include/${folder} SYMBOLIC)
    add_library(${target} STATIC ${sources})
    target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
    target_compile_options(${target} PRIVATE ${SECKILL_WARNINGS})
    target_link_libraries(${target} PUBLIC ${ARGN})
endfunction()

function(add_program name layer)
    add_executable(${name} main.c)
    target_compile_options(${name} PRIVATE ${SECKILL_WARNINGS})
    target_link_libraries(${name} PRIVATE ${layer})
    if(SECKILL_SANITIZE STREQUAL "thread")
        target_sources(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/races/c11_threads.c)
    endif()
endfunction()

# Gives `target` a private header with each file that matches `pattern` as a string: lua/reserve.lua
# becomes `reserve_lua`. Files in a folder called include/ are only parts of others. See common/embed.cmake.
function(embed target header pattern)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${pattern})
    list(FILTER files EXCLUDE REGEX "/include/[^/]*$")
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${header})
    set(script ${PROJECT_SOURCE_DIR}/common/embed.cmake)
    add_custom_command(OUTPUT ${output} DEPENDS ${files} ${script} DEPFILE ${output}.d VERBATIM
                       COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${output}
                               -DROOT=${PROJECT_SOURCE_DIR} -P ${script})
    target_sources(${target} PRIVATE ${output})
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(limiter)
add_subdirectory(stock)
add_subdirectory(gateway)
add_subdirectory(order-worker)
add_subdirectory(deploy/package)
add_subdirectory(tests/bench)
if(SECKILL_TESTS)
    add_subdirectory(tests)
endif()
if(SECKILL_TESTS OR SECKILL_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
