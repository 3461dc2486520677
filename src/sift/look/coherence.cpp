#include "src/sift/look/coherence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/cutout/antennas.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

using cutout::ArrayPower;

bool is_incoherent(const ArrayPower& power) {
  const double antennas = power.working_antennas();
  const std::vector<double>& noises = power.antenna_noises;
  const double deviation = std::sqrt(
      std::inner_product(noises.begin(), noises.end(), noises.begin(), 0.0) / power.spectra);
  // What the antennas hold beyond a source at the beam's centre.
  const double rest = power.incoherent() - power.own_beam / antennas;
  if (power.coherent_ratio() < tracks::beam_edge_share * antennas &&
      rest > tracks::least_incoherent_sigmas * deviation) {
    return true;
  }
  const auto loudest = std::ranges::max_element(power.antennas);
  const double others = (power.incoherent() - *loudest) / std::max(antennas - 1, 1.0);
  return antennas > 1 && *loudest - others > power.incoherent() / 2 &&
         *loudest - others > 2 * tracks::least_incoherent_sigmas *
                                 noises[loudest - power.antennas.begin()] /
                                 std::sqrt(power.spectra);
}

void judge(Signals& signals, std::uint32_t head, const ArrayPower& power) {
  signals.note(head).coherent_ratio = power.coherent_ratio();
  if (is_incoherent(power)) {
    signals.flags(head).insert(io::Flag::incoherent);
  } else if (power.coherent_ratio() >= tracks::beam_edge_share * power.working_antennas()) {
    // The other beams saw it through their sidelobes.
    for (const std::uint32_t root : signals.roots(head))
      signals.flags(root).erase(io::Flag::multibeam);
  }
}

}  // namespace

void judge_coherence(Signals& signals, const RowStore& rows, cutout::InputFiles& files) {
  constexpr std::size_t signals_at_a_time = 1 << 13;  // which bounds the memory
  for (auto next = signals.by_rank().begin(); next != signals.by_rank().end();) {
    std::vector<std::uint32_t> heads;
    std::vector<io::Detection> tracks;
    for (; next != signals.by_rank().end() && heads.size() < signals_at_a_time; ++next) {
      const Trace& row = signals[*next];
      if (!signals.is_head(*next) || row.is_echo() ||
          !signals.pointings().input(row.pointing).overrides.beam_recipe) {
        continue;
      }
      heads.push_back(*next);
      rows.fetch(row.row, tracks.emplace_back());
    }
    auto head = heads.begin();
    for (const auto& power :
         cutout::measure_in_array(tracks, cutout::Beams::own, files, signals.poll())) {
      if (power && power->working_antennas() > 0) judge(signals, *head, *power);
      ++head;
    }
  }
}

}  // namespace multibeam::sift
