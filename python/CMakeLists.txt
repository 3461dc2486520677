find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(multibeam_python NB_SUPPRESS_WARNINGS module.cpp calls.cpp cutouts.cpp
                    inputs.cpp requests.cpp survey.cpp tables.cpp)
multibeam_unity(multibeam_python)
target_compile_options(nanobind-static PRIVATE -w)  # our warnings are not for its sources
target_link_libraries(multibeam_python PRIVATE multibeam_core)
target_link_options(multibeam_python PRIVATE LINKER:--exclude-libs,ALL)

# The package is also laid out in the build folder, so that PYTHONPATH=build/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/multibeam)
set_target_properties(multibeam_python PROPERTIES OUTPUT_NAME _core
                      LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS multibeam/*.py multibeam/*.pyi multibeam/py.typed)
foreach(module IN LISTS modules)
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS multibeam_python LIBRARY DESTINATION multibeam)
  install(TARGETS multibeam RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
