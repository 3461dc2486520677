#include "io/recordings/guppi_scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/error.h"
#include "io/recordings/format.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

std::optional<double> angle_in(const GuppiHeader& header, std::string_view key,
                               double (*parse)(std::string_view)) {
  try {
    return parse(header.text(key));
  } catch (const InputError&) {
    return std::nullopt;  // a search does not need it
  }
}

// RA_STR is in hours, with or without minutes and seconds. Some writers put degrees there, as in
// RA.
std::optional<double> ra_deg_in(const GuppiHeader& header) {
  constexpr double hours_per_turn = 24;
  const std::optional<double> plain = to_number(header.text("RA_STR"));
  if (plain >= 0 && plain <= hours_per_turn && plain != to_number(header.text("RA"))) {
    return plain.value_or(0) * 360 / hours_per_turn;
  }
  return angle_in(header, "RA_STR", parse_ra_deg);
}

// Not every writer pads the data too.
std::int64_t end_of_block(const InputFile& file, const GuppiHeader& header) {
  const std::int64_t start = header.offset() + header.bytes();
  const std::int64_t bytes = header.layout().block_bytes;
  const bool unpadded = GuppiHeader::starts_with_card(file.read_up_to(start + bytes, 80));
  return start + (unpadded ? bytes : header.padded(bytes));
}

// The header that describes the recording: the first, unless the next two agree against it.
GuppiHeader model_header(const InputFile& file) {
  const auto after = [&](const std::optional<GuppiHeader>& header) -> std::optional<GuppiHeader> {
    if (!header) return std::nullopt;
    auto next = GuppiHeader::sound_at(file, end_of_block(file, *header));
    return next ? next : GuppiHeader::find(file, header->offset() + header->bytes());
  };
  const auto agree = [](const GuppiHeader& one, const GuppiHeader& other) {
    const std::array keys{"STT_IMJD", "STT_SMJD", "STT_OFFS", "SYNCTIME", "PKTSTART", "PIPERBLK"};
    return one.layout() == other.layout() &&
           std::ranges::all_of(keys, [&](auto key) { return one.text(key) == other.text(key); });
  };
  std::optional<GuppiHeader> first = GuppiHeader::sound_at(file, 0);
  if (!first) first = GuppiHeader::find(file, 1);
  if (!first) first = GuppiHeader::read(file, 0);  // its fault is the one to name
  if (!first) refuse_file(file.path(), "stops inside its first GUPPI header; copy the file again");
  const std::optional<GuppiHeader> second = after(first);
  if (!second || agree(*first, *second)) return *first;
  const std::optional<GuppiHeader> third = after(second);
  return third && agree(*second, *third) ? *second : *first;
}

class Scanner {
 public:
  Scanner(const fs::path& path, GuppiHeader first) : first_{std::move(first)} {
    scan_.info = {.path = path, .format = "GUPPI RAW"};
    scan_.layout = first_.layout();
    scan_.files = guppi_sequence(path);
  }

  GuppiScan run() {
    describe();
    for (std::size_t file = 0; file < scan_.files.size(); ++file) list_blocks(file);
    doubt_stray_packets();
    drop_leading_damage();
    const std::int64_t step = packets_per_block();
    place_blocks(step);
    scan_.info.start_time = start_time(step);
    compare_with_plan();
    return std::move(scan_);
  }

 private:
  void describe() {
    RecordingInfo& info = scan_.info;
    const GuppiLayout& layout = scan_.layout;
    const double channel_hz = layout.bandwidth_hz / static_cast<double>(layout.channels);
    // TBIN is rounded when written, so the channel width is the better figure where they agree.
    info.sample_rate_hz = layout.sample_s == 0 ? 0 : 1 / layout.sample_s;
    if (std::abs(std::abs(channel_hz) * layout.sample_s - 1) < 1e-5)
      info.sample_rate_hz = std::abs(channel_hz);
    for (std::int64_t channel = 0; channel < layout.channels; ++channel) {
      const double from_middle = static_cast<double>(2 * channel - (layout.channels - 1)) / 2;
      info.center_frequency_hz.push_back(center_hz(first_) + from_middle * channel_hz);
    }
    info.polarizations = static_cast<int>(layout.polarizations);
    info.beams.assign(layout.antennas,
                      {"", ra_deg_in(first_), angle_in(first_, "DEC_STR", parse_angle_deg)});
    info.source_name = first_.text("SRC_NAME");
    info.observation_id = first_.text("OBSID");
    if (const std::int64_t channel = first_.integer("SCHAN", -1); channel >= 0) {
      info.first_channel = static_cast<int>(std::min<std::int64_t>(channel, 1 << 30));
    }
    info.site = first_.text("TELESCOP");
    if (const auto width = angle_in(first_, "BMAJ", parse_number); width > 0 && width < 360)
      info.beam_width_deg = width;
    info.slew_deg_s = first_.number("SLEW_DPS").value_or(0);
  }

