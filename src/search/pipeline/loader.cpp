#include "src/search/pipeline/loader.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "io/error.h"
#include "src/search/pipeline/stage_timer.h"
#include "src/search/pipeline/worker.h"

namespace multibeam::search {
namespace {

constexpr std::size_t most_kept_plans = 3;

void join_damage(std::vector<Damage>& damage) {
  std::ranges::sort(damage, {}, &Damage::begin);
  std::vector<Damage> joined;
  for (Damage& part : damage) {
    const std::int64_t end = part.end;
    if (joined.empty() || part.begin > joined.back().end) joined.push_back(std::move(part));
    joined.back().end = std::max(joined.back().end, end);
  }
  damage = std::move(joined);
}

}  // namespace

// Blocks of one band, while their samples are on the way.
class Loader::Load {
 public:
  Load(std::vector<LoadedBlock> blocks, JobQueue& jobs)
      : first_{blocks.front().block}, blocks_{std::move(blocks)}, jobs_{jobs} {}

  [[nodiscard]] const Block& first() const { return first_; }
  [[nodiscard]] const std::vector<LoadedBlock>& blocks() const { return blocks_; }

  void add_damage(std::vector<Damage> damage) {
    const std::scoped_lock lock{mutex_};
    std::ranges::move(damage, std::back_inserter(flaws_->damage));
  }

  // Sets to zero what is not finite. `position` is that of samples[0] in the stretch.
  void check(std::span<kernels::Complex> samples, int polarization, std::int64_t position) {
    std::vector<Hole> holes =
        find_holes(samples, position, polarization, shortest_constant_run(first_));
    join_holes(holes, first_.layout->subbands.decimation() - 1);
    const std::scoped_lock lock{mutex_};
    std::ranges::copy(holes, std::back_inserter(flaws_->holes));
  }

  // The reader holds one step open, so that the blocks cannot leave before it has read them all.
  void open_step() {
    const std::scoped_lock lock{mutex_};
    ++open_steps_;
  }

  void close_step() {
    const std::scoped_lock lock{mutex_};
    if (--open_steps_ > 0) return;
    join_holes(flaws_->holes, 0);
    join_damage(flaws_->damage);
    for (LoadedBlock& block : blocks_) {
      block.flaws = flaws_;
      jobs_.add_search([loaded = std::make_shared<LoadedBlock>(std::move(block))](Worker& worker) {
        worker.search(std::move(*loaded));
      });
    }
  }

 private:
  Block first_;
  std::vector<LoadedBlock> blocks_;
  JobQueue& jobs_;
  std::mutex mutex_;
  int open_steps_ = 1;
  std::shared_ptr<Flaws> flaws_ = std::make_shared<Flaws>();
};

Loader::Loader(const Schedule& schedule, const io::RecordingOverrides& overrides, Buffers& buffers,
               Lanes& lanes, JobQueue& jobs, bool on_gpu, std::stop_token stop)
    : schedule_{schedule},
      overrides_{overrides},
      buffers_{buffers},
      lanes_{lanes},
      jobs_{jobs},
      on_gpu_{on_gpu},
      stop_{std::move(stop)} {}

Lanes::PlanPointer Loader::plan_for(const Recipe& recipe) {
  for (const auto& [known, plan] : plans_) {
    if (known->shape == recipe.shape && known->settings == recipe.settings) return plan;
  }
  if (plans_.size() == most_kept_plans) plans_.pop_front();
  auto plan =
      std::make_shared<const engine::Plan>(engine::make_plan(recipe.settings, recipe.shape));
  return plans_.emplace_back(&recipe, std::move(plan)).second;
}

std::shared_ptr<const kernels::FilterBank> Loader::bank_for(const Subbands& subbands) {
  if (!subbands.cut()) return nullptr;
  if (!bank_ || bank_->branches() != subbands.branches()) {
    bank_ = std::make_shared<const kernels::FilterBank>(subbands.branches());
  }
  return bank_;
}

void Loader::open(int input) {
  if (std::exchange(input_, input) == input) return;
  const Source& source = schedule_.sources()[input];
  recording_ = source.input.recording;
  if (recording_) return;
  try {
    recording_ = io::open_recording(source.input.path, overrides_);
    const io::RecordingInfo& now = recording_->info();
    const io::RecordingInfo& planned = source.layout.info;
    if (now.samples < planned.samples || now.beams.size() != planned.beams.size() ||
        now.polarizations != planned.polarizations ||
        now.center_frequency_hz != planned.center_frequency_hz) {
      throw io::InputError{source.input.path.string() + ": changed during the run"};
    }
  } catch (const io::InputError& error) {
    recording_.reset();
    open_failure_ = error.what();
  }
}

void Loader::read(Load& load, int polarization, std::int64_t first,
                  std::span<kernels::Complex> out) {
  if (stop_.stop_requested()) throw Stopped{};
  const Block& block = load.first();
  if (!recording_) {
    std::ranges::fill(out, std::numeric_limits<float>::quiet_NaN());
    load.add_damage({{first, first + std::ssize(out), open_failure_}});
    return;
  }
  time_stage(profile_, "read", std::ssize(out), [&] {
    load.add_damage(read_stretch(*recording_, {block.beam, polarization, block.channel},
                                 block.layout->stretches[block.window().stretch], first, out));
  });
}

void Loader::load_whole(const std::shared_ptr<Load>& load) {
  const engine::BlockShape& shape = load->first().recipe().shape;
  const std::int64_t start = load->first().window().start;
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    const auto samples = load->blocks().front().samples->samples().subspan(
        polarization * shape.samples, shape.samples);
    read(*load, polarization, start, samples);
    load->open_step();
    jobs_.add_loading([=](Worker& /*worker*/) {
      load->check(samples, polarization, start);
      load->close_step();
    });
  }
}

