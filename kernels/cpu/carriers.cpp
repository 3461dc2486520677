#include "kernels/cpu/carriers.h"

#include <algorithm>
#include <bit>

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/carriers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

void add_floats(const float* values, int count, float* sums) {
  for_each_vector(0, count, [&](auto tag, int index) HWY_ATTR {
    hn::StoreU(hn::Add(hn::LoadU(tag, sums + index), hn::LoadU(tag, values + index)), tag,
               sums + index);
  });
}

// Adds up the rows that start at `sources`, and calls take(bin, sum) on each vector. Four sums at
// a time keep the adders busy.
template <class Take>
HWY_INLINE void sum_rows(const float* sums, std::span<const std::size_t> sources, int width,
                         const Take& take) {
  static_assert(carrier_step_bins % (4 * lanes) == 0);
  for (int bin = 0; bin < width; bin += 4 * lanes) {
    Floats a = hn::Zero(wide);
    Floats b = a;
    Floats c = a;
    Floats d = a;
    for (const std::size_t source : sources) {
      const float* row = sums + source + bin;
      a = hn::Add(a, hn::LoadU(wide, row));
      b = hn::Add(b, hn::LoadU(wide, row + lanes));
      c = hn::Add(c, hn::LoadU(wide, row + 2 * lanes));
      d = hn::Add(d, hn::LoadU(wide, row + 3 * lanes));
    }
    take(bin, a);
    take(bin + lanes, b);
    take(bin + 2 * lanes, c);
    take(bin + 3 * lanes, d);
  }
}

void sum_tracks(const CarrierTracks& tracks, int steepest, float* sums, float* highest,
                float* slopes) {
  for (const CarrierTracks::Piece& piece : tracks.pieces) {
    float* out = sums + piece.place;
    sum_rows(sums, std::span{tracks.piece_sources}.subspan(piece.first_source, piece.source_count),
             piece.width, [=](int bin, Floats sum) HWY_ATTR { hn::Store(sum, wide, out + bin); });
  }
  std::fill_n(highest, tracks.tile, 0.0F);
  std::span<const std::size_t> sources = tracks.track_sources;
  for (int index = 0; index <= 2 * steepest; ++index) {
    const Floats label = hn::Set(wide, static_cast<float>(nth_slope(index)));
    sum_rows(sums, sources.first(tracks.pieces_per_track), tracks.tile,
             [=](int bin, Floats sum) HWY_ATTR {
               const Floats so_far = hn::Load(wide, highest + bin);
               hn::Store(hn::Max(sum, so_far), wide, highest + bin);
               hn::Store(hn::IfThenElse(hn::Gt(sum, so_far), label, hn::Load(wide, slopes + bin)),
                         wide, slopes + bin);
             });
    sources = sources.subspan(tracks.pieces_per_track);
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(add_floats);
HWY_EXPORT(sum_tracks);

void CarrierFinder::run(const CarrierRule& rule, const CarrierTracks& tracks,
                        std::span<const PowerArray> polarizations, int first_bin, HitSink& sink,
                        const SeedRule& seeding, Seed* seeds) {
  sums_.reserve(tracks.floats);
  highest_.reserve(tracks.tile);
  slopes_.reserve(tracks.tile);
  const int bins = polarizations.front().bins;
  const float per_noise =
      1 / (rule.noise_power * static_cast<float>(rule.spectra * polarizations.size()));
  for (int start = 0; start < bins; start += tracks.tile) {
    sink.checkpoint();
    load_tile(tracks, polarizations, start);
    HWY_DYNAMIC_DISPATCH(sum_tracks)
    (tracks, rule.steepest_slope_bins, sums_.data(), highest_.data(), slopes_.data());
    const float matters = std::min(rule.threshold, sink.score_to_beat(Detector::carrier));
    for (int bin = std::max(start, first_bin); bin < std::min(start + tracks.tile, bins); ++bin) {
      const float power = highest_[bin - start] * per_noise;
      if (seeds != nullptr && power > seeding.threshold) {
        Seed& best = seeds[bin >> seeding.stripe_bits];
        best = std::max(best, seed_of(std::bit_cast<std::uint32_t>(power),
                                      bin & ((1 << seeding.stripe_bits) - 1),
                                      static_cast<int>(slopes_[bin - start])));
      }
      if (!(power > matters)) continue;
      sink.add({.detector = Detector::carrier,
                .reported = power > rule.threshold,
                .bin = static_cast<std::uint32_t>(bin),
                .power = power,
                .score = power,
                .carrier = {static_cast<std::int32_t>(slopes_[bin - start])}});
    }
  }
}

// Copies the bins that the tile's tracks can reach, wrapping round the spectrum's ends.
void CarrierFinder::load_tile(const CarrierTracks& tracks,
                              std::span<const PowerArray> polarizations, int bin) {
  const PowerArray& first = polarizations.front();
  const int width = tracks.tile + 2 * tracks.halo;
  for (int done = 0; done < width;) {
    const int source = (bin - tracks.halo + done) & (first.bins - 1);
    const int count = std::min(width - done, first.bins - source);
    for (int spectrum = 0; spectrum < first.spectra; ++spectrum) {
      float* row = &sums_[spectrum * tracks.row_pitch + done];
      std::copy_n(first.row(spectrum) + source, count, row);
      for (const PowerArray& other : polarizations.subspan(1)) {
        HWY_DYNAMIC_DISPATCH(add_floats)(other.row(spectrum) + source, count, row);
      }
    }
    done += count;
  }
}

}  // namespace multibeam::kernels::cpu
#endif
