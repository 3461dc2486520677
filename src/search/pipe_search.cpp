#include "src/search/pipe_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/recordings/pipe.h"
#include "io/text.h"
#include "src/run/choice.h"
#include "src/run/coverage.h"
#include "src/run/run.h"
#include "src/search/stamp_writer.h"
#include "src/sift/top_candidates.h"
#include "src/work_unit/layout.h"

namespace multibeam::search {
namespace {

using device::Clock;
using device::seconds_since;

run::Request request_for_pipe(run::Request request) {
  if (request.inputs.size() > 1 || request.resume || request.shard.count > 1 ||
      request.ranks != nullptr || request.selection.time_s || request.overrides.beam_recipe ||
      request.budget_s > 0) {
    throw io::InputError{
        "a pipe is read once, alone and by one process; leave out other inputs, `resume`, `shard`, "
        "`time_s`, `beam_recipe`, and any `budget_s` but realtime"};
  }
  // Its length is not known, and its rows should not wait for its end.
  request.settings.add("whole_scan_s=0");
  return request;
}

std::int64_t tasks_in_first_window(const run::Search& search) {
  std::int64_t end = 0;
  while (end < search.tasks() && search.task(end).region.start_s == 0) ++end;
  return end;
}

// How the blocks follow one another while the samples last.
class BlockSchedule {
 public:
  BlockSchedule(io::Pipe& pipe, const io::Settings& settings) {
    // The cuts no longer depend on the length once it holds a few blocks and a subband has many
    // samples.
    constexpr std::int64_t settled_subband_samples = 1 << 12;
    const io::RecordingInfo info = pipe.first_samples(0)->info();
    const double decimation = std::max(info.sample_rate_hz / settings.subband_hz, 1.0);
    least_samples_ = std::max(std::llround(settled_subband_samples * decimation),
                              std::llround(settings.block_s * info.sample_rate_hz));
    const auto longest = static_cast<double>(std::ranges::max(settings.fft_lengths));
    for (std::int64_t samples = least_samples_ + std::llround(2 * longest * decimation);
         layout_.windows.size() < 4; samples *= 2) {
      layout_ = voltage::lay_out(pipe.first_samples(samples)->info(), settings);
    }
  }

  // The samples that go into a window's blocks.
  [[nodiscard]] kernels::Interval input_of(std::int64_t window) const {
    return layout_.subbands.input_of(window * layout_.windows[1].start,
                                     layout_.plan_inputs[layout_.windows[0].plan].shape.samples);
  }
  // From so many on, that window is as it will stay.
  [[nodiscard]] std::int64_t settled_at(std::int64_t window) const {
    return std::max(input_of(window).end + layout_.subbands.decimation(), least_samples_);
  }
  [[nodiscard]] double step_s() const { return layout_.time_s({}, layout_.windows[1].start); }

 private:
  std::int64_t least_samples_ = 0;
  voltage::Layout layout_;
};

// Real time is judged by the first block.
run::Request with_choice(run::Request request, io::Pipe& pipe, const run::Observer& observer) {
  if (!request.has_budget()) return request;
  // To fall behind a radio loses samples, so some time is left for interference.
  constexpr double live_share = 0.8;
  request.budget_s = live_share * BlockSchedule{pipe, request.settled_settings()}.step_s();
  const auto open = [&](run::Request option, const run::Observer& quiet) {
    const BlockSchedule blocks{pipe, option.settled_settings()};
    const std::shared_ptr<io::Recording> recording = pipe.first_samples(blocks.settled_at(0));
    option.inputs = {{recording->info().path, recording}};
    option.selection.time_s = {0, blocks.step_s()};
    return voltage::open_search(option, quiet, work_unit::lay_out);
  };
  return run::settled(open, std::move(request), observer);
}

class PipeSearch {
 public:
  PipeSearch(const run::Request& request, const run::Observer& observer)
      : request_{request_for_pipe(request)},
        observer_{observer},
        pipe_{request.inputs.front().path, request.overrides},
        blocks_{pipe_, request_.settled_settings()} {
    // No share of a pipe is known to be done.
    observer_.progress = [tell = observer.progress](const run::Progress& /*now*/) { tell({}); };
  }

