#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "src/cutout/input_files.h"
#include "src/report/contents.h"

// Draws candidates from their recordings, or else from stamps.
namespace multibeam::report {

bool can_be_drawn(const io::Candidate& row, const io::RunRecord& record);

// All the pictures of the contents' cards. Returns how many came from stamps in `folders`.
int draw_cards(Contents& contents, cutout::InputFiles& files,
               const std::vector<std::filesystem::path>& folders,
               const std::function<void()>& poll);

// The pictures of one row. Its own waterfall is always there. Stamps are sought in `folders`.
// `with_context` adds those of draw_context().
Card card_of(const io::Candidate& candidate, cutout::InputFiles& files,
             const std::vector<std::filesystem::path>& folders, const std::function<void()>& poll,
             bool with_context);

}  // namespace multibeam::report
