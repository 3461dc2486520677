# Every build knows these sources, so that clang-tidy sees them; only the fuzz preset links them.
add_library(multibeam_fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzzer.cpp hdf5_inputs.cpp)
target_link_libraries(multibeam_fuzz_targets PUBLIC multibeam_io)

if(MULTIBEAM_FUZZ)
  # The few parsers outside io/ are named here, which spares building the engines.
  set(parsers simulate/scene.cpp simulate/scene_signals.cpp simulate/filterbank_scene.cpp
              simulate/array.cpp simulate/waveform.cpp simulate/lines.cpp source/steering.cpp
              source/geometric_delays.cpp source/source.cpp run/range_text.cpp run/report.cpp
              upgrade/journal_report.cpp upgrade/origin.cpp)
  list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
  add_executable(multibeam_fuzzer ${parsers})
  target_link_libraries(multibeam_fuzzer PRIVATE multibeam_fuzz_targets multibeam_kernels
                        cereal::cereal Erfa::erfa)
  set_target_properties(multibeam_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
