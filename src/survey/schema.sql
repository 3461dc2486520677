-- A survey's index. docs/survey-store.md describes the columns.
CREATE TABLE observations (
  number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, target TEXT COLLATE NOCASE, start_time TEXT,
  ra_deg REAL, dec_deg REAL, low_hz REAL, high_hz REAL, time_s REAL, share_lost REAL,
  on_scans INTEGER, off_scans INTEGER, detections INTEGER, fault TEXT, files TEXT,
  candidates INTEGER, share_flagged REAL);

CREATE TABLE limits (
  observation INTEGER NOT NULL, target TEXT COLLATE NOCASE, ra_deg REAL, dec_deg REAL,
  sefd_jy REAL, distance_pc REAL,
  limit_cn0_hz REAL, fast_limit_cn0_hz REAL, limit_flux_w_m2 REAL, limit_eirp_w REAL);

CREATE TABLE signals (
  number INTEGER PRIMARY KEY, observation INTEGER NOT NULL, id TEXT NOT NULL, rank INTEGER,
  target TEXT COLLATE NOCASE, file TEXT, kind TEXT, beam INTEGER, mjd REAL, ra_deg REAL, dec_deg REAL,
  frequency_hz REAL, drift_hz_s REAL, bandwidth_hz REAL, snr REAL, lines INTEGER, spacing_hz REAL,
  barycentric_frequency_hz REAL, barycentric_drift_hz_s REAL, flux_w_m2 REAL, eirp_w REAL,
  on_scans INTEGER, off_scans INTEGER, false_alarms REAL, significance REAL, false_events REAL,
  flags TEXT NOT NULL, reason TEXT,
  first_hz REAL, last_hz REAL, drift_step_hz_s REAL,
  frequency_error_hz REAL, drift_error_hz_s REAL,
  is_line INTEGER NOT NULL, stands_out INTEGER NOT NULL,
  seen_elsewhere INTEGER NOT NULL DEFAULT 0, same_as INTEGER);

CREATE TABLE verdicts (
  name TEXT PRIMARY KEY, id TEXT, verdict TEXT, note TEXT, time TEXT,
  target TEXT, mjd REAL, frequency_hz REAL, drift_hz_s REAL, bandwidth_hz REAL, candidate INTEGER);

CREATE VIEW candidates AS SELECT * FROM signals WHERE on_scans > 0;
CREATE VIEW shortlist AS
  SELECT * FROM signals WHERE stands_out AND seen_elsewhere = 0 AND same_as IS NULL;

CREATE INDEX limits_by_observation ON limits (observation);
CREATE INDEX by_observation ON signals (observation);
CREATE INDEX by_id ON signals (id);
CREATE INDEX by_frequency ON signals (frequency_hz);
CREATE INDEX by_barycentric_frequency ON signals (barycentric_frequency_hz);
CREATE INDEX by_target ON signals (target);
CREATE INDEX by_position ON signals (dec_deg, ra_deg);
CREATE INDEX clean_by_frequency ON signals (frequency_hz) WHERE flags = '';
CREATE INDEX standing_out ON signals (seen_elsewhere) WHERE stands_out;
CREATE INDEX by_same_as ON signals (same_as) WHERE same_as IS NOT NULL;
CREATE INDEX by_candidate ON verdicts (candidate);
