file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/presets/*.toml)
add_library(multibeam_io STATIC ${sources})
multibeam_unity(multibeam_io)
set(CAPNPC_SRC_PREFIX ${CMAKE_CURRENT_SOURCE_DIR}/seticore)
set(CAPNPC_OUTPUT_DIR ${PROJECT_BINARY_DIR}/generated)
capnp_generate_cpp(schema_sources schema_headers seticore/schema.capnp)
target_sources(multibeam_io PRIVATE ${schema_sources})
# Before 0.10, its headers are not valid C++20 to a compiler from 2023 on.
set_source_files_properties(${schema_sources} PROPERTIES COMPILE_OPTIONS -std=c++17)
multibeam_embed(multibeam_io ${presets})
target_link_libraries(multibeam_io PUBLIC multibeam_kernels fmt::fmt HDF5::HDF5 nlohmann_json::nlohmann_json
                      tomlplusplus::tomlplusplus PkgConfig::LibArchive PkgConfig::Nettle
                      Threads::Threads TBB::tbb)
target_link_libraries(multibeam_io PRIVATE Boost::boost date::date ICU::uc PkgConfig::Lz4
                      PkgConfig::Zstd Erfa::erfa CapnProto::capnp)
# Once its stream has failed, date's parser rounds seconds that it never set, and negates the lowest
# integer as a zone. Neither value is used.
set_source_files_properties(time.cpp PROPERTIES COMPILE_OPTIONS "-fwrapv;-Wno-maybe-uninitialized")
# At -O2, GCC leaves the conversion loops scalar.
set_source_files_properties(recordings/guppi_writer.cpp
                            spectra/bit_planes.cpp spectra/pixels.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)
