-- A survey's index. docs/survey.md describes the columns.
CREATE TABLE observations (
  number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, target TEXT COLLATE NOCASE, start_time TEXT,
  ra_deg REAL, dec_deg REAL, low_hz REAL, high_hz REAL, time_s REAL, share_lost REAL,
  on_scans INTEGER, off_scans INTEGER, detections INTEGER, candidates INTEGER,
  limit_cn0_hz REAL, fast_limit_cn0_hz REAL, limit_flux_w_m2 REAL, limit_eirp_w REAL,
  fault TEXT, files TEXT);

CREATE TABLE candidates (
  number INTEGER PRIMARY KEY, observation INTEGER NOT NULL, id TEXT NOT NULL, rank INTEGER,
  target TEXT COLLATE NOCASE, file TEXT, kind TEXT, beam INTEGER, mjd REAL, ra_deg REAL, dec_deg REAL,
  frequency_hz REAL, drift_hz_s REAL, bandwidth_hz REAL, drift_step_hz_s REAL, snr REAL,
  barycentric_frequency_hz REAL, barycentric_drift_hz_s REAL, flux_w_m2 REAL, eirp_w REAL,
  on_scans INTEGER, off_scans INTEGER, false_alarms REAL, significance REAL, false_events REAL,
  flags TEXT NOT NULL, reason TEXT,
  is_line INTEGER NOT NULL, stands_out INTEGER NOT NULL,
  seen_elsewhere INTEGER NOT NULL DEFAULT 0, same_as INTEGER);

CREATE TABLE verdicts (
  name TEXT PRIMARY KEY, id TEXT, verdict TEXT, note TEXT, time TEXT,
  target TEXT, mjd REAL, frequency_hz REAL, drift_hz_s REAL, bandwidth_hz REAL, candidate INTEGER);

CREATE VIEW shortlist AS
  SELECT * FROM candidates WHERE stands_out AND NOT seen_elsewhere AND same_as IS NULL;

CREATE INDEX by_observation ON candidates (observation);
CREATE INDEX by_id ON candidates (id);
CREATE INDEX by_frequency ON candidates (frequency_hz);
CREATE INDEX by_barycentric_frequency ON candidates (barycentric_frequency_hz);
CREATE INDEX by_target ON candidates (target);
CREATE INDEX by_position ON candidates (dec_deg, ra_deg);
CREATE INDEX clean_by_frequency ON candidates (frequency_hz) WHERE flags = '';
CREATE INDEX standing_out ON candidates (seen_elsewhere) WHERE stands_out;
CREATE INDEX by_same_as ON candidates (same_as) WHERE same_as IS NOT NULL;
CREATE INDEX by_candidate ON verdicts (candidate);
