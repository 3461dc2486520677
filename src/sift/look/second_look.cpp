#include "src/sift/look/second_look.h"

#include <algorithm>
#include <cmath>

#include "src/cutout/track_patches.h"
#include "src/sift/course.h"
#include "src/sift/look/patch_fit.h"
#include "src/statistics/gamma.h"
#include "src/tracks/leakage.h"

namespace multibeam::sift {
namespace {

constexpr double most_spectra = 1 << 14;  // of one look
constexpr double noise_bins = 48;         // on each side of the track
constexpr double spectra_around_a_burst = 65;

enum class Place : std::uint8_t { own, around, on_path, near_path, beam };

struct Look {
  std::uint32_t head = 0;
  Place place = Place::own;
  std::uint32_t pointing = 0;
  tracks::Sighting expected;
  double bin_hz = 0;  // if not that of its row
  // What it shows.
  std::optional<Presence> line;
  std::optional<Parabola> fit;
  io::Flags flags;
};

class Plan {
 public:
  Plan(Signals& signals, const Coverage& coverage)
      : signals_{signals}, pointings_{signals.pointings()}, coverage_{coverage} {}

  void add_signal(std::uint32_t head) {
    const Trace& row = signals_[head];
    if (!(row.is_spike() || row.is_carrier()) || !signals_.flags(head).empty()) return;
    const Rows roots = signals_.roots(head);
    if (!signals_.flags(roots).empty() || signals_.is_unchecked(head) ||
        significance_of(signals_, roots) <= 0)
      return;
    const Rows shown = signals_.scans_showing(roots);
    if (!coverage_.labellings_of(row, shown).may_pass()) return;
    if (!row.is_steady()) {
      const double bin_hz = searched_bin_hz(row);
      add({head, Place::around, row.pointing, row.sighting(), bin_hz},
          std::max<double>(row.duration_s, spectra_around_a_burst / bin_hz));
    }
    const Course course{signals_, roots};
    if (!course.path) return;
    if (!pointings_.is_off(row.pointing))
      add({head, Place::own, row.pointing, row.sighting()}, row.duration_s);
    add_beams(head);
    const tracks::Path path = course.on_path.size() > 1
                                  ? *course.path
                                  : tracks::Path{row.sighting(), tracks::sky_curvature_hz_s2};
    const tracks::Path wandering{row.sighting(), tracks::steepest_curvature_hz_s2 / 2};
    const bool may_wander = course.line_ups_hz.size() + 1 < fewest_scans_of_a_straight_line;
    for (const std::uint32_t scan : coverage_.scans_covering(row)) {
      if (std::ranges::binary_search(shown, scan)) continue;
      const bool is_next = scan + 1 == signals_.scan(head) || scan == signals_.scan(head) + 1;
      for (const int input : pointings_.scans()[scan].inputs) {
        add_scan(head, Place::on_path, path, input);
        if (is_next && may_wander) add_scan(head, Place::near_path, wandering, input);
      }
    }
  }

  std::vector<Look> looks;  // by signal
  std::vector<cutout::PatchRequest> requests;

 private:
  // A strong burst's row gives all the width that it covers, but it is one spectrum long.
  static double searched_bin_hz(const Trace& row) {
    return row.is_spike() ? std::min(row.bin_hz, 1 / row.duration_s) : row.bin_hz;
  }

  void add(const Look& look, double duration_s) {
    const double bin_hz = look.bin_hz > 0 ? look.bin_hz : signals_[look.head].bin_hz;
    const io::InputRecord& input = pointings_.input(look.pointing);
    const double time_s = look.expected.time_s - pointings_.start_s(look.pointing);
    const double spectrum_s = input.filterbank ? input.filterbank->row_s : 1 / bin_hz;
    const double half_s = std::min(duration_s, most_spectra * spectrum_s) / 2;
    const cutout::PatchRequest request{
        static_cast<int>(pointings_.input_index(look.pointing)),
        pointings_.beam(look.pointing),
        {
            .track = {time_s, look.expected.frequency_hz, look.expected.drift_hz_s},
            .time_s = {std::max(time_s - half_s, 0.0),
                       std::min(time_s + half_s, io::time_span_s(input.info))},
            .bin_hz = bin_hz,
            .half_width_hz = noise_bins * bin_hz + 3 * look.expected.frequency_error_hz,
        }};
    if (!cutout::channel_for(request, input.info)) return;
    looks.push_back(look);
    requests.push_back(request);
  }

  // An array's beams are judged by its antennas instead.
  void add_beams(std::uint32_t head) {
    const Trace& row = signals_[head];
    const std::vector<std::uint32_t>& lit = signals_.findings(head).beams;
    for (const int input : pointings_.scans()[signals_.scan(head)].inputs) {
      const io::RecordingInfo& info = pointings_.record().inputs[input].info;
      for (int beam = 0; info.antennas == 0 && beam < std::ssize(info.beams); ++beam) {
        const std::uint32_t pointing = pointings_.add(input, beam);
        if (pointing == row.pointing || std::ranges::count(lit, pointing) > 0 ||
            pointings_.input_index(pointing) != std::size_t(input)) {
          continue;
        }
        add({head, Place::beam, pointing, row.sighting()}, row.duration_s);
      }
    }
  }

