#include "src/run/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "io/frequency_mask.h"
#include "src/run/identity.h"
#include "src/version.h"

namespace multibeam::run {
namespace {

constexpr double rounding_s = 1e-9;

void clip(double& low, double& high, const std::optional<Range>& selected) {
  if (!selected) return;
  const Range whole{low, high};
  low = std::clamp(selected->low, whole.low, whole.high);
  high = std::clamp(selected->high, whole.low, whole.high);
}

struct Axis {
  double io::Region::*low;
  double io::Region::*high;
};
constexpr Axis time_axis{&io::Region::start_s, &io::Region::end_s};
constexpr Axis frequency_axis{&io::Region::low_hz, &io::Region::high_hz};

// Joins the parts that meet `along` one axis, and are alike `across` it and in all else.
void join_parts(std::vector<io::Omission>& parts, Axis along, Axis across, double rounding) {
  const auto sort_of = [&](const io::Omission& part) {
    const io::Region& region = part.region;
    return std::tie(region.beam, region.channel, region.polarization, region.*across.low,
                    region.*across.high, part.reason, part.damaged);
  };
  std::ranges::sort(parts, {}, [&](const io::Omission& part) {
    return std::tuple_cat(sort_of(part), std::tie(part.region.*along.low));
  });
  const auto length_of = [&](const io::Omission& part) {
    return part.region.*along.high - part.region.*along.low;
  };
  std::vector<io::Omission> joined;
  for (io::Omission& part : parts) {
    if (joined.empty() || sort_of(joined.back()) != sort_of(part) ||
        std::abs(part.region.*along.low - joined.back().region.*along.high) > rounding) {
      joined.push_back(std::move(part));
      continue;
    }
    io::Omission& last = joined.back();
    last.region.*along.high = part.region.*along.high;
    last.share = std::lerp(last.share, part.share, length_of(part) / length_of(last));
  }
  parts = std::move(joined);
}

void list_unselected(io::InputRecord& record, const Source& source, const Selection& selection) {
  const io::Region& all = source.extent;
  const auto add = [&](Range time, Range band, int beam = io::all_streams) {
    if (!(time.low < time.high && band.low < band.high)) return;
    record.not_searched.push_back(
        {{beam, io::all_streams, io::all_streams, time.low, time.high, band.low, band.high},
         std::string{not_selected}});
  };
  Range time{all.start_s, all.end_s};
  Range band{all.low_hz, all.high_hz};
  clip(time.low, time.high, selection.time_s);
  add({all.start_s, time.low}, band);
  add({time.high, all.end_s}, band);
  clip(band.low, band.high, selection.frequency_hz);
  add(time, {all.low_hz, band.low});
  add(time, {band.high, all.high_hz});
  for (int beam = 0; beam < std::ssize(record.info.beams); ++beam) {
    if (!std::ranges::binary_search(source.beams, beam)) add(time, band, beam);
  }
}

std::vector<std::string> selection_notes(const Selection& selection) {
  std::vector<std::string> notes;
  if (const auto& band = selection.frequency_hz) {
    notes.push_back(fmt::format("selected frequencies: {} to {} Hz", band->low, band->high));
  }
  if (const auto& time = selection.time_s) {
    notes.push_back(fmt::format("selected times: {} to {} s", time->low, time->high));
  }
  std::string beams;
  for (const std::string& beam : selection.beams) beams += " " + beam;
  if (!beams.empty()) notes.push_back("selected beams:" + beams);
  return notes;
}

}  // namespace

io::RunRecord opening_record(const Request& request, const Search& search) {
  const Source& first = search.sources()[search.task(0).input];
  io::RunRecord record{.program_version = program_version(),
                       .command = request.command,
                       .device = search.plan().limits.device,
                       .preset = first.preset,
                       .settings = first.settings,
                       .notes = selection_notes(request.selection),
                       .shard = request.shard};
  for (const Source& source : search.sources()) {
    io::InputRecord& input = record.inputs.emplace_back(source.record);
    if (!request.output.empty()) {
      input.fingerprint = fingerprint_of(source, request.selection, search.sources().size());
    }
    if (!source.failure.empty()) continue;
    // These are listed once when the shards are joined.
    if (request.shard.index == 0) {
      list_unselected(input, source, request.selection);
    } else {
      input.not_searched.clear();
    }
  }
  return record;
}

bool has_damage(const io::RunRecord& record) {
  return std::ranges::any_of(record.inputs, [](const io::InputRecord& input) {
    return std::ranges::any_of(input.not_searched, &io::Omission::damaged);
  });
}

Coverage::Coverage(const Search& search, io::InputRecord& record, const Selection& selection)
    : search_{search},
      record_{record},
      selection_{selection},
      rounding_hz_{record.filterbank ? std::abs(record.filterbank->channel_step_hz) / 100 : 1e-3} {}

void Coverage::add(const Report& report) {
  io::Region kept = search_.task(report.head.task).region;
  clip(kept.start_s, kept.end_s, selection_.time_s);
  clip(kept.low_hz, kept.high_hz, selection_.frequency_hz);
  if (kept.low_hz == kept.high_hz) return;
  // Only between whole bands, and so seldom that sorting takes n log n in all.
  const bool is_later = std::exchange(start_s_, kept.start_s) != kept.start_s;
  if (is_later && searched_parts_.size() + omitted_parts_.size() > 2 * joined_parts_) join();
  places_.try_emplace({kept.beam, kept.channel}, places_.size());
  add_parts(report, kept);
}

void Coverage::add_parts(const Report& report, const io::Region& kept) {
  std::vector<io::FrequencyRange> blank_bands;
  for (io::Omission omission : report.omissions) {
    io::Region& region = omission.region;
    const Range band{region.low_hz, region.high_hz};
    region = {kept.beam,    region.polarization, kept.channel, region.start_s,
              region.end_s, kept.low_hz,         kept.high_hz};
    if (band.low < band.high) clip(region.low_hz, region.high_hz, band);
    // A block of voltages is searched whole, so its flaws count wherever they lie.
    if (record_.filterbank) {
      clip(region.start_s, region.end_s, Range{kept.start_s, kept.end_s});
      if (region.start_s >= region.end_s || region.low_hz >= region.high_hz) continue;
      const bool lasts = region.start_s - kept.start_s + (kept.end_s - region.end_s) <= rounding_s;
      if (lasts && omission.share == 1) blank_bands.push_back({region.low_hz, region.high_hz});
    }
    omitted_parts_.push_back(std::move(omission));
  }
  if (report.head.empty) return;

  // Noise has no chances in blank channels, and only the width of the others matters.
  io::Region tried = kept;
  io::Region rest = kept;
  const auto search_up_to = [&](double high_hz) {
    if (high_hz - rest.low_hz <= rounding_hz_ && !blank_bands.empty()) return;
    searched_parts_.push_back({rest});
    searched_parts_.back().region.high_hz = high_hz;
  };
  const io::FrequencyMask blank{blank_bands};
  for (const auto& [low_hz, high_hz] : blank.ranges()) {
    search_up_to(low_hz);
    rest.low_hz = high_hz;
    tried.high_hz -= high_hz - low_hz;
  }
  search_up_to(kept.high_hz);
  if (tried.low_hz < tried.high_hz) search_.add_trials(report.head.task, tried, record_);
}

void Coverage::join() {
  for (std::vector<io::Omission>* parts : {&searched_parts_, &omitted_parts_}) {
    join_parts(*parts, frequency_axis, time_axis, rounding_hz_);
    join_parts(*parts, time_axis, frequency_axis, rounding_s);
  }
  joined_parts_ = searched_parts_.size() + omitted_parts_.size();
}

void Coverage::finish() {
  join();
  const auto order_of = [&](const io::Omission& part) {
    return std::pair{part.region.start_s, places_.at({part.region.beam, part.region.channel})};
  };
  std::ranges::stable_sort(searched_parts_, {}, order_of);
  std::ranges::stable_sort(omitted_parts_, {}, order_of);
  for (const io::Omission& part : searched_parts_) record_.searched.push_back(part.region);
  std::ranges::move(omitted_parts_, std::back_inserter(record_.not_searched));
}

}  // namespace multibeam::run
