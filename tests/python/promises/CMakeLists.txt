cmake_minimum_required(VERSION 3.22)
project(user_program LANGUAGES CXX)

find_package(multibeam 0.1 REQUIRED)
add_executable(user_program user_program.cpp)
target_link_libraries(user_program PRIVATE multibeam::multibeam)
