#include "src/survey/scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recipe_shelf.h"
#include "io/recordings/parts.h"
#include "io/results/fingerprint.h"
#include "io/results/results.h"
#include "io/text.h"
#include "src/source/source.h"

namespace multibeam::survey {
namespace {

namespace fs = std::filesystem;

std::string stamp_of(const fs::path& path) {
  std::error_code ignored;
  return fmt::format("{} {}", fs::is_directory(path, ignored) ? 0 : fs::file_size(path, ignored),
                     fs::last_write_time(path, ignored).time_since_epoch().count());
}

bool is_table_name(const fs::path& path) {
  return io::lower_case(path.extension().string()) == ".dat" && io::is_result(path);
}

void add_files(const fs::path& path, const io::RecordingOverrides& overrides,
               std::set<fs::path>& files) {
  if (!fs::exists(path)) io::refuse_file(path, "is not there");
  if (!fs::is_directory(path)) {
    if (!io::is_named_as_recipe(path)) files.insert(path);
    return;
  }
  bool has_other_inputs = false;
  for (const fs::path& each :
       fs::recursive_directory_iterator{path, fs::directory_options::skip_permission_denied}) {
    const bool is_table = is_table_name(each);
    if (is_table) files.insert(each);
    has_other_inputs |= is_table || io::is_named_as_recipe(each);
  }
  try {
    for (const fs::path& each : io::list_recordings({path}, overrides)) files.insert(each);
  } catch (const io::InputError&) {
    if (!has_other_inputs) throw;
  }
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Scan read_table(const fs::path& path) {
  const std::vector<io::InputRecord> inputs = io::open_table(path)->record().inputs;
  if (inputs.size() != 1) io::refuse_file(path, "holds several scans; sift it by itself");
  return {path, stamp_of(path), inputs.front()};
}

// Opens voltages, an array's with its recipe.
class VoltageReader {
 public:
  VoltageReader(const std::vector<fs::path>& paths, io::RecordingOverrides overrides)
      : overrides_{std::move(overrides)}, named_{std::exchange(overrides_.beam_recipe, {})} {
    if (named_) shelf_.add(*named_);
    for (const fs::path& path : paths) shelf_.add(fs::absolute(path).lexically_normal());
  }

  // `before` is what the file was known as, if anything.
  Scan read(const io::RecordingParts& parts, const Scan* before) {
    io::RecordingOverrides overrides = overrides_;
    overrides.later_parts = parts.later;
    source::SourcePointer source = source::open_source(parts.first, overrides);
    const io::RecordingInfo& info = source->info;
    // Its recipe may be gone by now.
    if (before != nullptr && before->is_array() && before->input.info.samples == info.samples &&
        before->input.info.start_time == info.start_time)
      return *before;
    const bool has_id = !info.observation_id.empty();
    if (info.beams.size() > 1 && (named_ || (has_id && !shelf_.empty()))) {
      overrides.beam_recipe =
          named_ && is_regular_file(*named_) ? *named_ : shelf_.recipe_for(info);
      source = source::open_source(source->stored, overrides);
    }
    return {parts.first, stamp_of(parts.first), {.info = source->info, .overrides = overrides}};
  }

 private:
  io::RecordingOverrides overrides_;
  std::optional<fs::path> named_;
  io::RecipeShelf shelf_;
};

}  // namespace

std::string digest_of(std::string_view text) {
  return std::string{io::trim(io::fingerprint_line("", text))};
}

Position Scan::position() const {
  if (input.info.beams.empty()) return {};
  const io::Beam& beam = input.info.beams.front();
  return {beam.ra_deg.value_or(io::not_applicable), beam.dec_deg.value_or(io::not_applicable)};
}

double Scan::start_s() const {
  const std::optional<io::UtcTime>& start = input.info.start_time;
  return start ? io::seconds_between({}, *start) : io::not_applicable;
}

double Scan::low_hz() const {
  return std::ranges::min(input.info.center_frequency_hz) - input.info.sample_rate_hz / 2;
}

double Scan::high_hz() const {
  return std::ranges::max(input.info.center_frequency_hz) + input.info.sample_rate_hz / 2;
}

std::string Scan::layout() const {
  const io::RecordingInfo& info = input.info;
  if (!input.filterbank) {
    return fmt::format("voltages {} {:.6g} {}", info.site, info.sample_rate_hz, info.beams.size());
  }
  const double channel_hz = std::abs(input.filterbank->channel_step_hz);
  if (is_table()) return fmt::format("hits {:.4g}", channel_hz);
  return fmt::format("power {} {:.6g} {:.6g}", info.site, channel_hz, input.filterbank->row_s);
}

std::string Scan::identity() const {
  // With no start time, nothing but its name tells one scan from another.
  const std::string when =
      input.info.start_time ? fmt::format("{:.3f}", start_s()) : path.filename().string();
  const Position where = position();
  return fmt::format("{} {} {:.0f} {:.0f} {:.4f} {:.4f} {}", layout(), when, low_hz(), high_hz(),
                     where.ra_deg, where.dec_deg, input.info.source_name);
}

std::string Scan::key() const {
  return digest_of(
      fmt::format("{} {} {}", identity(), input.info.samples, path.filename().string()));
}

Found find_scans(const std::vector<fs::path>& paths, const fs::path& own,
                 const io::RecordingOverrides& given, const std::map<fs::path, Scan>& known) {
  io::RecordingOverrides overrides = given;
  overrides.beam_recipe.reset();
  std::set<fs::path> files;
  for (const fs::path& path : paths)
    add_files(fs::weakly_canonical(fs::absolute(path)), overrides, files);
  const fs::path own_folder = fs::weakly_canonical(fs::absolute(own) / "x").parent_path();
  Found found;
  const auto add = [&](const auto& read) {
    try {
      found.scans.push_back(read());
    } catch (const io::InputError& error) {
      found.faults.emplace_back(error.what());
    }
  };
  std::vector<fs::path> voltages;
  for (const fs::path& path : files) {
    const auto before = known.find(path);
    if (lies_in(path, own_folder)) continue;
    // Voltages may go on in a later file, which their own stamp does not show.
    if (before != known.end() && before->second.input.filterbank &&
        before->second.stamp == stamp_of(path)) {
      found.scans.push_back(before->second);
    } else if (is_table_name(path)) {
      add([&] { return read_table(path); });
    } else if (io::is_filterbank(path)) {
      add([&] {
        return Scan{path, stamp_of(path),
                    io::input_record_of(io::open_filterbank(path, overrides)->info(), overrides)};
      });
    } else if (!io::is_result(path)) {
      voltages.push_back(path);
    }
  }
  if (voltages.empty()) return found;
  VoltageReader reader{paths, given};
  for (const io::RecordingParts& parts : io::group_parts(voltages, overrides)) {
    const auto before = known.find(parts.first);
    add([&] { return reader.read(parts, before == known.end() ? nullptr : &before->second); });
  }
  return found;
}

}  // namespace multibeam::survey
