cmake_minimum_required(VERSION 3.22)
project(find_tone LANGUAGES CXX)

find_package(multibeam 0.1 REQUIRED)
add_executable(find_tone find_tone.cpp)
target_link_libraries(find_tone PRIVATE multibeam::multibeam)
