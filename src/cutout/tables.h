#pragma once

#include <functional>

#include "io/results/table.h"
#include "src/cutout/input_files.h"

namespace multibeam::cutout {

// Where a .hits file gets its pixels.
struct PixelSources {
  io::Folders folders;  // to seek recordings that have moved
  InputFiles::Arrays arrays;
  // Hears of each recording that cannot be had. Its hits go without pixels.
  std::function<void(const std::string&)> warn = [](const std::string& /*warning*/) {};
  frontend::Hardware hardware;
};

// As io::create_table(), but it also writes seticore's .hits, which hold the power around each row.
std::unique_ptr<io::TableWriter> create_table(const std::filesystem::path& path,
                                              const io::TableLayout& layout,
                                              const io::RunRecord& record, bool overwrite,
                                              PixelSources sources);

}  // namespace multibeam::cutout
