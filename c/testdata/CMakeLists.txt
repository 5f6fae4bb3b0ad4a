cmake_minimum_required(VERSION 3.10)
project(ring C)
add_executable(ring ../examples/ring.c)
