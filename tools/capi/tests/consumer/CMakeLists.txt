# A game's project, which knows only the installed package.

cmake_minimum_required(VERSION 3.18)
project(game C CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(pgtp 0.4 REQUIRED)

foreach(kind shared static)
    add_executable(${kind} game.cpp)
    target_link_libraries(${kind} PRIVATE pgtp::${kind})
endforeach()
add_executable(encode encode.c)
target_link_libraries(encode PRIVATE pgtp::static)
