#include "src/search/pipe_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/error.h"
#include "io/recordings/pipe.h"
#include "io/settings/presets.h"
#include "io/text.h"
#include "src/device/fault.h"
#include "src/run/growing_run.h"
#include "src/run/resources.h"
#include "src/run/run.h"
#include "src/search/stamp_writer.h"
#include "src/sift/top_candidates.h"
#include "src/voltage/layout/layout.h"
#include "src/voltage/search.h"

namespace multibeam::search {
namespace {

using device::Clock;
using device::seconds_since;

const std::filesystem::path& pipe_of(const run::Request& request) {
  if (request.inputs.size() > 1 || request.resume || request.shard.count > 1 ||
      request.ranks != nullptr || request.selection.time_s || request.overrides.beam_recipe ||
      request.budget_s > 0) {
    throw io::InputError{
        "a pipe is read once, alone and by one process; leave out other inputs, `resume`, `shard`, "
        "`time_s`, `budget_s` and `beam_recipe`"};
  }
  return request.inputs.front().path;
}

// A pipe's length is not known, and its rows should not wait for its end.
run::Request block_by_block(run::Request request) {
  request.change_settings = [change = request.change_settings](io::Settings& settings) {
    if (change) change(settings);
    settings.whole_scan_s = 0;
  };
  return request;
}

// How the blocks follow one another while the samples last.
class Rhythm {
 public:
  Rhythm(io::Pipe& pipe, const io::Settings& settings) {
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
      layout_ = voltage::lay_out(pipe.first_samples(samples)->info(), settings, false);
    }
  }

