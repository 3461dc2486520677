#include "io/recordings/guppi_writer.h"

#include <fmt/format.h>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "io/input_file.h"
#include "io/output_file.h"
#include "io/recordings/guppi_header.h"

namespace multibeam::io {
namespace {

constexpr std::int64_t most_block_samples = 1 << 19;  // as at Green Bank
constexpr std::int64_t most_block_bytes = 32 << 20;
constexpr std::int64_t piece_samples = 1 << 15;  // which stay in a core's cache
// Rounding then adds 0.06% to the noise, and a part is clipped only past 10 standard deviations.
constexpr double part_rms_counts = 12;

GuppiLayout layout_for(const RecordingInfo& info, const std::filesystem::path& path) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) refuse_file(path, fmt::format("GUPPI RAW cannot hold {}; write a .h5 file", what));
  };
  require(!info.real_valued, "real samples");
  require(info.polarizations <= 2, "more than two polarisations");
  require(info.segments.size() == 1, "this recording's gaps or retunes");
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  const double step_hz = std::copysign(info.sample_rate_hz, centers_hz.back() - centers_hz.front());
  for (std::size_t channel = 1; channel < centers_hz.size(); ++channel) {
    require(std::abs((centers_hz[channel] - centers_hz[channel - 1]) / step_hz - 1) < 1e-6,
            "channels that do not lie side by side");
  }
  GuppiLayout layout{.antennas = std::ssize(info.beams),
                     .channels = std::ssize(centers_hz),
                     .polarizations = info.polarizations,
                     .sample_s = 1 / info.sample_rate_hz,
                     .bandwidth_hz = step_hz * static_cast<double>(centers_hz.size())};
  const std::int64_t frame_bytes = layout.frame_bits() / 8;
  const std::int64_t most =
      std::clamp<std::int64_t>(most_block_bytes / frame_bytes, 1, most_block_samples);
  layout.samples = info.samples / ((info.samples + most - 1) / most);
  layout.block_bytes = layout.samples * frame_bytes;
  return layout;
}