  // Makes the budget's choice, and lays out the first window by it.
  void settle() {
    request_ = with_choice(request_, pipe_, observer_);
    blocks_ = {pipe_, request_.settled_settings()};
    search_ = open(blocks_.settled_at(0));
  }

  [[nodiscard]] run::Forecast forecast(bool timed) const {
    const std::int64_t end = tasks_in_first_window(*search_);
    const auto in_first_window = [end](std::int64_t id) { return id < end; };
    run::Forecast ahead = run::forecast_for(request_, *search_, {}, in_first_window);
    if (timed) ahead.seconds = search_->timed_seconds(in_first_window);
    ahead.layout.push_back("a pipe is searched every " + io::duration_text(blocks_.step_s()));
    return ahead;
  }

  run::Outcome run(const HearSignals& hear) {
    const StampWriter stamps{request_, observer_};
    begin();
    const std::int64_t tasks_in_window = tasks_in_first_window(*search_);
    std::int64_t samples = await_window(0);
    if (pipe_.date_by_clock()) {
      observer_.note("the samples arrive as they are taken, so the clock dates them");
    }
    // Planned anew, since a pipe that has ended already may have other blocks.
    search_ = open(samples);
    run::Run run{*search_, request_, observer_, {0, 0}, opening_record(request_, *search_), {}};
    run::Outcome outcome;
    io::Result block{.record = opening_record(request_, *search_)};
    for (std::int64_t window = 0;; ++window) {
      const bool is_last = samples < blocks_.settled_at(window);
      const std::int64_t first = window * tasks_in_window;
      const std::int64_t end = is_last ? search_->tasks() : first + tasks_in_window;
      run.add_tasks(end);
      run.finish_tasks();
      io::RunRecord record = opening_record(request_, *search_);
      if (is_last || is_due_for_writing()) {
        const Clock::time_point writing = Clock::now();
        outcome = run.write(record, is_last ? observer_.found : run::Observer::ignore);
        writing_s_ = seconds_since(writing);
        written_ = Clock::now();
      }
      // A signal is judged against the trials of the whole run.
      record.inputs[0].workloads = block.record.inputs[0].workloads;
      block = run.result_of({first, end}, std::move(record));
      tell_of(block, hear, stamps);
      if (is_last) break;
      warn_if_behind(window);
      samples = await_window(window + 1);
      search_->extend(request_with(samples));
    }
    for (const std::string& warning : outcome.record.inputs[0].info.warnings)
      observer_.warning(warning);
    return outcome;
  }

 private:
  // As if the pipe ended after so many.
  const run::Request& request_with(std::int64_t samples) {
    const std::shared_ptr<io::Recording> recording = pipe_.first_samples(samples);
    const std::int64_t held = blocks_.settled_at(2) - blocks_.input_of(0).begin;
    request_.inputs = {{recording->info().path, recording, {}, held * pipe_.sample_bytes()}};
    return request_;
  }

  std::unique_ptr<run::Search> open(std::int64_t samples) {
    return voltage::open_search(request_with(samples), observer_, work_unit::lay_out);
  }

  // Refuses what cannot be searched or written now, and not after the first block's time.
  void begin() {
    // The radio is running already, and a GPU takes seconds to start.
    const std::filesystem::path scratch = run::limits_of(request_).scratch;
    pipe_.hold(0, blocks_.settled_at(1));
    const std::int64_t ahead_bytes = pipe_.read_ahead(scratch);
    settle();
    const run::Forecast ahead = forecast(false);
    const run::Destination writable{request_, *search_, {0, 0}, opening_record(request_, *search_)};
    for (const std::string& line : ahead.layout) observer_.note(line);
    if (ahead_bytes == 0) return;
    observer_.note(fmt::format("up to {} of samples ({}) can wait in {}",
                               duration_text(ahead_bytes / pipe_.sample_bytes()),
                               io::size_text(static_cast<double>(ahead_bytes)), scratch.string()));
  }

