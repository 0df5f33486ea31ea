# Writes OUTPUT, a header with each of FILES as a C string. For a table of them all, the header web.h also
# defines WEB_H_FILES(X) as X("name", string) for each.
#
# Neither SQL nor Redis's Lua can include, so a line "--#include PATH" stands for that file, less any "#!"
# line. In Lua, a line "--#import PATH" names a C file under ROOT whose constants the script may use. Each use
# is replaced by a literal, so C and Lua cannot disagree, and Lua looks nothing up:
#
#   @NAME@                the value of an enum's constant, or of a #define that is a plain number
#   @NAME.at@             that value plus one: its index in ARGV or in a reply
#
# A struct of nothing but uint8_t arrays, and of other such structs, is the layout of a binary record:
#
#   @record.size@         its length in bytes
#   @record.format@       its format for struct.pack, in which a field of under 8 bytes is an integer
#   @record.each(x.%)@    "x.first, x.second" and so on, for its fields
#   @record.field.at@     where a field starts, counting from 1
#   @record.field.span@   "first, last" byte of a field, for string.sub
#   @record.field.format@ the format of a field

cmake_minimum_required(VERSION 3.20)

# Also lists the file in OUTPUT.d, so that the build runs this again when the file changes.
function(read_source path result)
    file(READ ${path} text)
    set(${result} "${text}" PARENT_SCOPE)
    string(REPLACE " " "\\ " path "${path}")
    file(APPEND ${OUTPUT}.d " ${path}")
endfunction()

function(read_expanded path result)
    get_filename_component(folder ${path} DIRECTORY)
    read_source(${path} text)
    while(text MATCHES "\n--#include ([a-z0-9_./]+)\n")
        set(line "${CMAKE_MATCH_0}")
        read_expanded(${folder}/${CMAKE_MATCH_1} included)
        string(REGEX REPLACE "^#![^\n]*" "" included "${included}")
        string(REPLACE "${line}" "\n${included}" text "${text}")
    endwhile()
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

# The value of a C expression of numbers and of constants that have been imported.
function(evaluate expression result)
    string(REGEX REPLACE "[A-Z][A-Z0-9_]*" "@c.\\0@" expression "${expression}")
    string(CONFIGURE "${expression}" expression @ONLY)
    math(EXPR value "${expression}")
    set(${result} ${value} PARENT_SCOPE)
endfunction()

# Sets the variable c.NAME for each @NAME@ in `source`, which is C without comments or semicolons.
macro(import_constants)
    string(REGEX MATCHALL "#define [A-Z_]+ [0-9]+ *\n" defines "${source}")
    string(REGEX REPLACE "#define ([A-Z_]+)" "{\\1 =" defines "${defines}")
    string(REGEX MATCHALL "enum [a-z_ ]*{[^}(]*}" enums "${source}")
    foreach(enum IN LISTS defines enums)
        set(value 0)
        string(REGEX MATCHALL "[A-Z][^,}]*" constants "${enum}")
        foreach(constant IN LISTS constants)
            string(REGEX MATCH "^[A-Z0-9_]+" name "${constant}")
            if(constant MATCHES "= ([^\n]+)")
                evaluate("${CMAKE_MATCH_1}" value)
            endif()
            set(c.${name} ${value})
            math(EXPR value "${value} + 1")
            set(c.${name}.at ${value})
        endforeach()
    endforeach()
endmacro()

macro(import_records)
    set(member "(uint8_t|struct) ([a-z_]+)[[ ]([A-Za-z0-9_]+)]?")
    string(REGEX MATCHALL "struct [a-z_]+ {([ \n]+${member})+[ \n]+}" structs "${source}")
    foreach(struct IN LISTS structs)
        string(REGEX MATCH "^struct ([a-z_]+) {(.*)" struct "${struct}")
        set(record c.${CMAKE_MATCH_1})
        string(REGEX REPLACE "struct ([a-z_]+) [a-z_]+" "@c.\\1.body@" body "${CMAKE_MATCH_2}")
        string(CONFIGURE "${body}" ${record}.body @ONLY)
        string(REGEX MATCHALL "${member}" fields "${${record}.body}")
        set(${record}.size 0)
        set(${record}.format "")
        set(${record}.fields "")
        foreach(field IN LISTS fields)
            string(REGEX MATCH "${member}" field "${field}")
            set(name ${CMAKE_MATCH_2})
            evaluate(${CMAKE_MATCH_3} width)
            math(EXPR ${record}.${name}.at "${${record}.size} + 1")
            math(EXPR ${record}.size "${${record}.size} + ${width}")
            set(${record}.${name}.span "${${record}.${name}.at}, ${${record}.size}")
            string(REGEX REPLACE "^c([1-7])$" "I\\1" ${record}.${name}.format c${width})
            string(APPEND ${record}.format ${${record}.${name}.format})
            list(APPEND ${record}.fields ${name})
        endforeach()
    endforeach()
endmacro()

function(fill_in_constants path text result)
    string(REGEX MATCHALL "--#import [a-z_./]+" imports "${text}")
    foreach(import IN LISTS imports)
        string(REPLACE "--#import " "${ROOT}/" import ${import})
        read_source(${import} source)
        string(REGEX REPLACE "/\\*([^*]|\\*[^/])*\\*/|;" "" source "${source}")
        import_constants()
        import_records()
    endforeach()
    while(text MATCHES "@([^@\n]+)@")
        set(name "${CMAKE_MATCH_1}")
        set(value "")
        if(name MATCHES "^([a-z_]+)\\.each\\((.+)\\)$")
            string(REPLACE % \\0 template "${CMAKE_MATCH_2}")
            string(REGEX REPLACE "[a-z_]+" "${template}" value "${c.${CMAKE_MATCH_1}.fields}")
            list(JOIN value ", " value)
        elseif(DEFINED c.${name})
            set(value "${c.${name}}")
        endif()
        if(value STREQUAL "")
            message(FATAL_ERROR "${path}: no imported file defines @${name}@")
        endif()
        string(REPLACE "@${name}@" "${value}" text "${text}")
    endwhile()
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

string(REPLACE " " "\\ " target "${OUTPUT}")
file(WRITE ${OUTPUT}.d "${target}:")
set(header "#pragma once\n")
foreach(path IN LISTS FILES)
    get_filename_component(name ${path} NAME)
    read_expanded(${path} text)
    if(name MATCHES "\\.lua$")
        fill_in_constants(${path} "${text}" text)
    endif()
    string(HEX "${text}" hex)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(MAKE_C_IDENTIFIER ${name} identifier)
    string(APPEND header "static const char ${identifier}[] __attribute__((unused)) = \"${escaped}\";\n")
    string(APPEND rows " X(\"${name}\", ${identifier})")
endforeach()
get_filename_component(macro ${OUTPUT} NAME)
string(MAKE_C_IDENTIFIER ${macro}_FILES macro)
string(TOUPPER ${macro} macro)
string(APPEND header "#define ${macro}(X)${rows}\n")
file(WRITE ${OUTPUT} "${header}")
file(APPEND ${OUTPUT}.d "\n")
