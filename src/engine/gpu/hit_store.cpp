#include "src/engine/gpu/hit_store.h"

#include <algorithm>
#include <limits>

#include "kernels/hit_order.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;

constexpr std::size_t usual_hits = 1 << 17;
constexpr std::size_t usual_profile_bytes = 64 * usual_hits;

}  // namespace

HitStore::HitStore() : hits_{usual_hits}, profiles_{usual_profile_bytes}, sorter_{usual_hits} {}

std::size_t HitStore::usual_bytes() {
  return usual_hits * sizeof(kernels::Hit) + usual_profile_bytes +
         gpu::HitSorter::memory_bytes(usual_hits);
}

void HitStore::start_blocks(std::size_t samples, std::size_t passes_per_block,
                            cudaStream_t stream) {
  passes_per_block_ = static_cast<std::uint32_t>(passes_per_block);
  constexpr std::size_t fewest_samples = 1 << 16;  // or they would be much of the bus's load
  first_hit_count_ = samples >= fewest_samples ? first_hits_.size() : 0;
  gpu::clear(best_scores_.data(), best_scores_.size(), stream);
}

gpu::HitSink HitStore::start_round(cudaStream_t stream) {
  gpu::clear(counts_.data(), 1, stream);
  return sink();
}

gpu::HitSink HitStore::sink() const {
  return {hits_.data(),   profiles_.data(),    hits_.size(),     profiles_.size(),
          counts_.data(), best_scores_.data(), passes_per_block_};
}

void HitStore::end_round(cudaStream_t stream) const {
  gpu::copy(counts_.data(), 1, last_counts_.data(), stream);
  if (first_hit_count_ > 0) gpu::copy(hits_.data(), first_hit_count_, first_hits_.data(), stream);
}

double HitStore::finish_round(cudaStream_t stream) {
  gpu::check(cudaStreamSynchronize(stream), "searching");
  downloaded_bytes_ +=
      static_cast<std::int64_t>(sizeof(gpu::HitCounts) + first_hit_count_ * sizeof(kernels::Hit));
  const gpu::HitCounts& counts = *last_counts_.data();
  return std::max(
      static_cast<double>(counts.hits) / static_cast<double>(hits_.size()),
      static_cast<double>(counts.profile_bytes) / static_cast<double>(profiles_.size()));
}

void HitStore::grow() {
  const gpu::HitCounts& counts = *last_counts_.data();
  if (counts.profile_bytes > std::numeric_limits<std::uint32_t>::max() ||
      counts.hits > std::numeric_limits<int>::max() / 2) {
    throw gpu::OutOfGpuMemory{"one pass finds too many signals to hold; raise the thresholds"};
  }
  hits_.grow_to(counts.hits + counts.hits / 2);
  sorter_ = gpu::HitSorter{hits_.size()};
  profiles_.grow_to(counts.profile_bytes + counts.profile_bytes / 2);
}

kernels::HitBatch HitStore::fetch(cudaStream_t stream) {
  kernels::HitBatch batch;
  const gpu::HitCounts& counts = *last_counts_.data();
  batch.profiles.resize(counts.profile_bytes);
  if (counts.hits <= first_hit_count_ && counts.profile_bytes == 0) {
    batch.hits.assign(first_hits_.data(), first_hits_.data() + counts.hits);
    std::ranges::sort(batch.hits, kernels::comes_before);
    return batch;
  }
  sorter_.run(sink(), static_cast<int>(counts.hits), kept_count_.data(), stream);
  gpu::check(cudaStreamSynchronize(stream), "sorting its results");
  batch.hits.resize(*kept_count_.data());
  if (!batch.hits.empty()) gpu::copy(sorter_.kept(), batch.hits.size(), batch.hits.data(), stream);
  if (counts.profile_bytes > 0) {
    gpu::copy(profiles_.data(), counts.profile_bytes, batch.profiles.data(), stream);
  }
  gpu::check(cudaStreamSynchronize(stream), "returning its results");
  downloaded_bytes_ += static_cast<std::int64_t>(sizeof(int) + std::span{batch.hits}.size_bytes() +
                                                 counts.profile_bytes);
  return batch;
}

}  // namespace multibeam::engine