  static double center_hz(const GuppiHeader& header) {
    return header.number("OBSFREQ").value_or(0) * 1e6;
  }

  void list_blocks(std::size_t index) {
    const InputFile file{scan_.files[index]};
    const GuppiLayout& layout = scan_.layout;
    if (file.size() == 0) warn_of_cut(file, "is empty");
    std::int64_t last_data = 0;
    for (std::int64_t at = 0; at < file.size();) {
      try {
        const auto header = GuppiHeader::read(file, at);
        if (!header) refuse_file(file.path(), "stops inside a header");
        if (header->layout() != layout) {
          refuse_file(file.path(), fmt::format("the block at byte {} has another layout or rate "
                                               "than the first; split the file there",
                                               at));
        }
        GuppiBlock block{.file = index,
                         .data_offset = at + header->bytes(),
                         .stored_samples = layout.samples,
                         .packet = header->integer("PKTIDX", first_.text("PKTIDX").empty()
                                                                 ? std::optional<std::int64_t>{0}
                                                                 : std::nullopt),
                         .center_hz = center_hz(*header)};
        if (block.data_offset + layout.block_bytes > file.size()) return add_cut_block(file, block);
        last_data = block.data_offset;
        scan_.blocks.push_back(std::move(block));
        at = end_of_block(file, *header);
      } catch (const InputError& error) {
        at = pass_damage(file, index, at, std::exchange(last_data, 0), error.what());
      }
    }
  }

  // Returns where the next sound header starts. That is sought from the samples of the last block,
  // if there was one, since it may be short.
  std::int64_t pass_damage(const InputFile& file, std::size_t index, std::int64_t at,
                           std::int64_t last_data, const std::string& cause) {
    std::optional<GuppiHeader> header = GuppiHeader::find(file, last_data > 0 ? last_data : at + 1);
    // What is left of a damaged header may read as a shorter one.
    while (header && (header->layout() != scan_.layout || header->offset() == at ||
                      (header->offset() > at && header->offset() < at + first_.bytes() &&
                       header->bytes() < first_.bytes()))) {
      const std::int64_t end = end_of_block(file, *header);
      const bool steps_on = header->offset() >= at && GuppiHeader::sound_at(file, end).has_value();
      header = GuppiHeader::find(file, steps_on ? end : header->offset() + header->bytes());
    }
    const std::int64_t next = header ? header->offset() : file.size();
    if (next < at) {
      scan_.blocks.back().damage = fmt::format("{}: the block before byte {} is short",
                                               printable(file.path().string()), next);
      return next;
    }
    const std::int64_t stride = first_.bytes() + first_.padded(scan_.layout.block_bytes);
    std::int64_t blocks = (next - at + stride / 2) / stride;
    if (!header) {
      const bool is_header = GuppiHeader::starts_with_card(file.read_up_to(at, 80));
      if (is_header && next - at < first_.bytes()) {
        warn_of_cut(file, "stops inside a header");
      } else if (is_header || next - at == stride) {
        blocks = std::max<std::int64_t>(blocks, 1);
      } else {
        blocks = 0;
        scan_.info.warnings.push_back(fmt::format("{} ends in {} that are no block",
                                                  file.path().filename().string(),
                                                  counted(next - at, "byte")));
      }
    }
    scan_.blocks.insert(scan_.blocks.end(), blocks,
                        {.file = index, .stored_samples = scan_.layout.samples, .damage = cause});
    return next;
  }

