#include "src/spectra/cleaner.h"

#include <algorithm>
#include <cmath>

namespace multibeam::spectra {
namespace {

// A fit is kept a little under the threshold, so that it is not tried again from each band.
constexpr double fit_share = 0.97;
// One under this share of it hides nothing that would pass, so its surroundings are not screened
// again. Noise gives such peaks, and in a tall slab each would cost as much as the first screen.
constexpr double hiding_share = 1.08;

// Channels that are spoken for.
class Claims {
 public:
  [[nodiscard]] bool overlap(Span span) const {
    const auto next = first_by_end_.upper_bound(span.first);
    return next != first_by_end_.end() && next->second < span.end;
  }

  void add(Span span) {
    auto next = first_by_end_.upper_bound(span.first);
    while (next != first_by_end_.end() && next->second < span.end) {
      span = joined(span, {next->second, next->first});
      next = first_by_end_.erase(next);
    }
    first_by_end_.emplace(span.end, span.first);
  }

 private:
  std::map<int, int> first_by_end_;
};

Span footprint_of(const slab::Track& track, int rows) {
  const double half = std::abs(track.slope) * rows / 2.0 + 1.5 * track.width + 2;
  return {static_cast<int>(track.channel - half), static_cast<int>(track.channel + half) + 1};
}

bool is_unchanged(const Peak& now, const Peak& before) {
  return now.seed.track.channel == before.seed.track.channel &&
         now.seed.track.slope == before.seed.track.slope && now.sum < 1.05F * before.sum;
}

}  // namespace

Cleaner::Cleaner(slab::Device& device, Workspace& work, const Wanted& wanted)
    : device_{device}, work_{work}, wanted_{wanted}, threshold_{wanted.threshold.for_removal()} {
  work.screen.start(device, work.pyramid.levels(), wanted.own, threshold_);
}

void Cleaner::screen_all() {
  const slab::Levels& levels = work_.pyramid.levels();
  CellsOfLevels cells;
  for (int level = 0; level <= levels.top; ++level) cells.push_back({{0, levels.at[level].cells}});
  screen(cells);
}

void Cleaner::screen(const CellsOfLevels& cells) {
  const Screened screened = work_.screen.run(device_, work_.pyramid.levels(), cells);
  std::vector<Lead> fresh;
  for (const Peak& peak : screened.peaks) {
    const auto old = leads_.find(peak.bin);
    fresh.push_back(
        {peak, old != leads_.end() && old->second.tried && is_unchanged(peak, old->second.peak)});
  }
  for (const Span bins : screened.bins) {
    leads_.erase(leads_.lower_bound(bins.first), leads_.lower_bound(bins.end));
  }
  for (const Lead& lead : fresh) leads_.emplace(lead.peak.bin, lead);
}

// The strongest first. One that must wait still claims its channels, as what crosses it must too.
// One near the threshold claims none: it is most likely noise, and too weak to make other leads.
std::vector<Cleaner::Lead*> Cleaner::separate_leads() {
  std::vector<Lead*> waiting;
  for (auto& [bin, lead] : leads_) {
    if (!lead.tried) waiting.push_back(&lead);
  }
  std::ranges::stable_sort(waiting, std::greater{},
                           [](const Lead* lead) { return lead->peak.sum; });
  const double weak = 1.25 * threshold_.sigmas_at(0);
  std::vector<Lead*> chosen;
  Claims claims;
  for (Lead* lead : waiting) {
    if (std::ssize(chosen) == work_.fitter.most_seeds()) break;
    const Span footprint = footprint_of(lead->peak.seed.track, wanted_.rows);
    if (!claims.overlap(footprint)) chosen.push_back(lead);
    if (lead->peak.sum > weak) claims.add(footprint);
  }
  return chosen;
}

bool Cleaner::run_round() {
  const std::vector<Lead*> leads = separate_leads();
  if (leads.empty()) return false;
  const auto least_sigmas = static_cast<float>(fit_share * threshold_.sigmas_at(0));
  std::vector<slab::Seed> seeds;
  seeds.reserve(leads.size());
  for (const Lead* lead : leads) {
    seeds.push_back({lead->peak.seed.track, lead->peak.seed.level, least_sigmas});
  }
  std::vector<Fit> fits = work_.fitter.fit(device_, work_.pyramid.levels(), seeds);
  if (!take_out_combs(fits)) take_out_pieces(std::move(fits), leads);
  return true;
}

std::vector<Joins::Line> Cleaner::lines() {
  constexpr double bright_sigmas = 30;  // a weaker line hardly changes the noise
  std::vector<Joins::Line> lines = joins_.lines();
  std::vector<Piece*> bright;
  for (const Joins::Line& line : lines) {
    if (line.first->fitted_sigmas > bright_sigmas && line.first->finest_level == 0)
      bright.push_back(line.first);
  }
  work_.fitter.measure_again(device_, work_.pyramid.levels(), bright);
  return lines;
}

bool Cleaner::take_out_combs(const std::vector<Fit>& fits) {
  constexpr int most_models = 2;  // the second is for a comb that the first found too weak
  std::vector<SeenTrack> tracks;
  tracks.reserve(fits.size());
  for (const Fit& fit : fits) tracks.push_back({fit.piece.track, fit.piece.strength.sigmas});
  std::vector<Lattice> lattices = tracks::find_lattices(tracks, wanted_.rows, wanted_.channel_hz);
  std::erase_if(lattices, [&](const Lattice& lattice) {
    const auto left_it = [&](const Lattice& old) {
      const double middle = lattice.channel_of(lattice.places / 2.0);
      return std::abs(lattice.spacing - old.spacing) < 1 && middle > old.channel_of(0) &&
             middle < old.channel_of(old.places);
    };
    return !CombFitter::suits(lattice, work_.pyramid) ||
           std::ranges::count_if(modelled_, left_it) >= most_models;
  });
  if (lattices.empty()) return false;
  const Lattice& lattice = *std::ranges::max_element(
      lattices, {}, [](const Lattice& each) { return each.members.size(); });

  const CombModel model = work_.comb_fitter.fit(device_, work_.pyramid, lattice, tracks);
  modelled_.push_back(
      {{model.first_channel}, model.spacing, static_cast<int>(model.weights.size())});
  const std::vector<Comb> found = combs_in(model, lattice.first, work_.shape.steepest_slope,
                                           work_.pyramid.noise(), wanted_.own);
  // Teeth that no row would stand for are left to be fitted one by one.
  if (found.empty()) return false;
  const std::vector<Comb> known = combs_;
  for (const Comb& comb : found) {
    const auto is_known = [&](const Comb& old) {
      return comb.signal && old.has_left(comb.signal->track, wanted_.rows);
    };
    if (std::ranges::none_of(known, is_known)) combs_.push_back(comb);
  }
  work_.comb_fitter.flatten(device_, work_.pyramid, model);
  screen(work_.pyramid.refresh(device_, std::array{Change{model.channels()}}));
  return true;
}

void Cleaner::take_out_pieces(std::vector<Fit> fits, const std::vector<Lead*>& leads) {
  for (Lead* lead : leads) lead->tried = true;
  std::vector<Fit> taken;
  std::vector<Change> changes, slight_changes;
  Claims claims;
  for (Fit& fit : fits) {
    const Piece& piece = fit.piece;
    if (claims.overlap(piece.covered)) {
      leads[fit.seed]->tried = false;
      claims.add(piece.covered);
      continue;
    }
    const std::vector<int> continued = joins_.continued_by(piece);
    if (continued.empty() && !threshold_.times(fit_share).reached_by(piece.strength)) continue;
    claims.add(fit.change.channels);
    const bool may_hide =
        !continued.empty() || threshold_.times(hiding_share).reached_by(piece.strength);
    (may_hide ? changes : slight_changes).push_back(fit.change);
    joins_.add(piece, continued);
    taken.push_back(std::move(fit));
  }
  if (taken.empty()) return;
  work_.fitter.take_out(device_, work_.pyramid.levels(), taken);
  if (!slight_changes.empty()) work_.pyramid.refresh(device_, slight_changes);
  if (!changes.empty()) screen(work_.pyramid.refresh(device_, changes));
}

}  // namespace multibeam::spectra
