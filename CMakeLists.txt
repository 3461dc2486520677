cmake_minimum_required(VERSION 3.22)
project(multibeam VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Searches radio recordings for narrow, drifting and pulsed signals")

set(MULTIBEAM_CUDA AUTO CACHE STRING "Build the GPU engine: AUTO, ON or OFF")
option(MULTIBEAM_TESTS "Build the tests" ON)
option(MULTIBEAM_WERROR "Treat warnings as errors" OFF)

include(cmake/Compilers.cmake)
include(cmake/Cuda.cmake)
include(cmake/Libraries.cmake)
include(cmake/Embed.cmake)
include(cmake/Mpi.cmake)
include(cmake/Version.cmake)

add_subdirectory(io)
add_subdirectory(kernels)
add_subdirectory(src)
if(MULTIBEAM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