  // A PKTIDX that leaves the line of its neighbours is damaged.
  void doubt_stray_packets() {
    std::vector<GuppiBlock>& blocks = scan_.blocks;
    // For each block between two, if both are sound; -1 if not.
    const auto pace = [&](std::size_t from, std::size_t to) -> std::int64_t {
      if (to >= blocks.size() || !blocks[from].damage.empty() || !blocks[to].damage.empty())
        return -1;
      return (blocks[to].packet - blocks[from].packet) / static_cast<std::int64_t>(to - from);
    };
    std::vector<std::int64_t> paces;
    for (std::size_t i = 1; i < blocks.size(); ++i) {
      if (pace(i - 1, i) >= 0) paces.push_back(pace(i - 1, i));
    }
    if (paces.empty() || blocks.size() < 3) return;
    std::ranges::sort(paces);
    const std::int64_t usual = paces[(paces.size() - 1) / 2];
    const bool is_steady = std::ranges::count(paces, usual) > 1;
    // At either end, only a rise that no loss of blocks explains shows it.
    const auto is_wild = [&](std::int64_t rise) {
      constexpr double longest_loss_s = 3600;
      if (rise < 0 || usual == 0) return rise != 0;
      const double rise_s = static_cast<double>(rise) / static_cast<double>(usual) * block_s();
      return is_steady && rise > usual &&
             (rise % usual != 0 || rise_s > longest_loss_s + 2 * block_s());
    };
    const std::size_t last = blocks.size() - 1;
    for (std::size_t i = 0; i <= last; ++i) {
      if (!blocks[i].damage.empty()) continue;
      bool strays = false;
      if (i == 0) {
        strays = pace(1, 2) == usual && is_wild(blocks[1].packet - blocks[0].packet);
      } else if (i == last) {
        strays = pace(i - 2, i - 1) == usual && is_wild(blocks[i].packet - blocks[i - 1].packet);
      } else if (pace(i - 1, i + 1) >= 0) {
        strays = pace(i - 1, i) < 0 || pace(i, i + 1) < 0 ||
                 (pace(i - 1, i + 1) == usual && is_steady && pace(i - 1, i) != usual &&
                  (declared_step() == 0 || declared_step() == usual));
      }
      if (!strays) continue;
      blocks[i].damage = fmt::format("{}: the PKTIDX of block {} is damaged",
                                     printable(scan_.files[blocks[i].file].string()), i);
    }
  }

  // They have no time of their own, so the recording starts after them.
  void drop_leading_damage() {
    std::vector<GuppiBlock>& blocks = scan_.blocks;
    const auto sound = std::ranges::find(blocks, std::string{}, &GuppiBlock::damage);
    if (sound == blocks.begin()) return;
    if (sound == blocks.end()) throw InputError{blocks.front().damage};
    scan_.info.warnings.push_back(counted(sound - blocks.begin(), "damaged block") +
                                  " at its start left out");
    blocks.erase(blocks.begin(), sound);
  }

  // Channel follows channel, so part of a block is of no use unless time is its slowest axis.
  void add_cut_block(const InputFile& file, GuppiBlock block) {
    const GuppiLayout& layout = scan_.layout;
    const std::int64_t bytes = std::max<std::int64_t>(file.size() - block.data_offset, 0);
    warn_of_cut(file,
                fmt::format("has {} of its last block's {} bytes", bytes, layout.block_bytes));
    block.stored_samples = bytes * 8 / layout.frame_bits();
    if ((layout.time_major || layout.antennas * layout.channels == 1) &&
        block.stored_samples > layout.overlap) {
      scan_.blocks.push_back(std::move(block));
    }
  }

  void warn_of_cut(const InputFile& file, std::string_view evidence) {
    scan_.info.warnings.push_back(
        ends_early_warning(fmt::format("{} {}", file.path().filename().string(), evidence)));
  }

  // What the header says that PKTIDX rises by from block to block; 0 if it does not say.
  [[nodiscard]] std::int64_t declared_step() const {
    if (const std::int64_t step = first_.integer("PIPERBLK", 0); step > 0) return step;
    const std::int64_t packet_bytes = first_.integer("PKTSIZE", 0);
    // Files that were cut down to 2 bits still count the packets of 8.
    const std::int64_t widening = scan_.layout.bits == 2 ? 4 : 1;
    const std::int64_t advance_bytes =
        scan_.layout.advance() * scan_.layout.frame_bits() / 8 * widening;
    return packet_bytes > 0 && advance_bytes % packet_bytes == 0 ? advance_bytes / packet_bytes : 0;
  }

  // Simulators copy PKTSIZE from a real header and then count samples, so the declared step holds
  // only if the rises bear it out.
  [[nodiscard]] std::int64_t packets_per_block() const {
    constexpr std::int64_t most_lost_throughout = 8;
    std::int64_t common = 0;
    for (std::size_t i = 1; i < scan_.blocks.size(); ++i) {
      const GuppiBlock& before = scan_.blocks[i - 1];
      const GuppiBlock& block = scan_.blocks[i];
      if (block.damage.empty() && before.damage.empty() && block.packet > before.packet) {
        common = std::gcd(common, block.packet - before.packet);
      }
    }
    const std::int64_t declared = declared_step();
    if (common == 0) return declared;
    const bool borne_out = declared > 0 && common % declared == 0 &&
                           common != scan_.layout.advance() &&
                           common / declared <= most_lost_throughout;
    return borne_out ? declared : common;
  }

