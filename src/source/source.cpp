#include "src/source/source.h"

#include <algorithm>
#include <cmath>

#include "io/recipe_shelf.h"

namespace multibeam::source {
namespace {

// What is shifted past one edge of the band comes in at the other, so a run's tunings stay within
// the part at the edges that a receiver's filter spoils anyway.
constexpr double widest_run_share = 0.05;
constexpr std::size_t fewest_run_segments = 3;

// The segments from `first` on that have no gap between them and lie close in tuning.
std::span<const io::Segment> run_from(const io::RecordingInfo& info, std::size_t first) {
  const std::span<const io::Segment> rest = std::span{info.segments}.subspan(first);
  double low_hz = rest[0].frequency_offset_hz;
  double high_hz = low_hz;
  std::size_t count = 1;
  for (; count < rest.size(); ++count) {
    const io::Segment& before = rest[count - 1];
    const io::Segment& next = rest[count];
    const double lost = (next.time_s - before.time_s) * info.sample_rate_hz -
                        static_cast<double>(next.sample_start - before.sample_start);
    low_hz = std::min(low_hz, next.frequency_offset_hz);
    high_hz = std::max(high_hz, next.frequency_offset_hz);
    if (std::abs(lost) > 0.5 || next.frequency_offset_hz == before.frequency_offset_hz ||
        high_hz - low_hz > widest_run_share * info.sample_rate_hz) {
      break;
    }
  }
  return rest.first(count < fewest_run_segments ? 1 : count);
}

void undo_small_retunes(Source& source) {
  io::RecordingInfo& info = source.info;
  std::vector<io::Segment> segments;
  std::vector<Shift> shifts;
  while (shifts.size() < info.segments.size()) {
    const std::span<const io::Segment> run = run_from(info, shifts.size());
    const auto [low, high] = std::ranges::minmax(run, {}, &io::Segment::frequency_offset_hz);
    const double middle_hz = (low.frequency_offset_hz + high.frequency_offset_hz) / 2;
    segments.push_back({run.front().sample_start, run.front().time_s, middle_hz});
    Shift shift{run.front().sample_start};
    for (const io::Segment& segment : run) {
      shift = {segment.sample_start,
               shift.phase + shift.step * (segment.sample_start - shift.sample_start),
               kernels::to_turns((segment.frequency_offset_hz - middle_hz) / info.sample_rate_hz)};
      shifts.push_back(shift);
    }
  }
  if (segments.size() == info.segments.size()) return;
  info.segments = std::move(segments);
  source.shifts = std::move(shifts);
}

// Negating every other real sample takes f to half the rate less f.
void mirror_sideband(Source& source) {
  source.shifts = {{.step = kernels::to_turns(0.5)}};
  for (double& center_hz : source.info.center_frequency_hz) {
    center_hz -= source.info.sample_rate_hz / 2;
  }
  source.info.lower_sideband = false;
}

void steer(Source& source, std::filesystem::path recipe, io::RecordingOverrides overrides) {
  io::RecordingInfo& info = source.info;
  if (std::error_code ignored; is_directory(recipe, ignored)) {
    io::RecipeShelf shelf;
    shelf.add(recipe);
    recipe = shelf.recipe_for(info);
  }
  source.recipe = overrides.beam_recipe = recipe;
  source.steering = std::make_shared<const Steering>(
      io::read_beam_recipe(recipe, overrides.allow_outside_links), info, overrides);
  source.storage.is_array = true;
  info.beams = source.steering->beams();
  info.antennas = source.steering->antennas();
  info.work_unit.reset();
  std::ranges::copy(source.steering->warnings(), std::back_inserter(info.warnings));
  if (!overrides.beam_width_deg) {
    info.beam_width_deg = source.steering->beam_width_deg(info.center_frequency_hz.front());
  }
}

}  // namespace

std::vector<io::StreamGroup> Storage::groups_for(io::StreamIndex stream) const {
  if (!is_array) return {frames.group_of(stream, streams)};
  std::vector<io::StreamGroup> groups;
  for (int antenna = 0; antenna < streams.beams; antenna += frames.beams) {
    for (int each = 0; each < streams.polarizations; each += frames.polarizations) {
      groups.push_back(frames.group_of({antenna, each, stream.channel}, streams));
    }
  }
  return groups;
}

std::int64_t Storage::frame_bytes() const {
  return frames.frame_bytes() * std::ssize(groups_for({}));
}

SourcePointer open_source(const std::filesystem::path& path,
                          const io::RecordingOverrides& overrides, Retunes retunes) {
  return open_source(io::open_recording(path, overrides), overrides, retunes);
}

SourcePointer open_source(std::shared_ptr<io::Recording> stored,
                          const io::RecordingOverrides& overrides, Retunes retunes) {
  Source source{.info = stored->info(),
                .storage = {stored->frame_layout(), io::all_streams_of(stored->info())}};
  source.stored = std::move(stored);
  if (source.info.lower_sideband) mirror_sideband(source);
  if (retunes == Retunes::undone && !source.info.real_valued) undo_small_retunes(source);
  if (overrides.beam_recipe) steer(source, *overrides.beam_recipe, overrides);
  return std::make_shared<const Source>(std::move(source));
}

SourcePointer antennas_of(const Source& source) { return open_source(source.stored); }

}  // namespace multibeam::source
