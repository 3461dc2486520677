#include "io/results/fingerprint.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recordings/recording_files.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view time_subject = "the time of change of ";
constexpr std::int64_t piece_bytes = 1 << 17;

class Digest {
 public:
  Digest() { sha256_init(&state_); }

  Digest& add(std::string_view bytes) {
    sha256_update(&state_, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    return *this;
  }

  std::string text() {
    std::array<std::uint8_t, 8> first{};
    sha256_digest(&state_, first.size(), first.data());
    return fmt::format("{:02x}", fmt::join(first, ""));
  }

 private:
  sha256_ctx state_{};
};

// A piece every `stride` bytes of the files laid end to end, so all of them if that is a piece.
std::string digest_of(const std::vector<fs::path>& files, std::int64_t stride) {
  Digest digest;
  std::int64_t at = 0;
  for (const fs::path& path : files) {
    try {
      const InputFile file{path};
      digest.add(fmt::format("{};", file.size()));
      for (; at < file.size(); at += stride) digest.add(file.read_up_to(at, piece_bytes));
      at = stride == piece_bytes ? 0 : at - file.size();
    } catch (const InputError&) {
      digest.add("unreadable;");  // the search reports it
    }
  }
  return digest.text();
}

std::string first_change(const std::vector<std::string_view>& earlier,
                         const std::vector<std::string_view>& later) {
  const auto [was, is] = std::ranges::mismatch(earlier, later);
  if (was == earlier.end()) return is == later.end() ? "" : "the search changed";
  if (was->empty()) return "the search changed";
  return fmt::format("{} changed", was->substr(0, was->rfind('\t')));
}

}  // namespace

std::string fingerprint_line(std::string_view subject, std::string_view state) {
  return fmt::format("{}\t{}\n", printable(subject), Digest{}.add(state).text());
}

std::string fingerprint_of_files(const InputRecord& input, std::int64_t most_read_bytes) {
  const std::vector<fs::path> files = input.info.path.is_absolute()
                                          ? files_of_recording(input.info.path, input.overrides)
                                          : std::vector<fs::path>{};  // it is in memory
  std::int64_t bytes = 0;
  std::string times;
  for (const fs::path& file : files) {
    std::error_code gone;
    if (const auto size = fs::file_size(file, gone); !gone)
      bytes += static_cast<std::int64_t>(size);
    times += fmt::format("{};", fs::last_write_time(file, gone).time_since_epoch().count());
  }
  const bool whole = bytes <= most_read_bytes;
  const std::int64_t stride = whole ? piece_bytes : bytes / (most_read_bytes / piece_bytes) + 1;
  // Its folder may move, and its warnings name it.
  InputRecord reading{
      .info = input.info, .overrides = input.overrides, .filterbank = input.filterbank};
  reading.info.path.clear();
  reading.info.warnings.clear();
  reading.overrides.beam_recipe.reset();
  const std::string name = input.info.path.filename().string();
  return fingerprint_line("the input " + name, digest_of(files, stride)) +
         (whole ? "" : fingerprint_line(std::string{time_subject} + name, times)) +
         fingerprint_line("the way to read " + name, departures_text(reading));
}

std::string change_between(std::string_view earlier, std::string_view later) {
  return first_change(split(earlier, '\n'), split(later, '\n'));
}

std::string change_between_copies(std::string_view earlier, std::string_view later) {
  const auto timeless = [](std::string_view fingerprint) {
    std::vector<std::string_view> lines = split(fingerprint, '\n');
    std::erase_if(lines, [](std::string_view line) { return line.starts_with(time_subject); });
    return lines;
  };
  return first_change(timeless(earlier), timeless(later));
}

std::string fingerprint_mark(const RunRecord& record) {
  std::string all;
  for (const InputRecord& input : record.inputs) all += input.fingerprint;
  if (all.empty()) return {};
  return fmt::format("{}{}", mark_prefix, Digest{}.add(all).text());
}

}  // namespace multibeam::io
