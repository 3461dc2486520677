#include "src/run/coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/settings/presets.h"
#include "src/run/identity.h"
#include "src/version.h"

namespace multibeam::run {
namespace {

void clip(double& low, double& high, const std::optional<Range>& selected) {
  if (!selected) return;
  const Range whole{low, high};
  low = std::clamp(selected->low, whole.low, whole.high);
  high = std::clamp(selected->high, whole.low, whole.high);
}

bool continues(const io::Region& earlier, const io::Region& later) {
  constexpr double rounding_s = 1e-9;
  return earlier.low_hz == later.low_hz && earlier.high_hz == later.high_hz &&
         std::abs(later.start_s - earlier.end_s) <= rounding_s;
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
                       .device = search.device(),
                       .preset = first.under_own_header
                                     ? ""
                                     : request.preset.value_or(std::string{io::default_preset}),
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

void Coverage::add(const Report& report) {
  io::Region region = search_.task(report.head.task).region;
  clip(region.start_s, region.end_s, selection_.time_s);
  clip(region.low_hz, region.high_hz, selection_.frequency_hz);
  if (region.low_hz == region.high_hz) return;
  if (!report.head.empty) search_.add_trials(report.head.task, region, record_);
  const auto band_of = [](const io::Region& part) {
    return std::tuple{part.beam, part.channel, part.start_s, part.end_s};
  };
  const bool flawed_alike =
      report.head.empty != band_searched_ && report.omissions == band_omissions_;
  if (band_of(region) == band_of(band_region_) && flawed_alike) {
    band_region_.low_hz = std::min(band_region_.low_hz, region.low_hz);
    band_region_.high_hz = std::max(band_region_.high_hz, region.high_hz);
    return;
  }
  close_band();
  band_region_ = region;
  band_searched_ = !report.head.empty;
  band_omissions_ = report.omissions;
}

void Coverage::close_band() {
  if (band_searched_) {
    const Stream stream{band_region_.beam, io::all_streams, band_region_.channel};
    const auto [last, is_new] = last_searched_.try_emplace(stream);
    if (!is_new && continues(record_.searched[last->second], band_region_)) {
      record_.searched[last->second].end_s = band_region_.end_s;
    } else {
      last->second = record_.searched.size();
      record_.searched.push_back(band_region_);
    }
  }
  for (io::Omission& omission : band_omissions_) {
    io::Region& region = omission.region;
    region = {band_region_.beam, region.polarization, band_region_.channel, region.start_s,
              region.end_s,      band_region_.low_hz, band_region_.high_hz};
    const auto [last, is_new] =
        last_omitted_.try_emplace({region.beam, region.polarization, region.channel});
    io::Omission* earlier = is_new ? nullptr : &record_.not_searched[last->second];
    if (earlier && earlier->reason == omission.reason && continues(earlier->region, region)) {
      earlier->region.end_s = region.end_s;
    } else {
      last->second = record_.not_searched.size();
      record_.not_searched.push_back(std::move(omission));
    }
  }
  band_searched_ = false;
  band_omissions_.clear();
}

}  // namespace multibeam::run
