# Compiles the sources of each folder several at a time. Most of a file's time goes to the headers
# that it shares with its neighbours, so this makes a build, and clang-tidy, three times as fast.
# In return, the private names of a folder's files must differ.
function(multibeam_unity target)
  set(most_files 10)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    string(REPLACE ${PROJECT_SOURCE_DIR}/ "" folder "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(APPEND in_${folder} ${source})
    list(LENGTH in_${folder} count)
    math(EXPR part "(${count} - 1) / ${most_files}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MULTIBEAM_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