  // At the end of the scan that is nearest to the signal.
  void add_scan(std::uint32_t head, Place place, const tracks::Path& path, int input) {
    const io::RecordingInfo& info = pointings_.record().inputs[input].info;
    const Trace& row = signals_[head];
    const int beam = pointings_.beam(row.pointing);
    const std::uint32_t pointing = pointings_.add(input, beam < std::ssize(info.beams) ? beam : 0);
    if (info.segments.empty() || pointings_.input_index(pointing) != std::size_t(input)) return;
    const double start_s = pointings_.start_s(pointing);
    const double span_s = io::time_span_s(info);
    const double half_s = std::min<double>(row.duration_s, span_s) / 2;
    const tracks::Sighting expected =
        path.at(start_s + std::clamp(row.time_s - start_s, half_s, span_s - half_s));
    // Vaguer than this, a look would have too many trials to show anything that the search missed.
    if (expected.frequency_error_hz > tracks::swing_bins * row.bin_hz) return;
    add({head, place, pointing, expected}, row.duration_s);
  }

  Signals& signals_;
  Pointings& pointings_;
  const Coverage& coverage_;
};

// A row's track is only as fine as the search's trials, and a tone that lies beside it loses power.
cutout::SpectrogramRequest centered(const cutout::Patch& patch, cutout::SpectrogramRequest sky) {
  const cutout::Spectrogram first = fine_spectrogram(patch, sky);
  if (const std::optional<Parabola> fit = fit_parabola(first)) {
    sky.track.frequency_hz +=
        fit->offset_hz + fit->drift_hz_s * (sky.track.time_s - first.time_s.middle());
    sky.track.drift_hz_s += fit->drift_hz_s;
  }
  return sky;
}

// Power that another line explains is no evidence.
void blank_other_lines(const Signals& signals, const Look& look, cutout::Spectrogram& patch) {
  const tracks::Sighting& track = look.expected;
  const double start_s = signals.pointings().start_s(look.pointing);
  const tracks::Corridor all{
      start_s + patch.time_s.low, start_s + patch.time_s.high, track.time_s, track.frequency_hz,
      track.drift_hz_s,           patch.frequency_hz.high};
  signals.search(look.head, all, [&](std::uint32_t position) {
    const Trace& other = signals[position];
    if (other.pointing != look.pointing || !other.is_line() || !signals.is_root(position) ||
        signals.head(position) == look.head) {
      return;
    }
    const double reach_hz = tracks::reach_hz(other) + signals[look.head].bin_hz / 2;
    for (int row = 0; row < patch.rows; ++row) {
      const double time_s = start_s + patch.row_time_s(row);
      if (time_s < other.start_s() || time_s > other.end_s()) continue;
      const double offset_hz = other.frequency_at(time_s) - track.frequency_hz -
                               track.drift_hz_s * (time_s - track.time_s);
      const auto cell_at = [&](double hz) {
        const double column = std::round((hz - patch.frequency_hz.low) / patch.column_hz());
        return patch.power.begin() + row * patch.columns +
               static_cast<int>(std::clamp<double>(column, 0, patch.columns));
      };
      std::fill(cell_at(offset_hz - reach_hz), cell_at(offset_hz + reach_hz), cutout::no_data);
    }
  });
}

void take_look(const Signals& signals, const cutout::Patch& patch,
               const cutout::SpectrogramRequest& sky, Look& look) {
  const Trace& row = signals[look.head];
  if (look.place == Place::own) {
    look.fit = fit_parabola(
        fine_spectrogram(patch, patch.filterbank != nullptr ? sky : centered(patch, sky)));
    return;
  }
  cutout::Spectrogram power = fine_spectrogram(patch, sky);
  if (look.place == Place::around) {
    const double start_s = row.start_s() - signals.pointings().start_s(look.pointing);
    if (is_part_of_a_wide_event(power, {start_s, start_s + row.duration_s},
                                row.is_spike() ? row.excess : 0)) {
      look.flags.insert(io::Flag::broadband);
    } else if (row.is_carrier() && !row.is_lasting() && is_only_crossed(power)) {
      look.flags.insert(io::Flag::crossing);
    }
    return;
  }
  blank_other_lines(signals, look, power);
  look.line = seek_line(power, look.expected.frequency_error_hz, look.expected.drift_error_hz_s);
  // The search would have given so strong a line a row, unless it was part of something else.
  if (look.line && look.line->excess > tracks::most_fading * row.excess)
    look.line = Presence{.adds = look.line->adds};
}

bool is_seen(const Look& look) {
  return look.line && look.line->log_chance < std::log(tracks::chance_of_false_look);
}

bool is_more_than_a_sidelobe(const Look& look, const Trace& row) {
  return look.line && look.line->excess >= tracks::strongest_sidelobe * row.excess;
}

void conclude_from_beams(Signals& signals, std::span<const Look> looks) {
  const std::uint32_t head = looks.front().head;
  const Trace& row = signals[head];
  std::vector<std::uint32_t> lit = signals.findings(head).beams;
  const std::size_t known = lit.size();
  for (const Look& look : looks) {
    if (look.place == Place::beam && is_seen(look) && is_more_than_a_sidelobe(look, row))
      lit.push_back(look.pointing);
  }
  if (lit.size() == known) return;
  signals.note(head).beams = lit;
  lit.push_back(row.pointing);
  if (signals.pointings().rule_out_sky(lit, row.duration_s))
    signals.flags(head).insert(io::Flag::multibeam);
}

bool would_rule_out(const Signals& signals, const Look& look) {
  const Pointings& pointings = signals.pointings();
  const std::uint32_t own = signals[look.head].pointing;
  return pointings.has_off_scans() ? pointings.is_off(look.pointing) != pointings.is_off(own)
                                   : !pointings.same_target(look.pointing, own);
}

// The scans that would rule it out are taken together: the best track in each by Fisher's method,
// and the expected track in all of them as one sum.
void seek_elsewhere(Signals& signals, std::span<const Look> looks, Place place, double chance) {
  const std::uint32_t head = looks.front().head;
  double scans = 0, evidence = 0, adds = 0, excess = 0;
  std::vector<const Look*> lit;
  for (const Look& look : looks) {
    if (look.place != place || !look.line || !would_rule_out(signals, look)) continue;
    ++scans;
    adds += look.line->adds;
    if (!is_more_than_a_sidelobe(look, signals[head])) continue;
    evidence -= look.line->log_chance;
    excess += look.line->middle_sigmas * std::sqrt(look.line->adds);
    lit.push_back(&look);
  }
  if (!(evidence > 0)) return;
  const double log_chance =
      std::min(statistics::log_chance_of_sum(scans, evidence),
               statistics::log_chance_of_sum(adds, adds + std::max(excess, 0.0)));
  if (log_chance >= std::log(chance / 2)) return;
  // Those that gave a fair part of the evidence.
  for (const Look* look : lit) {
    if (is_seen(*look) || -look->line.value().log_chance >= evidence / (2 * scans))
      signals.note(head).seen_in.push_back(look->pointing);
  }
}

void conclude_from_scans(Signals& signals, std::span<const Look> looks) {
  const std::uint32_t head = looks.front().head;
  for (const Look& look : looks) {
    if (look.place != Place::on_path || would_rule_out(signals, look) || !is_seen(look)) continue;
    signals.note(head).seen_in.push_back(look.pointing);
    ++signals.note(head).seen_on_path;
  }
  seek_elsewhere(signals, looks, Place::on_path, tracks::chance_of_false_look);
  // A line in a scan or two is as likely to be interference that wanders.
  const bool goes_straight =
      signals.scans_showing(signals.roots(head)).size() >= fewest_scans_of_a_straight_line;
  seek_elsewhere(signals, looks, Place::near_path,
                 goes_straight ? tracks::chance_of_false_look : tracks::chance_of_false_link);
}

void conclude(Signals& signals, std::span<const Look> looks) {
  const std::uint32_t head = looks.front().head;
  const Trace& row = signals[head];
  for (const Look& look : looks) {
    signals.flags(head).insert(look.flags);
    // The follow-up has measured a fainter tone than the fit can.
    if (!look.fit || row.stray_hz > 0 || row.coherent_gain > 1) continue;
    signals.note(head).curvature_hz_s2 = look.fit->curvature_hz_s2;
    // The search has measured all the power of these, and their sidelobes would raise the noise.
    if (!row.removed) signals.note(head).cn0_hz = look.fit->excess * row.bin_hz;
  }
  conclude_from_beams(signals, looks);
  conclude_from_scans(signals, looks);
}

}  // namespace

void look_again(Signals& signals, const Coverage& coverage, cutout::InputFiles& files) {
  constexpr std::size_t looks_at_a_time = 1 << 18;  // which bounds the memory
  for (auto next = signals.by_rank().begin(); next != signals.by_rank().end();) {
    Plan plan{signals, coverage};
    for (; next != signals.by_rank().end() && plan.looks.size() < looks_at_a_time; ++next) {
      if (signals.is_head(*next)) plan.add_signal(*next);
    }
    cutout::cut_patches(plan.requests, files, signals.poll(),
                        [&](std::size_t index, const cutout::Patch& patch) {
                          take_look(signals, patch, plan.requests[index].sky, plan.looks[index]);
                        });
    for (auto first = plan.looks.begin(), end = first; first != plan.looks.end(); first = end) {
      end = std::find_if(first, plan.looks.end(),
                         [&](const Look& look) { return look.head != first->head; });
      conclude(signals, {first, end});
    }
  }
}

}  // namespace multibeam::sift
