#include "src/sift/coherence.h"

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

}  // namespace

void judge_coherence(std::span<Lead> leads, const io::RunRecord& record, cutout::InputFiles& files,
                     const std::function<void()>& poll) {
  constexpr std::size_t most_leads = 1024;  // which bounds the memory
  std::vector<Lead*> chosen;
  std::vector<io::Detection> rows;
  for (Lead& lead : leads) {
    const io::InputRecord& input = record.inputs[lead.row.input];
    if (!input.overrides.beam_recipe || lead.is_absorbed() || lead.head.is_echo()) {
      continue;
    }
    chosen.push_back(&lead);
    rows.push_back(lead.row);
    if (chosen.size() == most_leads) break;
  }
  auto lead = chosen.begin();
  for (const auto& power : cutout::measure_in_array(rows, cutout::Beams::own, files, poll)) {
    io::Candidate& row = (*lead++)->row;
    if (!power || power->working_antennas() == 0) continue;
    row.coherent_ratio = power->coherent_ratio();
    if (is_incoherent(*power)) {
      row.flags.insert(io::Flag::incoherent);
    } else if (row.coherent_ratio >= tracks::beam_edge_share * power->working_antennas()) {
      row.flags.erase(io::Flag::multibeam);  // the other beams saw it through their sidelobes
    }
  }
}

}  // namespace multibeam::sift