void Loader::load_cut(const std::shared_ptr<Load>& load, int polarization) {
  const Block& block = load->first();
  const Subbands& subbands = block.layout->subbands;
  const auto bank = bank_for(subbands);
  const std::int64_t block_samples = block.recipe().shape.samples;
  const std::int64_t stretch_samples = block.layout->stretches[block.window().stretch].samples;
  const std::int64_t step = chunk_output_samples(subbands);
  for (std::int64_t done = 0; done < block_samples; done += step) {
    const std::int64_t outputs = std::min(step, block_samples - done);
    const std::shared_ptr<SampleBuffer> chunk = buffers_.chunks.borrow(stop_);
    const auto input =
        chunk->hold(bank->input_samples(step), on_gpu_).first(bank->input_samples(outputs));
    // The filter reaches past the ends of the stretch, where there is silence.
    const std::int64_t first =
        (block.window().start + done) * bank->decimation() - bank->lead_samples();
    const std::int64_t begin = std::max<std::int64_t>(first, 0);
    const std::int64_t end = std::min(first + std::ssize(input), stretch_samples);
    const auto recorded = input.subspan(begin - first, end - begin);
    std::ranges::fill(input.first(begin - first), 0);
    std::ranges::fill(input.subspan(end - first), 0);
    read(*load, polarization, begin, recorded);

    load->open_step();
    jobs_.add_loading([=, &lanes = lanes_, stop = stop_, held = chunk](Worker& worker) {
      load->check(recorded, polarization, begin);
      std::vector<int> indices;
      std::vector<kernels::Complex*> targets;
      for (const LoadedBlock& each : load->blocks()) {
        indices.push_back(each.block.layout->subbands.bank_index(each.block.subband));
        targets.push_back(&each.samples->samples()[polarization * block_samples + done]);
      }
      const auto lane = lanes.channeliser(bank, stop);
      time_stage(worker.profile(), "channelise", outputs * bank->decimation(),
                 [&] { lane->channeliser->run(input, outputs, indices, targets); });
      load->close_step();
    });
  }
}

void Loader::load(const std::vector<std::int64_t>& ids) {
  const Block first = schedule_.at(ids.front());
  const engine::BlockShape& shape = first.recipe().shape;
  open(first.input);
  const Lanes::PlanPointer plan = plan_for(first.recipe());
  std::vector<LoadedBlock> blocks;
  for (const std::int64_t id : ids) {
    blocks.push_back({schedule_.at(id), plan, buffers_.blocks.borrow(stop_)});
    blocks.back().samples->hold(shape.samples * shape.polarizations);
  }
  const auto load = std::make_shared<Load>(std::move(blocks), jobs_);
  if (first.layout->subbands.cut()) {
    for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
      load_cut(load, polarization);
    }
  } else {
    load_whole(load);
  }
  load->close_step();
}

}  // namespace multibeam::search