  // The samples that go into a window's blocks.
  [[nodiscard]] kernels::Interval input_of(std::int64_t window) const {
    return layout_.subbands.input_of(window * layout_.windows[1].start,
                                     layout_.recipes[layout_.windows[0].recipe].shape.samples);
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

class PipeSearch {
 public:
  PipeSearch(const run::Request& request, const run::Observer& observer)
      : request_{request},
        observer_{run::completed(observer)},
        pipe_{pipe_of(request), request.overrides},
        rhythm_{pipe_,
                run::changed(io::preset(request.preset.value_or(std::string{io::default_preset})),
                             request)} {
    const std::int64_t limit_bytes = run::limits_of(request).memory_bytes;
    request_.resources.memory_bytes = limit_bytes - held_bytes();
    if (request_.resources.memory_bytes > 0) return;
    throw io::InputError{
        fmt::format("a pipe's blocks wait in {} of memory; raise `memory` or lower block_s",
                    io::size_text(static_cast<double>(held_bytes())))};
  }

  run::Forecast forecast() {
    open(rhythm_.settled_at(0));
    run::Forecast ahead =
        search_->forecast([end = tasks_in_first_window()](auto id) { return id < end; });
    ahead.device = search_->device();
    ahead.memory_bytes += held_bytes();
    ahead.layout.push_back("  a pipe is searched every " + io::duration_text(rhythm_.step_s()));
    return ahead;
  }

  run::Outcome run(const HearSignals& hear) {
    // The radio is running already, and a GPU takes seconds to start.
    const std::filesystem::path scratch = run::limits_of(request_).scratch;
    pipe_.hold(0, rhythm_.settled_at(1));
    const std::int64_t ahead_samples = pipe_.read_ahead(scratch) / pipe_.sample_bytes();
    const run::Forecast ahead = forecast();
    const std::int64_t tasks_in_window = tasks_in_first_window();
    const StampWriter stamps{request_, observer_};
    run::GrowingRun growing{request_, *search_, observer_};
    for (const std::string& line : ahead.layout) observer_.note(line);
    if (const std::string why = run::why_cpu(request_); !why.empty()) observer_.note(why);
    if (ahead_samples > 0) {
      observer_.note(
          fmt::format("up to {} of samples ({}) can wait in {}", duration_text(ahead_samples),
                      io::size_text(static_cast<double>(ahead_samples * pipe_.sample_bytes())),
                      scratch.string()));
    }
    run::Outcome outcome;
    for (std::int64_t window = 0;; ++window) {
      // A cut-out, or a last block that overlaps, may reach back into the window before.
      pipe_.hold(rhythm_.input_of(window - 1).begin, rhythm_.settled_at(window + 1));
      const std::int64_t arrived = wait_for(rhythm_.settled_at(window));
      const bool is_last = arrived < rhythm_.settled_at(window);
      if (window == 0 && pipe_.date_by_clock()) {
        observer_.note("the samples arrive as they are taken, so the clock dates them");
      }
      open(is_last ? arrived : rhythm_.settled_at(window));
      const io::Result block =
          growing.advance(*search_, is_last ? search_->tasks() : (window + 1) * tasks_in_window);
      if (is_last || is_due_for_writing()) {
        const Clock::time_point writing = Clock::now();
        outcome = growing.write(*search_, is_last);
        writing_s_ = seconds_since(writing);
        written_ = Clock::now();
      }
      observer_.block_done(block.detections);
      if (hear || !request_.keep.empty()) {
        sift::TopCandidates strongest{request_.resources.memory_bytes / 8};
        strongest.add(block.detections);
        const std::vector<io::Candidate> signals = strongest.significant(block.record);
        if (hear) hear(signals);
        stamps.save(signals, block.record,
                    [&](int) { return run::samples_of(search_->sources()[0]); });
      }
      if (is_last) break;
      warn_if_behind(window);
    }
    for (const std::string& warning : outcome.record.inputs[0].info.warnings)
      observer_.warning(warning);
    return outcome;
  }

 private:
  [[nodiscard]] std::int64_t held_bytes() const {
    return (rhythm_.settled_at(2) - rhythm_.input_of(0).begin) * pipe_.sample_bytes();
  }

  void open(std::int64_t samples) {
    search_.reset();
    const std::shared_ptr<io::Recording> recording = pipe_.first_samples(samples);
    request_.inputs = {{recording->info().path, recording}};
    search_ = voltage::open_search(request_, observer_);
  }

  [[nodiscard]] std::int64_t tasks_in_first_window() const {
    std::int64_t end = 0;
    while (end < search_->tasks() && search_->task(end).region.start_s == 0) ++end;
    return end;
  }

  // Gives fewer only if no more will come.
  std::int64_t wait_for(std::int64_t samples) {
    for (;;) {
      if (observer_.has_enough() && !std::exchange(stopped_, true)) {
        pipe_.stop();
        observer_.note("searching what has arrived; a second signal stops at once");
      }
      const io::Pipe::Arrived arrived = pipe_.wait_for(samples, std::chrono::milliseconds{100});
      if (arrived.ended || arrived.samples >= samples) return arrived.samples;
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
    const bool behind = arrived.samples >= rhythm_.settled_at(window + 2);
    if (behind && !was_behind_) {
      observer_.warning(fmt::format("the search falls behind the radio, and {} of samples wait; {}",
                                    duration_text(arrived.samples - rhythm_.settled_at(window)),
                                    advice));
    }
    was_behind_ = behind;
    if (arrived.first_dropped && !std::exchange(was_held_up_, true)) {
      observer_.warning(
          fmt::format("no more samples could wait after {}, so some are dropped, and listed as not "
                      "searched; {}",
                      duration_text(*arrived.first_dropped), advice));
    }
  }

  run::Request request_;
  run::Observer observer_;
  io::Pipe pipe_;
  Rhythm rhythm_;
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
  return PipeSearch{block_by_block(request), observer}.forecast();
}

run::Outcome search_pipe(const run::Request& request, const run::Observer& observer,
                         const HearSignals& hear) try {
  return PipeSearch{block_by_block(request), observer}.run(hear);
} catch (const std::exception& error) {
  if (device::is_gpu_fault(error)) throw io::MachineError{error.what()};
  throw;
}

}  // namespace multibeam::search