  void tell_of(const io::Result& block, const HearSignals& hear, const StampWriter& stamps) const {
    observer_.block_done(block.detections);
    if (!hear && request_.keep.empty()) return;
    sift::TopCandidates strongest{search_->plan().limits.memory_bytes / 8};
    strongest.add(block.detections);
    const std::vector<io::Candidate> signals = strongest.significant(block.record);
    if (hear) hear(signals);
    stamps.save(signals, block.record, [&](int) { return run::samples_of(search_->sources()[0]); });
  }

  // The samples that settle a window, or fewer if no more will come.
  std::int64_t await_window(std::int64_t window) {
    // A cut-out, or a last block that overlaps, may reach back into the window before.
    pipe_.hold(blocks_.input_of(window - 1).begin, blocks_.settled_at(window + 1));
    const std::int64_t samples = blocks_.settled_at(window);
    for (;;) {
      if (observer_.has_enough() && !std::exchange(stopped_, true)) {
        pipe_.stop();
        observer_.note("searching what has arrived; a second signal stops at once");
      }
      const io::Pipe::Arrived arrived = pipe_.wait_for(samples, std::chrono::milliseconds{100});
      if (arrived.ended || arrived.samples >= samples) return std::min(arrived.samples, samples);
      observer_.progress({});
    }
  }

  // The whole output is written anew, which must stay a small part of the work.
  [[nodiscard]] bool is_due_for_writing() const {
    constexpr double brief_s = 0.1;
    return writing_s_ < brief_s || seconds_since(written_) > 10 * writing_s_;
  }

  [[nodiscard]] std::string duration_text(std::int64_t samples) const {
    return io::duration_text(static_cast<double>(samples) /
                             request_.overrides.sample_rate_hz.value());
  }

  // Only a live source can lose samples by waiting.
  void warn_if_behind(std::int64_t window) {
    if (!pipe_.is_live()) return;
    constexpr std::string_view advice = "lower `max_drift_hz_s`, or select with `frequency_hz`";
    const io::Pipe::Arrived arrived = pipe_.wait_for(0, {});
    const bool behind = arrived.samples >= blocks_.settled_at(window + 2);
    if (behind && !was_behind_) {
      observer_.warning(fmt::format("the search falls behind the radio, and {} of samples wait; {}",
                                    duration_text(arrived.samples - blocks_.settled_at(window)),
                                    advice));
    }
    was_behind_ = behind;
    if (arrived.first_dropped && !std::exchange(was_held_up_, true)) {
      observer_.warning(fmt::format("no more samples could wait after {}, so some are dropped; {}",
                                    duration_text(*arrived.first_dropped), advice));
    }
  }

  run::Request request_;
  run::Observer observer_;
  io::Pipe pipe_;
  BlockSchedule blocks_;
  std::unique_ptr<run::Search> search_;
  double writing_s_ = 0;
  Clock::time_point written_;
  bool stopped_ = false;
  bool was_behind_ = false;
  bool was_held_up_ = false;
};

}  // namespace

bool reads_a_pipe(const run::Request& request) {
  return std::ranges::any_of(request.inputs, [](const run::Input& input) {
    return !input.is_open() && io::is_pipe(input.path);
  });
}

run::Forecast forecast_pipe(const run::Request& request, const run::Observer& observer) {
  PipeSearch search{request, observer};
  search.settle();
  return search.forecast(true);
}

run::Outcome search_pipe(const run::Request& request, const run::Observer& observer,
                         const HearSignals& hear) {
  return PipeSearch{request, observer}.run(hear);
}

}  // namespace multibeam::search
