#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/input_file.h"
#include "io/recording.h"

// What a reader implements. open_recording.cpp holds the list of readers.
namespace multibeam::io {

// What a reader may recognise a recording by.
struct Probe {
  std::filesystem::path path;
  bool is_folder = false;
  std::string head;           // a file's first few kilobytes
  bool has_datatype = false;  // the user gave a datatype
};

// A reader reports what the file says, and leaves 0 for a rate or a centre that it does not say.
// open_recording applies the overrides, checks the result against the limits, and checks the
// arguments of every read.
struct Format {
  bool (*recognises)(const Probe& probe);
  std::unique_ptr<Recording> (*open)(const std::filesystem::path& path,
                                     const RecordingOverrides& overrides);
  // Optional: the other files that opening `path` reads, so that they are not listed on their own.
  std::vector<std::filesystem::path> (*companions)(const std::filesystem::path& path,
                                                   const RecordingOverrides& overrides) = nullptr;
  bool rolls_over = false;  // a recorder may carry on in another file of this format; see parts.h
  bool dates_exactly = false;  // its start is counted in samples, not read from a computer's clock
};

// The format of a file or folder; null if it has none that is known. Throws InputError if it cannot
// be read.
const Format* format_of(const std::filesystem::path& path, const RecordingOverrides& overrides);

// Applies the overrides to what a reader reported, and checks it. Throws InputError.
RecordingInfo settle_info(RecordingInfo info, const RecordingOverrides& overrides);

// Throws InputError if any of these is below 1 or past its limit.
void require_dimensions(const std::filesystem::path& path, std::int64_t beams,
                        std::int64_t polarizations, std::int64_t channels);

// Refuses a file of detected power, which is `what`.
[[noreturn]] void refuse_power(const std::filesystem::path& path, std::string_view what);

// Refuses a file for `problem`, and offers `choices` for the dataset.
[[noreturn]] void refuse_choice(const std::filesystem::path& path, std::string_view problem,
                                const std::vector<std::string>& choices);

// The warning for a capture that stops before its header says it does.
std::string ends_early_warning(std::string_view evidence);

}  // namespace multibeam::io