  // A block gives up its overlap to the next one, if that follows without a break.
  void place_blocks(std::int64_t step) {
    RecordingInfo& info = scan_.info;
    const std::int64_t advance = scan_.layout.advance();
    double slot = 0;                                // blocks since the first, lost ones included
    const GuppiBlock* dated = scan_.blocks.data();  // the last one with a sound header
    double dated_slot = 0;
    if (!scan_.blocks.empty())
      info.segments[0].frequency_offset_hz = dated->center_hz - center_hz(first_);
    for (std::size_t i = 1; i < scan_.blocks.size(); ++i) {
      const GuppiBlock& before = scan_.blocks[i - 1];
      GuppiBlock& block = scan_.blocks[i];
      const double next_slot = slot + 1;
      slot = next_slot;
      if (block.damage.empty()) {
        const std::int64_t rise = block.packet - dated->packet;
        if (rise < 0) {
          refuse_file(
              scan_.files[block.file],
              fmt::format("PKTIDX goes back in the header before byte {}, so the times from "
                          "there on are not known; split the recording there",
                          block.data_offset));
        }
        if (step > 0)
          slot = std::max(
              slot, dated_slot + std::round(static_cast<double>(rise) / static_cast<double>(step)));
        dated = &block;
        dated_slot = slot;
      }
      const double offset_hz = dated->center_hz - center_hz(first_);
      const std::int64_t kept = slot > next_slot ? std::min(before.stored_samples, 2 * advance)
                                                 : std::min(before.stored_samples, advance);
      block.sample_start = before.sample_start + kept;
      if (slot > next_slot || kept < advance || block.damage.empty() != before.damage.empty() ||
          offset_hz != info.segments.back().frequency_offset_hz) {
        info.segments.push_back({block.sample_start, slot * block_s(), offset_hz});
      }
    }
    if (!scan_.blocks.empty())
      info.samples = scan_.blocks.back().sample_start + scan_.blocks.back().stored_samples;
  }

  // Nothing else shows that a file stops between two blocks, or that later files are missing.
  void compare_with_plan() {
    constexpr double slack_s = 2;  // recorders start and stop on a whole second
    RecordingInfo& info = scan_.info;
    const double planned_s = to_number(first_.text("SCANLEN")).value_or(0);
    const double span_s = time_span_s(info);
    if (info.warnings.empty() && span_s + block_s() + slack_s < planned_s) {
      info.warnings.push_back(
          fmt::format("it holds only part of its scan: {} of the {} that SCANLEN gives",
                      duration_text(span_s), duration_text(planned_s)));
    }
  }

  [[nodiscard]] double block_s() const {
    return static_cast<double>(scan_.layout.advance()) / scan_.info.sample_rate_hz;
  }

  [[nodiscard]] std::optional<UtcTime> start_time(std::int64_t step) const {
    const auto seconds_since = [&](std::int64_t packet) {
      const std::int64_t first =
          scan_.blocks.empty() ? first_.integer("PKTIDX", 0) : scan_.blocks[0].packet;
      const auto packets = static_cast<double>(first - packet);
      return step > 0 && packets > 0 ? packets / static_cast<double>(step) * block_s() : 0;
    };
    const bool counts_from_sync = first_.integer("PIPERBLK", 0) > 0;
    if (const double sync_s = first_.number("SYNCTIME").value_or(0);
        sync_s > 0 && counts_from_sync) {
      return time_from_unix(sync_s, seconds_since(0));
    }
    const double day = first_.number("STT_IMJD").value_or(0);
    if (day == 0) return std::nullopt;
    return time_from_mjd(day, first_.number("STT_SMJD").value_or(0) +
                                  first_.number("STT_OFFS").value_or(0) +
                                  seconds_since(first_.integer("PKTSTART", 0)));
  }

  GuppiHeader first_;
  GuppiScan scan_;
};

}  // namespace

std::vector<fs::path> guppi_sequence(const fs::path& first) {
  std::vector<fs::path> files{first};
  const std::string counter = first.stem().extension().string();  // ".0000"
  if (counter.size() != 5 || counter.find_first_not_of("0123456789", 1) != std::string::npos)
    return files;
  for (std::int64_t number = parse_integer(counter.substr(1)) + 1;; ++number) {
    const fs::path next =
        first.parent_path() /
        fmt::format("{}.{:04}{}", first.stem().stem().string(), number, first.extension().string());
    std::error_code error;
    if (!fs::exists(next, error)) return files;
    files.push_back(next);
  }
}

GuppiScan scan_guppi(const fs::path& first) {
  return Scanner{first, model_header(InputFile{first})}.run();
}

}  // namespace multibeam::io