std::string sexagesimal(double value) {
  const std::int64_t ticks = std::llround(std::abs(value) * 3600e4);
  return fmt::format("{}{:02}:{:02}:{:02}.{:04}", value < 0 ? "-" : "", ticks / 36'000'000,
                     ticks / 600'000 % 60, ticks / 10'000 % 60, ticks % 10'000);
}

std::string header_of(const RecordingInfo& info, const GuppiLayout& layout, std::int64_t block) {
  std::string cards;
  const auto number = [&](std::string_view key, auto value) {
    cards += fmt::format("{:<8}= {:<70}", key, fmt::format("{:>20}", value));
  };
  const auto text = [&](std::string_view key, std::string value) {
    std::ranges::replace_if(
        value, [](char letter) { return letter < ' ' || letter > '~' || letter == '\''; }, '_');
    cards += fmt::format("{:<8}= {:<70}", key, fmt::format("'{:<8.68}'", value));
  };
  const bool direct_io = layout.block_bytes % direct_io_bytes == 0;
  text("BACKEND", "GUPPI");
  text("PKTFMT", "1SFA");
  text("SRC_NAME", info.source_name);
  if (!info.observation_id.empty()) text("OBSID", info.observation_id);
  if (const Beam& beam = info.beams.front(); beam.ra_deg && beam.dec_deg) {
    text("RA_STR", sexagesimal(*beam.ra_deg / 15));
    text("DEC_STR", sexagesimal(*beam.dec_deg));
  }
  if (info.beam_width_deg) number("BMAJ", *info.beam_width_deg);
  if (info.slew_deg_s != 0) number("SLEW_DPS", info.slew_deg_s);  // a card of our own
  if (info.start_time) {
    const auto midnight = std::chrono::floor<std::chrono::days>(*info.start_time);
    const double second = seconds_between(midnight, *info.start_time);
    number("STT_IMJD", std::llround(to_mjd(midnight)));
    number("STT_SMJD", std::llround(std::floor(second)));
    number("STT_OFFS", second - std::floor(second));
  }
  number("OBSFREQ", (info.center_frequency_hz.front() + info.center_frequency_hz.back()) / 2e6);
  number("OBSBW", layout.bandwidth_hz / 1e6);
  number("CHAN_BW", std::copysign(info.sample_rate_hz, layout.bandwidth_hz) / 1e6);
  number("TBIN", layout.sample_s);
  if (!info.site.empty()) text("TELESCOP", info.site);
  if (info.first_channel) number("SCHAN", *info.first_channel);
  number("NANTS", layout.antennas);
  number("OBSNCHAN", layout.antennas * layout.channels);
  number("NPOL", layout.polarizations == 2 ? 4 : 1);  // GUPPI counts the two parts of each
  number("NBITS", layout.bits);
  number("OVERLAP", 0);
  number("BLOCSIZE", layout.block_bytes);
  number("DIRECTIO", direct_io ? 1 : 0);
  number("PIPERBLK", layout.samples);
  number("PKTSTART", 0);
  number("PKTIDX", block * layout.samples);
  cards += fmt::format("{:<80}", "END");
  if (direct_io) cards.append(-cards.size() % direct_io_bytes, ' ');
  return cards;
}

StreamIndex stream_at(const GuppiLayout& layout, std::int64_t row, int polarization) {
  return {static_cast<int>(row / layout.channels), polarization,
          static_cast<int>(row % layout.channels)};
}

// One gain serves all streams, so that they keep their ratios. The loudest sets it.
float gain_for(Recording& recording, const GuppiLayout& layout) {
  std::vector<Sample> piece(std::min(piece_samples, layout.samples));
  double loudest = 0;
  for (std::int64_t row = 0; row < layout.antennas * layout.channels; ++row) {
    for (int polarization = 0; polarization < layout.polarizations; ++polarization) {
      recording.read(stream_at(layout, row, polarization), 0, piece);
      double sum = 0;
      for (const Sample sample : piece)
        sum += std::isfinite(std::norm(sample)) ? std::norm(sample) : 0;
      loudest = std::max(loudest, sum / static_cast<double>(2 * piece.size()));
    }
  }
  return loudest > 0 ? static_cast<float>(part_rms_counts / std::sqrt(loudest)) : 1;
}

struct Block {
  std::string bytes;
  std::int64_t clipped_parts = 0;
};

// Rounds `parts` into `counts`, and says how many did not fit. Missing samples become 0.
std::int64_t quantise(std::span<const float> parts, float gain, std::span<char> counts) {
  constexpr float most = 127;
  constexpr float drops_fraction = 0x1.8p23F;  // adding it rounds, in vectors on any processor
  int clipped = 0;
  const std::size_t size = parts.size();
  for (std::size_t i = 0; i < size; ++i) {
    const float scaled = parts[i] * gain;
    const float value = std::isnan(scaled) ? 0 : scaled;
    clipped += std::abs(value) > most + 0.5F ? 1 : 0;
    const float held = std::min(std::max(value, -most), most);
    counts[i] = static_cast<char>(std::bit_cast<std::int32_t>(held + drops_fraction));
  }
  return clipped;
}

Block make_block(Recording& recording, const GuppiLayout& layout, float gain, std::int64_t index) {
  Block block{header_of(recording.info(), layout, index)};
  const std::int64_t header_bytes = std::ssize(block.bytes);
  block.bytes.resize(header_bytes + layout.block_bytes);
  const std::int64_t stride = 2 * layout.polarizations;
  std::vector<Sample> samples(piece_samples);
  std::vector<char> counts(2 * piece_samples);
  for (std::int64_t row = 0; row < layout.antennas * layout.channels; ++row) {
    for (std::int64_t done = 0; done < layout.samples; done += piece_samples) {
      const auto piece = std::span{samples}.first(std::min(piece_samples, layout.samples - done));
      char* const out = &block.bytes[header_bytes + (row * layout.samples + done) * stride];
      for (std::int64_t polarization = 0; polarization < layout.polarizations; ++polarization) {
        recording.read(stream_at(layout, row, static_cast<int>(polarization)),
                       index * layout.samples + done, piece);
        if (layout.bandwidth_hz < 0) {
          for (Sample& sample : piece) sample = std::conj(sample);  // a reversed band is mirrored
        }
        block.clipped_parts += quantise(
            {reinterpret_cast<const float*>(piece.data()), 2 * piece.size()}, gain, counts);
        const char* const from = counts.data();
        for (std::int64_t i = 0; i < std::ssize(piece); ++i) {
          std::memcpy(out + i * stride + 2 * polarization, from + 2 * i, 2);
        }
      }
    }
  }
  return block;
}

}  // namespace

WrittenGuppi write_guppi(const std::function<std::unique_ptr<Recording>()>& open,
                         const std::filesystem::path& path, bool overwrite) {
  tbb::enumerable_thread_specific<std::unique_ptr<Recording>> copies{open};
  const RecordingInfo& info = copies.local()->info();
  const GuppiLayout layout = layout_for(info, path);
  OutputFile file{path, overwrite};
  const float gain = gain_for(*copies.local(), layout);
  const std::int64_t blocks = info.samples / layout.samples;
  std::int64_t next = 0;
  std::int64_t clipped_parts = 0;
  const auto count = [&](tbb::flow_control& flow) {
    if (next == blocks) flow.stop();
    return next++;
  };
  const auto make = [&](std::int64_t index) {
    return make_block(*copies.local(), layout, gain, index);
  };
  const auto write = [&](const Block& block) {
    file.write(block.bytes);
    clipped_parts += block.clipped_parts;
  };
  using Mode = tbb::filter_mode;
  tbb::parallel_pipeline(tbb::this_task_arena::max_concurrency() + 2,
                         tbb::make_filter<void, std::int64_t>(Mode::serial_in_order, count) &
                             tbb::make_filter<std::int64_t, Block>(Mode::parallel, make) &
                             tbb::make_filter<Block, void>(Mode::serial_in_order, write));
  file.commit();

  WrittenGuppi written{.samples = blocks * layout.samples};
  if (clipped_parts > 0) {
    written.warnings.push_back(fmt::format(
        "{} values did not fit in 8 bits and were clipped; weaken the strongest brief signal",
        clipped_parts));
  }
  return written;
}

}  // namespace multibeam::io
