#pragma once

#include <filesystem>
#include <string_view>

// Changing the bytes of an HDF5 file would test the HDF5 library. These write sound files whose
// shapes, attributes and tables come from the input, which tests what the readers make of them.
namespace multibeam::fuzz {

void write_native_recording(std::string_view input, const std::filesystem::path& path);
void write_hdf5_filterbank(std::string_view input, const std::filesystem::path& path);
void write_beam_recipe(std::string_view input, const std::filesystem::path& path);
void write_digital_rf_channel(std::string_view input, const std::filesystem::path& folder);

}  // namespace multibeam::fuzz
