# Gives `target` what --version prints: the commit, and the libraries that were found.
function(multibeam_add_version target)
  set(generated ${PROJECT_BINARY_DIR}/generated/program_version.cpp)
  add_custom_target(multibeam_commit BYPRODUCTS ${generated} COMMENT "Noting the commit" VERBATIM
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
            -DOUTPUT=${generated} -P ${PROJECT_SOURCE_DIR}/cmake/WriteVersion.cmake)
  target_sources(${target} PRIVATE ${generated})
  add_dependencies(${target} multibeam_commit)

  set(libraries "")
  foreach(name Highway Boost CLI11 fmt nlohmann_json spdlog tomlplusplus)
    list(APPEND libraries "${name} ${${name}_VERSION}")
  endforeach()
  if(MULTIBEAM_MPI AND OpenMPI_FOUND)
    list(APPEND libraries "Open MPI ${OpenMPI_VERSION}")
  endif()
  list(JOIN libraries ", " libraries)
  set_source_files_properties(version.cpp PROPERTIES
                              COMPILE_DEFINITIONS "MULTIBEAM_LIBRARIES=\"${libraries}\"")
endfunction()
