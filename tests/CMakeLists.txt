find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Optimising test bodies costs more build time than it saves at run time.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(multibeam_test_support STATIC ${support_sources})
multibeam_unity(multibeam_test_support)
target_compile_options(multibeam_test_support PRIVATE -O2)
target_link_libraries(multibeam_test_support PUBLIC multibeam_core GTest::gtest GTest::gmock
                      Boost::boost rapidcheck)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "MULTIBEAM_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

# One program per folder of tests: tests/io gives test_io, tests/src/sift gives test_sift.
add_custom_target(multibeam_tests)
file(GLOB entries CONFIGURE_DEPENDS io kernels src/*)
foreach(folder IN LISTS entries)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT MULTIBEAM_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "/gpu/[^/]+$")
  endif()
  if(sources)
    get_filename_component(name ${folder} NAME)
    add_executable(test_${name} ${sources})
    target_link_libraries(test_${name} PRIVATE multibeam_test_support GTest::gtest_main)
    if(MULTIBEAM_HAS_CUDA)
      target_link_libraries(test_${name} PRIVATE CUDA::toolkit)
    endif()
    multibeam_unity(test_${name})
    add_dependencies(multibeam_tests test_${name})
    gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         NO_PRETTY_VALUES)
  endif()
endforeach()
if(MULTIBEAM_HAS_CUDA)
  target_link_libraries(test_search PRIVATE multibeam_command)
endif()
