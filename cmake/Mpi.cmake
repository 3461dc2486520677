# MPI is optional, and only the program links it.
set(MULTIBEAM_MPI AUTO CACHE STRING "Let mpirun share a search among processes: AUTO, ON or OFF")

function(multibeam_add_mpi target)
  if(MULTIBEAM_MPI STREQUAL "AUTO")
    pkg_check_modules(OpenMPI IMPORTED_TARGET ompi-c)
  elseif(MULTIBEAM_MPI)
    pkg_check_modules(OpenMPI REQUIRED IMPORTED_TARGET ompi-c)
  else()
    return()
  endif()
  if(OpenMPI_FOUND)
    target_link_libraries(${target} PRIVATE PkgConfig::OpenMPI)
    set_source_files_properties(cli/search_mpi.cpp PROPERTIES COMPILE_DEFINITIONS
                                "MULTIBEAM_HAS_MPI;OMPI_SKIP_MPICXX")
  endif()
endfunction()
