cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(weft 0.1 REQUIRED)

add_executable(cmake-shared main.c)
target_link_libraries(cmake-shared weft::weft)

add_executable(cmake-static main.c)
target_link_libraries(cmake-static weft::static)

add_executable(cmake-debug main.c)
target_link_libraries(cmake-debug weft::debug)
target_compile_definitions(cmake-debug PRIVATE SERVE_PROFILES)

add_executable(cmake-debug-static main.c)
target_link_libraries(cmake-debug-static weft::debug_static)
target_compile_definitions(cmake-debug-static PRIVATE SERVE_PROFILES)
