#include "kernels/cuda/fused_steps.cuh"

namespace multibeam::kernels::gpu {
namespace {

// From the first length that a card with 64 KiB of shared memory cannot hold whole.
constexpr int shortest_row = 8192 / split_rows;
constexpr int longest_row = 131072 / split_rows;
constexpr int column_threads = 128;

// A thread owns one column of a spectrum's 32 rows. It needs no shared memory, and a warp reads
// and writes runs of 256 bytes.
template <class Value, class Samples>
__global__ void __launch_bounds__(column_threads, resident_threads / column_threads)
    columns_kernel(Batch batch, Samples samples, Value* __restrict__ rows) {
  const unsigned row_length = batch.fft_length / split_rows;
  const unsigned in_series = blockIdx.y * column_threads + threadIdx.x;
  const unsigned column = in_series & (row_length - 1);
  const unsigned first = (in_series - column) * split_rows + column;
  rows += blockIdx.x * batch.samples() + first;

  Value values[split_rows];
  load_chirped(values, batch, samples, first, row_length);
  register_fft<split_rows, false>(values);
#pragma unroll
  for (int row = 0; row < split_rows; ++row) rows[row * row_length] = values[row];
}

template <int length, class Value>
__device__ __forceinline__ void load_row(Value (&values)[BlockFft<length>::held],
                                         const Value* row) {
  using Fft = BlockFft<length>;
#pragma unroll
  for (int i = 0; i < Fft::held; ++i) values[i] = load_once(row + Fft::member() + i * Fft::team);
}

// Row r of a spectrum holds bins r, r + 32 …, which is a transform shifted by r / 32 of its bins.
__device__ inline float shift_of_row(unsigned row) {
  return static_cast<float>(row % split_rows) / split_rows;
}

// The rows that were written last are still in the cache, so they go first.
__device__ inline unsigned block_from_end() { return gridDim.y - 1 - blockIdx.y; }

// A team of threads owns one row.
template <int length>
__global__ void __launch_bounds__(BlockFft<length>::threads,
                                  resident_threads / BlockFft<length>::threads)
    rows_kernel(Batch batch, const float2* rows, SpectraOut out) {
  using Fft = BlockFft<length>;
  const unsigned row = block_from_end() * Fft::transforms + threadIdx.x / Fft::team;
  float2 values[Fft::held];
  load_row<length>(values, rows + blockIdx.x * batch.samples() + row * length);
  Fft::template run<true>(values, dynamic_shared<float2>(), shift_of_row(row));
  float power[Fft::held];
  to_power(values, power);
  store_results<length, split_rows>(power, batch, row, out);
}

// The same, but the bins take the row's place.
template <int length>
__global__ void __launch_bounds__(BlockFft<length>::threads,
                                  resident_threads / BlockFft<length>::threads)
    base_rows_kernel(Batch batch, Twin* rows) {
  using Fft = BlockFft<length>;
  const unsigned row = block_from_end() * Fft::transforms + threadIdx.x / Fft::team;
  rows += blockIdx.x * batch.samples() + row * length;
  Twin values[Fft::held];
  load_row<length>(values, rows);
  Fft::template run<true>(values, dynamic_shared<Twin>(), shift_of_row(row));
#pragma unroll
  for (int i = 0; i < Fft::held; ++i) rows[Fft::member() + i * Fft::team] = values[i];
}

// The DCT is a transform of the power followed by its mirror image. Row r of that sequence is the
// power of row r, then that of row 31 - r backwards, and the even rows are enough. So a block owns
// such a pair: it finishes both, transforms their power as complex numbers two at a time, and puts
// the result in place of the even row. finish_fused_lags() combines the 16 results.
constexpr int lag_row = fused_lags_length / split_rows;
using LagFft = BlockFft<lag_row>;
static_assert(LagFft::transforms == 1);

__device__ inline void centre(float (&)[LagFft::held], const Batch&, unsigned, const SpectraOut&) {}

// The mean would swamp half precision, and only lag 0 holds it.
__device__ inline void centre(__half2 (&power)[LagFft::held], const Batch& batch, unsigned row,
                              const RoughOut& out) {
  const float level = level_of(batch, row / split_rows, out);
  const __half2 gain = __float2half2_rn(level > 0 ? rough_lag_gain / level : 0);
  const __half2 mean = __float2half2_rn(level > 0 ? rough_lag_gain : 0);
#pragma unroll
  for (__half2& value : power) value = fused(value, gain, -mean);
}

template <class Value, class Out>
__global__ void __launch_bounds__(LagFft::threads, resident_threads / LagFft::threads)
    rows_for_lags_kernel(Batch batch, Value* rows, Out out) {
  auto* mirrored = dynamic_shared<PartOf<Value>>();  // its second half lies in `exchange`
  Value* exchange = dynamic_shared<Value>() + lag_row / 2;
  const unsigned even_row = 2 * block_from_end();
  rows += blockIdx.x * batch.samples();

  Value values[LagFft::held];
  load_row<lag_row>(values, rows + even_row * lag_row);
  // One copy of the FFT's code serves all three, which keeps it in the instruction cache.
#pragma unroll 1
  for (int turn = 0;; ++turn) {
    const unsigned row = turn == 0 ? even_row : even_row ^ (split_rows - 1);
    LagFft::run<true>(values, exchange, turn == 2 ? 0 : shift_of_row(row));
    if (turn == 2) break;
    PartOf<Value> power[LagFft::held];
    to_power(values, power);
    if (turn == 0) load_row<lag_row>(values, rows + (even_row ^ (split_rows - 1)) * lag_row);
    store_results<lag_row, split_rows>(power, batch, row, out);
    centre(power, batch, row, out);
    __syncthreads();
    if (turn == 0) {
#pragma unroll
      for (int i = 0; i < LagFft::held; ++i) (mirrored + threadIdx.x)[i * LagFft::team] = power[i];
    } else {
      auto* last = mirrored + 2 * lag_row - 1 - threadIdx.x;
#pragma unroll
      for (int i = 0; i < LagFft::held; ++i) last[-i * LagFft::team] = power[i];
      __syncthreads();
      const Value* pairs = dynamic_shared<Value>() + threadIdx.x;
#pragma unroll
      for (int i = 0; i < LagFft::held; ++i) values[i] = pairs[i * LagFft::team];
      __syncthreads();
    }
  }
  Value* own = rows + even_row * lag_row + threadIdx.x;
#pragma unroll
  for (int i = 0; i < LagFft::held; ++i) own[i * LagFft::team] = values[i];
}

template <class Value, class Samples>
void launch_columns(const Batch& batch, int series, Samples samples, Value* rows,
                    cudaStream_t stream) {
  const dim3 blocks(series, batch.samples() / split_rows / column_threads);
  launch(columns_kernel<Value, Samples>, {blocks, column_threads}, stream, batch, samples, rows);
}

template <class Fft>
Grid grid_of_rows(const Batch& batch, int series) {
  return {dim3(series, batch.spectra * split_rows / Fft::transforms), Fft::threads,
          Fft::shared_bytes};
}

template <class Value, class Out>
void launch_rows_for_lags(const Batch& batch, int series, Value* rows, const Out& out,
                          cudaStream_t stream) {
  const dim3 blocks(series, batch.spectra * split_rows / 2);
  launch(rows_for_lags_kernel<Value, Out>,
         {blocks, LagFft::threads, LagFft::shared_bytes + lag_row * sizeof(float)}, stream, batch,
         rows, out);
}

}  // namespace

bool fits_split(int fft_length) {
  return fft_length >= shortest_row * split_rows && fft_length <= longest_row * split_rows;
}

void transform_columns(const Batch& batch, const float2* samples, float2* rows,
                       cudaStream_t stream) {
  launch_columns(batch, batch.series(), samples, rows, stream);
}

void transform_rows(const Batch& batch, const float2* rows, const SpectraOut& out,
                    cudaStream_t stream) {
  with_length<shortest_row, longest_row>(batch.fft_length / split_rows, [&](auto fft) {
    using Fft = decltype(fft);
    launch(rows_kernel<Fft::team * Fft::held>, grid_of_rows<Fft>(batch, batch.series()), stream,
           batch, rows, out);
  });
}

void transform_rows_for_lags(const Batch& batch, float2* rows, const SpectraOut& out,
                             cudaStream_t stream) {
  launch_rows_for_lags(batch, batch.series(), rows, out, stream);
}

void transform_bases(const Batch& batch, const HalfPair* samples, int passes_per_base, float2* rows,
                     cudaStream_t stream) {
  auto* twins = reinterpret_cast<Twin*>(rows);
  const int series = blocks_for(batch.pass_count, passes_per_base) * batch.polarizations;
  launch_columns(batch, series, Bases{samples, passes_per_base}, twins, stream);
  with_length<shortest_row, longest_row>(batch.fft_length / split_rows, [&](auto fft) {
    using Fft = decltype(fft);
    launch(base_rows_kernel<Fft::team * Fft::held>, grid_of_rows<Fft>(batch, series), stream, batch,
           twins);
  });
}

void screen_spikes_for_lags(const Batch& batch, const HalfPair* samples, float2* rows,
                            const RoughOut& out, cudaStream_t stream) {
  auto* twins = reinterpret_cast<Twin*>(rows);
  launch_columns(batch, twin_series(batch), TwoPasses{samples}, twins, stream);
  launch_rows_for_lags(batch, twin_series(batch), twins, out, stream);
}

}  // namespace multibeam::kernels::gpu
