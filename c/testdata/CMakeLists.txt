cmake_minimum_required(VERSION 3.18)
project(ring C)
add_executable(ring ../examples/ring.c)

find_library(SMA sma REQUIRED)
target_link_libraries(ring ${SMA})
