// One libFuzzer program for all the parsers; $MULTIBEAM_FUZZ_TARGET chooses one. A parser may
// accept its input or throw InputError. Anything else is a finding.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

#include "io/error.h"
#include "io/grouped_digits.h"
#include "io/mask_file.h"
#include "io/recording.h"
#include "io/recordings/description.h"
#include "io/recordings/file_name.h"
#include "io/recordings/parts.h"
#include "io/recordings/stamp_origin.h"
#include "io/results/results.h"
#include "io/results/summary.h"
#include "io/seticore/hits_reader.h"
#include "io/settings/presets.h"
#include "io/settings/settings_text.h"
#include "io/spectra/bitshuffle.h"
#include "io/spectra/description.h"
#include "io/text.h"
#include "src/run/range_text.h"
#include "src/run/report.h"
#include "src/simulate/scene.h"
#include "src/source/steering.h"
#include "tests/fuzz/hdf5_inputs.h"

namespace multibeam::fuzz {
namespace {

namespace fs = std::filesystem;
using Input = std::string_view;

const fs::path& scratch() {
  static const struct Folder {
    fs::path path = fs::temp_directory_path() / fmt::format("multibeam-fuzz-{}", getpid());
    Folder() { fs::create_directories(path); }
    ~Folder() {
      std::error_code error;
      fs::remove_all(path, error);
    }
  } folder;
  return folder.path;
}

fs::path saved(const std::string& name, Input bytes) {
  std::ofstream{scratch() / name, std::ios::binary} << bytes;
  return scratch() / name;
}

template <class Action>
void tolerate_refusal(const Action& action) {
  try {
    action();
  } catch (const io::InputError& error) {
    if (Input{error.what()}.find('\n') != Input::npos)
      throw std::logic_error{fmt::format("not one line: {}", error.what())};
  }
}

// Reads across the ends and the first seams of the first and the last stream.
void read_recording(const fs::path& path, const io::RecordingOverrides& overrides = {}) {
  const auto recording = io::open_recording(path, overrides);
  const io::RecordingInfo& info = recording->info();
  const io::StreamIndex last{static_cast<int>(info.beams.size()) - 1, info.polarizations - 1,
                             static_cast<int>(info.center_frequency_hz.size()) - 1};
  std::vector<io::Sample> samples(std::min<std::int64_t>(info.samples, 100));
  const std::int64_t latest = info.samples - std::ssize(samples);
  for (const std::int64_t first :
       {std::int64_t{0}, info.segments.back().sample_start - 3, latest / 2, latest}) {
    for (const io::StreamIndex stream : {io::StreamIndex{}, last}) {
      tolerate_refusal(
          [&] { recording->read(stream, std::clamp<std::int64_t>(first, 0, latest), samples); });
    }
  }
  if (info.work_unit) io::pointing_at(*info.work_unit, 1);
  io::describe_recording(info, samples);
}

// Up to four files that may follow on, named a second apart. The first byte chooses their ending.
void fuzz_parts(Input input) {
  constexpr Input seam = "<next file>";
  constexpr std::array endings{"vdif", "dada", "wav"};
  if (input.empty()) return;
  const char* const ending = endings.at(static_cast<std::uint8_t>(input[0]) % endings.size());
  input.remove_prefix(1);
  std::vector<fs::path> paths;
  while (!input.empty() && paths.size() < 4) {
    const std::size_t end = std::min(input.find(seam), input.size());
    paths.push_back(saved(fmt::format("20200119_11072{}Z_7MHz.{}", paths.size(), ending),
                          input.substr(0, end)));
    input.remove_prefix(std::min(end + seam.size(), input.size()));
  }
  for (const io::RecordingParts& group : io::group_parts(paths, {})) {
    tolerate_refusal([&] { read_recording(group.first, {.later_parts = group.later}); });
  }
}

// Reads the corners.
void read_filterbank(const std::unique_ptr<io::Filterbank>& filterbank) {
  const io::FilterbankInfo& info = filterbank->info();
  const std::int64_t channels = std::min<std::int64_t>(info.channels, 77);
  const std::int64_t rows = std::min<std::int64_t>(info.rows, 3);
  const std::vector<float> power = filterbank->read({0, channels, 0, rows});
  tolerate_refusal([&] {
    std::ignore = filterbank->read({info.channels - channels, channels, info.rows - rows, rows});
  });
  io::describe_filterbank(info, power);
  io::filterbank_json(info, power);
  io::to_json_text({.inputs = {io::input_record_of(info, {})}});
}

// The first four bytes choose the layout, and the rest is the chunk. As elements, it must also come
// back from being compressed.
void fuzz_bitshuffle(Input input) {
  if (input.size() < 4) return;
  const auto byte = [&](int index) { return static_cast<std::uint8_t>(input[index]); };
  const auto unpack = [](const io::BitshuffleLayout& layout, std::span<const std::byte> chunk) {
    std::vector<std::int64_t> offsets;
    const auto fetch = [&](std::int64_t offset, std::int64_t) { return chunk.data() + offset; };
    io::BitshuffleReader reader{layout, std::ssize(chunk), fetch, offsets};
    std::vector<std::byte> all;
    while (std::ssize(all) < layout.elements * layout.element_bytes) {
      std::ranges::copy(reader.elements_from(std::ssize(all) / layout.element_bytes),
                        std::back_inserter(all));
    }
    return all;
  };
  constexpr std::array codecs{io::BlockCodec::none, io::BlockCodec::lz4, io::BlockCodec::zstd};
  const std::int64_t size = 1 << (byte(0) % 4);
  const auto chunk = std::as_bytes(std::span{input.substr(4)});
  try {
    unpack({byte(1) + 256 * byte(2), size, codecs.at(byte(0) / 4 % 3), byte(3)}, chunk);
  } catch (const io::DamagedChunk&) {  // NOLINT(bugprone-empty-catch): a refusal is no finding
  }
  const auto elements = chunk.first(chunk.size() / size * size);
  if (!std::ranges::equal(elements, unpack({std::ssize(elements) / size, size},
                                           io::bitshuffle_compress(elements, size)))) {
    throw std::logic_error{"a chunk does not read back"};
  }
}

// Such bytes would go straight to the HDF5 library, which is not what is tested.
bool is_hdf5(Input input) { return input.find("\x89HDF") != Input::npos; }

void fuzz_text(Input input) {
  io::printable(io::decode_text(input));
  for (const auto parse : {io::parse_number, io::parse_frequency_hz, io::parse_duration_s,
                           io::parse_angle_deg, io::parse_ra_deg}) {
    tolerate_refusal([&] { parse(input); });
  }
  for (const auto parse : {io::parse_integer, io::parse_size_bytes})
    tolerate_refusal([&] { parse(input); });
  for (const auto parse : {run::parse_frequency_range, run::parse_time_range})
    tolerate_refusal([&] { parse(input); });
  io::ungrouped(input, ".");
  tolerate_refusal([&] { io::facts_in_name(input); });
  const io::UtcTime time = io::parse_time(input);
  if (io::parse_time(io::iso_text(time)) != time)
    throw std::logic_error{"a time does not read back"};
}

void fuzz_sigmf(Input input) {
  static const fs::path data = saved("a.sigmf-data", std::string(4096, 'x'));
  saved("a.sigmf-meta", input);
  read_recording(data);
}

// With the checksum mended, which chance would never get right.
void fuzz_sdriq(Input input) {
  constexpr std::size_t summed_bytes = 28;
  std::string bytes{input};
  boost::crc_32_type sum;
  sum.process_bytes(bytes.data(), std::min(bytes.size(), summed_bytes));
  const std::uint32_t checksum = sum.checksum();
  if (bytes.size() >= summed_bytes + sizeof checksum) {
    std::memcpy(&bytes[summed_bytes], &checksum, sizeof checksum);
  }
  read_recording(saved("a.sdriq", bytes));
}

void fuzz_beam_recipe(Input input) {
  write_beam_recipe(input, scratch() / "a.bfr5");
  const io::RecordingInfo antennas{.sample_rate_hz = 1000,
                                   .center_frequency_hz = {1e9},
                                   .beams = std::vector<io::Beam>(2),
                                   .samples = 1000,
                                   .start_time = io::UtcTime{}};
  const source::Steering steering{io::read_beam_recipe(scratch() / "a.bfr5"), antennas, {}};
  std::ignore = steering.weight({}, 1, steering.moment_at(0.5), 1e9);
  std::ignore = steering.beam_width_deg(1e9);
}

void fuzz_settings(Input input) {
  static const io::Settings preset = io::preset("quick");
  io::Settings settings = preset;
  tolerate_refusal([&] { io::apply_setting(settings, input); });
  io::GivenSettings{}.add_text(io::decode_text(input), "settings.toml");
}

void fuzz_scene(Input input) {
  // That key would open whatever file the input names.
  if (io::lower_case(input).find("background") != std::string::npos) return;
  simulate::parse_scene(io::decode_text(input), scratch() / "scene.toml");
}

void fuzz_result(const std::string& name, Input input) {
  const fs::path path = saved(name, input);
  io::is_result(path);
  io::describe_result(path);
}

// The table, and after a zero byte the file that goes beside it.
void fuzz_result_with(const std::string& name, const std::string& companion, Input input) {
  const std::size_t zero = input.find('\0');
  fs::remove(scratch() / companion);
  if (zero != Input::npos) saved(companion, input.substr(zero + 1));
  fuzz_result(name, input.substr(0, zero));
}

// The table, and then the pixels around each hit.
void fuzz_hits(Input input) {
  fuzz_result("a.hits", input);
  const fs::path path = scratch() / "a.hits";
  const auto table = io::open_table(path);
  for (io::Detection row; table->read(row);) {
    const auto pixels = io::seticore::open_hit_pixels(path, table->record().inputs.at(row.input));
    const io::FilterbankInfo& info = pixels->info();
    const double first = std::clamp(info.channel_at(row.frequency_hz) - 50, 0.0,
                                    static_cast<double>(info.channels - 100));
    std::ignore = pixels->read({std::llround(first), 100, info.rows - 1, 1});
    read_filterbank(pixels);
  }
}

void fuzz_stamps(Input input) {
  read_recording(saved("a.stamps", input));
  read_recording(scratch() / "a.stamps", {.dataset = "1"});
}

// A record that its checksum did not catch. Only the machine can have damaged it.
void fuzz_journal_record(Input input) {
  try {
    run::decode_report(std::string{input});
  } catch (const io::MachineError& error) {
    throw io::InputError{error.what()};
  }
}

const std::map<std::string, void (*)(Input)>& targets() {
  static const std::map<std::string, void (*)(Input)> all{
      {"text", fuzz_text},
      {"work_unit", [](Input input) { read_recording(saved("a.sah", input)); }},
      {"wav", [](Input input) { read_recording(saved("20171127T104156Z_77500_iq.wav", input)); }},
      {"guppi", [](Input input) { read_recording(saved("a.0000.raw", input)); }},
      {"vdif", [](Input input) { read_recording(saved("a.vdif", input)); }},
      {"dada", [](Input input) { read_recording(saved("a.dada", input)); }},
      {"parts", fuzz_parts},
      {"sdriq", fuzz_sdriq},
      {"beam_recipe", fuzz_beam_recipe},
      {"result_dat", [](Input input) { fuzz_result_with("a.dat", "a.fil", input); }},
      {"hits", fuzz_hits},
      {"stamps", fuzz_stamps},
      {"sigmf", fuzz_sigmf},
      {"sigmf_archive", [](Input input) { read_recording(saved("a.sigmf", input)); }},
      {"hdf5",
       [](Input input) {
         write_native_recording(input, scratch() / "a.h5");
         io::origin_of_stamp(scratch() / "a.h5");
         read_recording(scratch() / "a.h5");
       }},
      {"digital_rf",
       [](Input input) {
         write_digital_rf_channel(input, scratch() / "top/a");
         write_digital_rf_channel(input.substr(0, input.rfind("\n\n")), scratch() / "top/b");
         read_recording(scratch() / "top");
       }},
      {"sigproc", [](Input input) { read_filterbank(io::open_filterbank(saved("a.fil", input))); }},
      {"hdf5_filterbank",
       [](Input input) {
         write_hdf5_filterbank(input, scratch() / "a.h5");
         read_filterbank(io::open_filterbank(scratch() / "a.h5"));
       }},
      {"bitshuffle", fuzz_bitshuffle},
      {"settings", fuzz_settings},
      {"scene", fuzz_scene},
      {"mask", [](Input input) { io::read_mask_file(saved("mask.csv", input)); }},
      {"journal_record", fuzz_journal_record},
      {"result_csv", [](Input input) { fuzz_result_with("a.csv", "a.csv.json", input); }},
      {"result_sah", [](Input input) { fuzz_result("a.sah", input); }},
      {"run_record",
       [](Input input) { io::run_record_from_json(std::string{input}, "a.csv.json"); }},
  };
  return all;
}

auto chosen_target() {
  const char* name = std::getenv("MULTIBEAM_FUZZ_TARGET");
  if (name != nullptr && targets().contains(name)) return targets().at(name);
  fmt::print(stderr, "Set MULTIBEAM_FUZZ_TARGET to one of:\n");
  for (const auto& [known, target] : targets()) fmt::print(stderr, "  {}\n", known);
  std::_Exit(2);
}

}  // namespace
}  // namespace multibeam::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace multibeam::fuzz;
  static const auto target = chosen_target();
  const Input input{reinterpret_cast<const char*>(bytes), size};
  if (!is_hdf5(input)) tolerate_refusal([&] { target(input); });
  return 0;
}
