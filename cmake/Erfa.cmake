# Erfa::erfa is the system's library. Without one, as in a conda environment, it is built from the
# source that pyerfa ships. FETCHCONTENT_SOURCE_DIR_PYERFA names a copy of that, for use offline.
pkg_check_modules(Erfa IMPORTED_TARGET GLOBAL erfa)
if(Erfa_FOUND)
  add_library(Erfa::erfa ALIAS PkgConfig::Erfa)
  return()
endif()
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()
include(FetchContent)
FetchContent_Declare(pyerfa
  URL https://files.pythonhosted.org/packages/71/39/63cc8291b0cf324ae710df41527faf7d331bce573899199d926b3e492260/pyerfa-2.0.1.5.tar.gz
  URL_HASH SHA256=17d6b24fe4846c65d5e7d8c362dcb08199dc63b30a236aedd73875cc83e1f6c0)
FetchContent_MakeAvailable(pyerfa)
file(GLOB erfa_sources ${pyerfa_SOURCE_DIR}/liberfa/erfa/src/*.c)
list(FILTER erfa_sources EXCLUDE REGEX "/(t_erfa[^/]*|erfaversion)\\.c$")
add_library(erfa STATIC ${erfa_sources})
target_include_directories(erfa SYSTEM PUBLIC ${pyerfa_SOURCE_DIR}/liberfa/erfa/src)
set_target_properties(erfa PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_library(Erfa::erfa ALIAS erfa)
