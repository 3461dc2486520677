// The body of FitTracks: a team climbs to one seed's best track, and then describes it.
namespace multibeam::kernels::slab::LANES_TARGET {

// Writes each row's sums, and the profile. A lane of the profile is one distance from the track.
LANES_FUNCTION void measure_rows(const Levels& levels, const Climber& fit, TrackFit& result,
                                 RowFit* rows) {
  const Filter<float> filter = filter_of(fit.track.slope, fit.track.width, fit.scale);
  const float step = profile_step * extent_of(fit.track) / fit.scale.cell_channels();
  const auto last = static_cast<int>(step * lane_count) + 1;
  TeamSums<2> team;
  for (int share = first_share(); share < team_size; share += share_step) {
    Lanes profile = 0, cells = 0;
    for (int index = share; index < levels.rows; index += team_size) {
      const RowView view =
          view_of(levels, fit.scale, index, fit.track.channel_in(index, levels.rows));
      RowFit row;
      row.leverage = view.noise.leverage;
      row.noise_mean = view.noise.level;
      row.per_sigma = view.noise.per_sigma;
      for (int tap = -last; tap <= last; ++tap) {
        const float sigmas = view.sigmas_at(tap);
        if (!is_number(sigmas)) continue;
        const float away = std::fabs(static_cast<float>(tap) - view.offset);
        const Lanes nearness = greater(Lanes(1) - magnitude(lane_numbers() - away / step), 0);
        profile += nearness * sigmas;
        cells += nearness;
        if (away >= filter.reach) continue;
        const float weight = weight_at(filter, away);
        row.excess += weight * sigmas;
        row.w += weight;
        row.ww += weight * weight;
        row.www += weight * weight * weight;
      }
      put(row, rows[index]);
    }
    team.add(share, {profile, cells});
  }
  const auto [profile, cells] = team.total();
  if (first_share() != 0) return;
  store(profile / greater(cells, 1e-6F), result.profile.data());
  store(cells, result.profile_cells.data());
}

// Each member of the team takes one run of the parallel tracks.
LANES_FUNCTION void measure_flanks(const Levels& levels, const Climber& fit, TrackFit& result) {
  static_assert(flank_tracks == team_size * lane_count);
  const Scale scale{fit.scale.level, fit.scale.level};
  const Filter<float> filter = filter_of(fit.track.slope, fit.track.width, scale);
  const auto last = static_cast<int>(std::floor(filter.reach + 0.5F));
  for (int share = first_share(); share < team_size; share += share_step) {
    Lanes excess = 0, squares = 0;
    float whole_squares = 0;
    for (int row = 0; row < levels.rows; ++row) {
      const RowView view = view_of(levels, scale, row, fit.track.channel_in(row, levels.rows));
      for (int tap = -last; tap <= last; ++tap) {
        const float weight = weight_at(filter, static_cast<float>(tap) - view.offset);
        const Lanes power = view.power_from(tap + share * lane_count - flank_tracks / 2);
        const Mask live = is_finite(power);
        excess += keep(live, (power - view.noise.level) * (weight * view.noise.per_sigma));
        squares += keep(live, weight * weight);
        if (is_number(view.sigmas_at(tap))) whole_squares += weight * weight;
      }
    }
    store(select(squares > whole_squares / 2, excess / root(squares), missing()),
          result.flanks.data() + share * lane_count);
  }
}

LANES_INLINE void run_job(const FitTracks& kernel, int job) {
  const Levels& levels = kernel.levels;
  const Seed seed = kernel.seeds[job];
  TrackFit& result = kernel.fits[job];
  RowFit* rows = kernel.row_fits + std::ptrdiff_t{job} * levels.rows;
  if (kernel.only_noise) {
    const Climber known{seed.track, scale_for(extent_of(seed.track), seed.level, seed.level), 0, 0,
                        0};
    measure_flanks(levels, known, result);
    measure_rows(levels, known, result, rows);
    return;
  }
  bool too_steep = false;
  const Climber fit = fit_track(kernel, seed, too_steep);
  const bool passes = fit.sigmas >= seed.least_sigmas;
  if (first_share() == 0) {
    put(fit.track, result.track);
    put(passes ? fit.sigmas : 0.0F, result.sigmas);
    put(fit.scale.level, result.level);
    put(fit.scale.pixel_level, result.pixel_level);
    put(too_steep, result.too_steep);
  }
  if (!passes) return;
  measure_flanks(levels, fit, result);
  measure_rows(levels, fit, result, rows);
  if (first_share() != 0) return;

  int brightest = 0;
  for (int row = 1; row < levels.rows; ++row) {
    if (rows[row].excess > rows[brightest].excess) brightest = row;
  }
  const float flux = rows[brightest].excess / at_least(rows[brightest].ww, 1e-6F);
  cut_rows(levels, fit, brightest, -1, flux, rows);
  cut_rows(levels, fit, brightest, 1, flux, rows);
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
