# Language level, warnings and the compiler cache.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# The hot loops are vectorised by hand, so -O3 would only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share one cache.
  set(launcher ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${launcher})
  # pip names the compiler g++ where CMake says c++, and ccache would take them for two.
  find_program(USUAL_CXX c++)
  file(REAL_PATH ${USUAL_CXX} usual)
  file(REAL_PATH ${CMAKE_CXX_COMPILER} chosen)
  if(SKBUILD AND chosen STREQUAL usual)
    list(INSERT CMAKE_CXX_COMPILER_LAUNCHER -1 CCACHE_COMPILER=${USUAL_CXX})
  endif()
endif()

# Designated initialisers leave fields at their defaults on purpose. GCC 12 warns falsely about
# overlap in std::string's operator+.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fcx-limited-range>")
if(MULTIBEAM_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
if(MULTIBEAM_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE -Og)  # kernels/ asks for more
  add_compile_options(-fsanitize=${MULTIBEAM_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${MULTIBEAM_SANITIZE})
endif()
include_directories(${PROJECT_SOURCE_DIR})

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Highway marks its NEON code so, and GCC will not inline that into code without the mark.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-march=armv8-a+crypto>")
endif()
