# Code that needs CUDA lives in folders named gpu/. In each, absent.cpp stands in for the rest
# when there is no toolkit, so that no other file differs between the two builds.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(cli_sources ${sources})
set(gpu_sources ${sources})
list(FILTER cli_sources INCLUDE REGEX "/src/cli/[^/]+$")
list(FILTER gpu_sources INCLUDE REGEX "/src/[^/]+/gpu/[^/]+$")
list(REMOVE_ITEM sources ${cli_sources} ${gpu_sources}
     ${CMAKE_CURRENT_SOURCE_DIR}/api/multibeam.cpp)

add_library(multibeam_gpu OBJECT)
target_link_libraries(multibeam_gpu PUBLIC multibeam_io multibeam_kernels)
if(MULTIBEAM_HAS_CUDA)
  list(FILTER gpu_sources EXCLUDE REGEX "/absent.cpp$")
  target_link_libraries(multibeam_gpu PUBLIC multibeam_cuda)
else()
  list(FILTER gpu_sources INCLUDE REGEX "/absent.cpp$")
endif()
target_sources(multibeam_gpu PRIVATE ${gpu_sources})

add_library(multibeam_core STATIC ${sources} $<TARGET_OBJECTS:multibeam_gpu>)
target_link_libraries(multibeam_core PUBLIC multibeam_io multibeam_kernels
                      PRIVATE Boost::boost cereal::cereal Erfa::erfa PkgConfig::Sqlite
                              httplib::httplib ${CMAKE_DL_LIBS})
if(MULTIBEAM_HAS_CUDA)
  target_link_libraries(multibeam_core INTERFACE $<LINK_ONLY:multibeam_cuda>)
endif()
file(GLOB page_parts CONFIGURE_DEPENDS */*.html */*.css */*.js */*.sql)
multibeam_embed(multibeam_core ${page_parts})

# The installed library exports its public header and nothing else.
add_library(multibeam_library SHARED api/multibeam.cpp)
target_link_libraries(multibeam_library PRIVATE multibeam_core)
target_link_options(multibeam_library PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
target_include_directories(multibeam_library
                           INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(multibeam_library INTERFACE cxx_std_20)
set_target_properties(multibeam_library PROPERTIES OUTPUT_NAME multibeam EXPORT_NAME multibeam
                      VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# What runs a command and gives its exit status, which a test links too.
set(command_sources ${cli_sources})
set(command_names "/(command|log|process|spelling).cpp$")
list(FILTER command_sources INCLUDE REGEX ${command_names})
list(FILTER cli_sources EXCLUDE REGEX ${command_names})
add_library(multibeam_command STATIC ${command_sources})
target_link_libraries(multibeam_command PUBLIC multibeam_core CLI11::CLI11 spdlog::spdlog)

add_executable(multibeam ${cli_sources})
target_link_libraries(multibeam PRIVATE multibeam_command)
multibeam_add_mpi(multibeam)
multibeam_add_version(multibeam_core)
foreach(target IN ITEMS multibeam_core multibeam_command multibeam)
  multibeam_unity(${target})
endforeach()
set_target_properties(multibeam PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
