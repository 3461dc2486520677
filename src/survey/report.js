// The report on a survey: its targets, its counts and its shortlist.

const shortlist = data.shortlist.map((row, i) => ({ ...row, rank: i + 1, pictured: i < data.cards.length }));
const listed = Object.values(data.verdicts).reduce((sum, each) => sum + each, 0);
const percent = (share) => share === null ? "" : rounded(100 * share, 2);

function showSummary() {
  const days = new Set([data.first_time, data.last_time].map((time) => time.slice(0, 10)));
  showHeading("multibeam survey", data.title, [[...days].join(" to "), plural(data.observations, "observation")], [
    ["Targets", count(new Set(data.targets.map((row) => `${row.target} ${row.ra_deg?.toFixed(0)}`)).size)],
    ["Detections", count(data.detections)],
    ["Candidates", count(data.total)],
    ["On the shortlist", count(listed)],
  ]);
  showWarnings(data.incomplete > 0 ?
    [`Incomplete: ${plural(data.incomplete, "observation")}. "multibeam list --observations" says what each lacks.`] : []);
}

function showTargets() {
  const column = (name, field, write) => data.targets.some((row) => row[field] !== null) &&
    { name, key: (row) => row[field], text: (row) => row[field] === null ? "" : write(row[field]) };
  showTable(byId("targets"), {
    title: "Targets", file: "targets.csv", prefix: "targets-", names: data.target_names, rows: data.targets,
    none: "Nothing has been added yet.",
    columns: [
      { name: "Target", words: true, style: "name", key: (row) => row.target },
      column("RA (°)", "ra_deg", (angle) => fixed(angle, 3)),
      column("Dec (°)", "dec_deg", (angle) => fixed(angle, 3)),
      { name: "Band (MHz)", key: (row) => row.low_hz, text: (row) => `${fixed(row.low_hz / 1e6, 3)} to ${fixed(row.high_hz / 1e6, 3)}` },
      column("Time (s)", "time_s", (time) => fixed(time, 0)),
      column("Lost (%)", "share_lost", percent),
      column("Masked (%)", "share_masked", percent),
      column("Flagged (%)", "share_flagged", percent),
      column("Shortlist", "shortlist", count),
      column("Distance (pc)", "distance_pc", rounded),
      column("C/N0 limit (Hz)", "limit_cn0_hz", (limit) => rounded(limit, 3)),
      column(`At ±${rounded(data.fastest_drift_hz_s)} Hz/s`, "fast_limit_cn0_hz", (limit) => rounded(limit, 3)),
      column("Flux limit (W/m²)", "limit_flux_w_m2", (limit) => scientific(limit, 2)),
      column("EIRP limit (W)", "limit_eirp_w", (limit) => scientific(limit, 2)),
    ],
  });
}

function histogramFigure(title, { range: [low, high], all, listed: some }, xAxis, width) {
  const yAxis = { label: "Candidates", range: [-0.3, Math.log10(Math.max(...all, 10)) + 0.1], logarithmic: true };
  const plot = new Plot(width, 220, xAxis, yAxis);
  const step = plot.width / all.length;
  for (const [counts, style] of [[all, "bars"], [some, "bars listed"]]) {
    const bars = counts.map((each, i) => each === 0 ? "" :
      `M${plot.x(low + i * (high - low) / all.length).toFixed(1)} ${plot.height}V${plot.y(Math.log10(each)).toFixed(1)}` +
      `h${step.toFixed(2)}V${plot.height}z`);
    plot.area.append(svg("path", { class: style, d: bars.join("") }));
  }
  return figure(title, "", plot.node);
}

function showHistograms() {
  const { frequencies, drifts, snrs } = data;
  byId("histograms").parentNode.hidden = data.total === 0;
  if (data.total === 0) return;
  byId("histograms").append(
    histogramFigure("By frequency", frequencies, axis("Sky frequency", frequencies.range, hertz), 1160),
    html("div", { class: "plots context" },
      histogramFigure("By drift", drifts, axis("Drift", drifts.range, [[1, "Hz/s"]]), 570),
      histogramFigure("By S/N", snrs, { label: "S/N", range: snrs.range, logarithmic: true }, 570)));
}

function showSteps() {
  let left = data.detections;
  const steps = [
    ["Detections in the ON scans", null],
    ["Joined into candidates", data.detections - data.total],
    ...data.flagged.filter(([, taken]) => taken > 0).map(([flag, taken]) => [`Flagged ${flag}`, taken]),
    ["Seen at another target", data.elsewhere],
    [`False alarms of ${data.significant_below} or more`, data.faint],
    ["Returns joined, which leaves the shortlist", data.returns],
    ["Marked as interference", data.verdicts.interference ?? 0],
    ["Marked as a known source", data.verdicts.known_source ?? 0],
  ].map(([step, taken]) => ({ step, taken, left: left -= taken }));
  byId("steps").append(...steps.map((row) => html("tr", {}, html("td", { class: "text" }, row.step),
    html("td", {}, row.taken === null ? "" : count(row.taken)), html("td", {}, count(row.left)))));
  byId("steps-save").onclick = () => download("steps.csv", "text/csv", csvText(["step", "taken", "left"], steps));
}

function showShortlist() {
  showTable(byId("shortlist"), {
    title: "Shortlist", file: "shortlist.csv", names: data.shortlist_names, rows: shortlist,
    unlisted: listed - shortlist.length, none: "No candidate is left.",
    choices: [{ name: "verdict", label: "Verdict", all: "All verdicts", options: Object.keys(data.verdicts),
      keeps: (c, verdict) => (c.verdict ?? "none") === verdict }],
    rowClass: (c) => ["interference", "known_source"].includes(c.verdict) ? "faint" : "",
    columns: [
      rankColumn,
      { name: "ID", words: true, key: (c) => c.id },
      { name: "Target", words: true, style: "name", key: (c) => c.target },
      { name: "MJD", key: (c) => c.mjd, text: (c) => fixed(c.mjd, 3) },
      { name: "Frequency (MHz)", key: (c) => c.frequency_hz, text: (c) => skyNumber(c, { size: 1e6 }) },
      { name: "Drift (Hz/s)", key: (c) => c.drift_hz_s, text: drift },
      { name: "SNR", key: (c) => c.snr, text: (c) => rounded(c.snr, 3) },
      { name: "ON scans", key: (c) => c.on_scans },
      { name: "False events", key: (c) => c.false_events ?? Infinity, text: (c) => rounded(c.false_events, 2) },
      { name: "Verdict", words: true, key: (c) => c.verdict ?? "" },
      { name: "Note", words: true, style: "name", key: (c) => c.note ?? "" },
    ],
  });
  if (data.cards.length === 0) return;
  byId("cards").append(html("div", { class: "bar" }, html("h2", {}, "A closer look")),
    ...data.cards.map((stored, i) => storedCard(stored, i + 1)));
}

function showRun() {
  byId("run").append(
    html("p", {}, `The preset ${data.preset}, with drifts to ±${rounded(data.fastest_drift_hz_s)} Hz/s.`),
    ...data.settings.split("\n").filter(Boolean).map((line) => html("p", {}, html("code", {}, line))),
    html("p", { class: "quiet" }, "A limit is the strength at which half of all steady tones are found, in the least " +
      "sensitive part of the band. Flux and EIRP are for no drift. Lost: what could not be searched. Flagged: the band " +
      `that lies under flagged signals. Frequencies are topocentric unless marked. Made by multibeam ${data.version}.`));
}

showSummary();
showTargets();
showHistograms();
showSteps();
showShortlist();
showRun();
