#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "io/results/table.h"

// What each result format provides. table.cpp registers them.
namespace multibeam::io {

using CreateTable = std::unique_ptr<TableWriter>(const std::filesystem::path& path,
                                                 const TableLayout& layout, const RunRecord& record,
                                                 bool overwrite);
using OpenTable = std::unique_ptr<TableReader>(const std::filesystem::path& path,
                                               const TableLayout& layout,
                                               const Folders& recording_folders);
// `start` is the file's first bytes.
using RecogniseTable = bool(const std::filesystem::path& path, std::string_view start);

CreateTable create_hdf5_table, create_csv_table, create_sah_table, create_dat_table;
OpenTable open_hdf5_table, open_csv_table, open_sah_table, open_dat_table, open_hits_table;
RecogniseTable is_hdf5_table, is_csv_table, is_sah_table, is_dat_table, is_hits_table;

// These throw InputError.
void check_format_version(const std::filesystem::path& path, double version);
[[noreturn]] void refuse_damaged_result(const std::filesystem::path& path, std::string_view cause);

}  // namespace multibeam::io
