// One candidate's card, and how its numbers are written.

const flagMeanings = {
  clean: "No test for interference caught it",
  multibeam: "Seen at once in beams that do not overlap on the sky",
  off_source: "Also in an OFF scan, or at another pointing",
  zero_drift: "Does not drift",
  dc: "At the receiver's 0 Hz",
  iq_image: "The mirror image of a stronger line",
  masked: "In a masked range of frequencies",
  broadband: "Part of an event across the band",
  alias: "A stronger line, seen through the next coarse channel's filter",
  family: "A product of the same clock as flagged interference",
  incoherent: "Its beam gains too little over the antennas, or one antenna holds most of it",
  crossing: "Owes its power to a line that it only crosses",
  crowded: "The interference around it gives as good candidates anyway",
};

function tags(candidate) {
  return candidate.tags.map((name) =>
    html("span", { class: "tag", style: `color: var(--${name})`, title: flagMeanings[name] }, name));
}

function rounded(value, digits = 4) {
  return value === null ? "" : minus(Number(value.toPrecision(digits)).toString());
}

function fixed(value, decimals) {
  return value === null ? "" : minus(value.toFixed(decimals));
}

function scientific(value, decimals) {
  return value === 0 ? "0" : value.toExponential(decimals).replaceAll("-", "−").replace("+", "");
}

function withUnit(value, units, digits = 4) {
  const [size, unit] = units.find(([each]) => Math.abs(value) >= each) ?? units.at(-1);
  return `${rounded(value / size, digits)} ${unit}`;
}

// From the significance, since the number itself underflows for a strong signal.
function falseAlarms({ false_alarms: count, significance }) {
  if (count === null) return "unknown";
  if (significance > 99) return "< 1e−99";
  return count >= 0.001 ? rounded(count, 2) : minus(count.toExponential(0));
}

function skyUnit({ frequency_hz: frequency }) {
  const [size, name] = hertz.find(([each]) => Math.abs(frequency) >= each) ?? hertz[2];
  return size < 1 ? { size: 1, name: "Hz" } : { size, name };
}

// To a tenth of a hertz, or finer where the bins are.
function skyNumber(c, { size }) {
  return fixed(c.frequency_hz / size, Math.round(Math.log10(size)) + (c.bandwidth_hz < 0.05 ? 3 : 1));
}

function skyFrequency(c) {
  return `${skyNumber(c, skyUnit(c))} ${skyUnit(c).name}`;
}

function drift({ drift_hz_s: rate }) {
  return rate !== 0 && Math.abs(rate) < 0.001 ? minus(rate.toExponential(1)) : fixed(rate, 4);
}

function beamName(data, { input, beam }) {
  return data.inputs[input]?.beams[beam]?.replace(/^beam (?=\d+$)/, "") || String(beam);
}

function facts(entries) {
  return entries.filter(([, value]) => value).map(([name, value]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

function candidateFacts(data, c) {
  return facts([
    ["False alarms", falseAlarms(c)],
    ["False events", c.false_events !== null && rounded(c.false_events, 2)],
    ["Detected power", `${rounded(c.power)} × noise`],
    ["SNR", c.snr && rounded(c.snr, 3)],
    ["Peak over baseline", c.kind === "gaussian" && rounded(c.power / c.mean_power, 3)],
    ["Drift", `${drift(c)} Hz/s`],
    ["Curvature", c.curvature_hz_s2 !== null && `${scientific(c.curvature_hz_s2, 1)} Hz/s²`],
    ["Barycentric", c.barycentric_frequency_hz !== null &&
      `${skyFrequency({ ...c, frequency_hz: c.barycentric_frequency_hz })}, ${drift({ drift_hz_s: c.barycentric_drift_hz_s })} Hz/s`],
    ["Flux", c.flux_w_m2 && `${scientific(c.flux_w_m2, 2)} W/m²`],
    ["EIRP", c.eirp_w && `${scientific(c.eirp_w, 2)} W`],
    ["ON scans", data.inputs.length > 1 && String(c.on_scans)],
    ["OFF scans", c.off_scans !== null && String(c.off_scans)],
    ["Width", c.width_hz && withUnit(c.width_hz, hertz, 3)],
    ["Lines", c.lines > 1 && `${c.lines}${c.spacing_hz ? `, ${withUnit(c.spacing_hz, hertz)} apart` : ""}`],
    ["Coherent ratio", c.coherent_ratio !== null && rounded(c.coherent_ratio, 3)],
    ["Steadiness", Number.isFinite(c.steadiness) && fixed(c.steadiness, 2)],
    ["Period", c.period_s && withUnit(c.period_s, seconds, 6)],
    ["Delay", c.delay_s && withUnit(c.delay_s, seconds, 6)],
    ["Time", `${fixed(c.time_s, 2)} s`],
    ["Duration", c.duration_s && withUnit(c.duration_s, seconds, 3)],
    ["Bandwidth", c.bandwidth_hz && withUnit(c.bandwidth_hz, hertz, 3)],
    ["Beam", beamName(data, c) + (c.beams > 1 ? ` and ${c.beams - 1} more` : "")],
    ["Source", data.inputs[c.input]?.source],
    ["Observations", c.observations > 1 && String(c.observations)],
    ["Scan", data.inputs.length > 1 && data.inputs[c.input].name],
    ["RA, Dec", c.ra_deg !== null && `${fixed(c.ra_deg, 3)}°, ${fixed(c.dec_deg, 3)}°`],
    ["Detections", String(c.detections)],
    ["ID", c.id],
  ]);
}

function recordedFigure(c, { waterfall }, size) {
  const plot = waterfallPlot(waterfall, ...size,
    axis(`Offset from ${skyFrequency(c)}`, waterfall.frequency_hz, hertz));
  if (c.kind === "autocorr") return figure("As recorded", "an echo fills the band", plot.node);
  const [low, high] = waterfall.frequency_hz;
  const gap = Math.max((high - low) / 22, 1.5 * (high - low) / waterfall.columns);
  for (const side of [-gap, gap]) {
    plot.line(waterfall.time_s.map((time) => [side + c.drift_hz_s * (time - c.time_s), time]), "track");
  }
  return figure("As recorded", "track between the dashes", plot.node);
}

// In decibels where a straight scale would flatten the noise to nothing.
function powerPlot(size, xAxis, curves) {
  const highest = Math.max(1.5, ...curves.flatMap((curve) => curve.y));
  const scale = highest > 300 ? (power) => 10 * Math.log10(Math.max(power, 0.1)) : (power) => power;
  const yAxis = highest > 300 ? axis("Power as recorded", [-10, 1.08 * scale(highest)], [[1, "dB"]])
    : axis("Power as recorded", [0, 1.08 * highest], [[1, "× noise"]]);
  return [new Plot(...size, xAxis, yAxis), scale];
}

function spectrumFigure({ panels }, size) {
  const own = panels.find((panel) => panel.own).spectrum;
  const others = panels.filter((panel) => !panel.own && panel.spectrum).map((panel) => panel.spectrum);
  const [plot, scale] = powerPlot(size, axis("Offset from the track", own.x, hertz), [own]);
  for (const other of others) plot.curve(other, "other", scale);
  plot.curve(own, "", scale);
  return figure("De-drifted spectrum", others.length ? "grey: other beams or scans" : "", plot.node);
}

function profileFigure(c, { profile, fit }, size) {
  const [title, name] = {
    pulse: ["Fold", "Time within the period"],
    autocorr: ["Autocorrelation", "Delay"],
    gaussian: ["Beam crossing and its fit", "Time"],
  }[c.kind] ?? ["Power along the track", "Time"];
  const [plot, scale] = powerPlot(size, axis(name, profile.x, seconds), fit ? [profile, fit] : [profile]);
  const marks = {
    triplet: [-1, 0, 1].map((n) => c.time_s + n * c.period_s), spike: [c.time_s], autocorr: [c.delay_s],
  }[c.kind] ?? [];
  for (const mark of marks) plot.line(plot.yAxis.range.map((y) => [mark, y]), "guide");
  plot.curve(profile, "", scale);
  if (fit) plot.curve(fit, "fit", scale);
  return figure(title, fit ? `reduced χ² ${fixed(c.chisqr, 2)}` : "", plot.node);
}

function followedPlot({ waterfall }, width, height, options) {
  return waterfallPlot(waterfall, width, height, axis("Offset", waterfall.frequency_hz, hertz), options).node;
}

// The scans of a cadence, one above another, with the track between the dashes.
function scanColumn(data, c, panels, range) {
  const lastDrawn = panels.findLast((panel) => panel.waterfall);
  const rows = panels.flatMap((panel) => {
    const input = data.inputs[panel.input];
    const title = html("p", { class: panel.own ? "own" : "quiet" },
      html("b", {}, scanTitle(data, input)), input.source, input.source ? html("br") : null, input.name, html("br"),
      panel.track_hz === null ? "" : skyFrequency({ ...c, frequency_hz: panel.track_hz }));
    if (!panel.waterfall) return [title, html("p", { class: "missing" }, panel.why_missing)];
    const { frequency_hz: offsets, time_s: times } = panel.waterfall;
    const below = panel === lastDrawn ? 36 : 0;
    const plot = waterfallPlot(panel.waterfall, 760, 84 + below, axis("Offset from the track", offsets, hertz),
      { range, bar: false, below });
    for (const end of offsets) plot.line(times.map((time) => [end / 7, time]), "track");
    return [title, plot.node];
  });
  return [
    html("p", { class: "strip" }, "Scan by scan, with the drift removed",
      html("small", {}, "on one colour scale; the track is between the dashes, at the frequency on the left")),
    html("div", { class: "column" }, ...rows),
  ];
}

function otherViews(data, c, { panels }) {
  const range = colourRange(panels.find((panel) => panel.own).waterfall, { nearTrack: true });
  const beams = panels.filter((panel) => panel.input === c.input);
  const scans = panels.filter((panel) => panel.own || panel.input !== c.input);
  return [...(beams.length > 1 ? beamStrip(data, beams, range) : []),
    ...(scans.length > 1 ? scanColumn(data, c, scans, range) : [])];
}

function beamStrip(data, panels, range) {
  const columns = Math.min(panels.length, 7);
  const width = Math.floor(1160 / Math.max(columns, 3)) - 8;
  const figures = panels.map((panel) => {
    const content = panel.waterfall ? followedPlot(panel, width, 170, { range, bar: false })
      : html("p", { class: "missing" }, panel.why_missing);
    return figure(`Beam ${beamName(data, panel)}`, "", content, { class: panel.own ? "own" : "" });
  });
  return [
    html("p", { class: "strip" }, "Beam by beam, with the drift removed",
      html("small", {}, "on one colour scale; the strongest detection's is named in blue")),
    html("div", { class: "panels", style: `--panel: ${width - 4}px` }, ...figures),
  ];
}

function candidateCard(data, c, card, others) {
  const where = c.kind === "autocorr" ? `echo after ${withUnit(c.delay_s, seconds, 6)}`
    : `${c.kind} at ${skyFrequency(c)}`;
  const node = html("article", { class: "card", id: `candidate-${c.rank}`, "data-name": c.id || c.rank },
    html("h3", {}, html("span", { class: "rank" }, String(c.rank)), where, html("span", {}, ...tags(c))),
    c.reason ? html("p", { class: "reason" }, c.reason) : null,
    html("dl", {}, ...candidateFacts(data, c)));
  if (card.waterfall) {
    const alone = card.panels.length === 1;
    const size = alone ? [290, 220] : [372, 220];
    node.append(html("div", { class: alone ? "plots four" : "plots" },
      recordedFigure(c, card, size),
      alone ? figure("With the drift removed", "", followedPlot(card.panels[0], ...size,
        { range: colourRange(card.panels[0].waterfall, { nearTrack: true }) })) : null,
      spectrumFigure(card, size), profileFigure(c, card, size)));
    if (card.in_beams.length > 0) node.append(arrayFigures(data, c, card));
    node.append(...contextFigures(data, c, card, others));
    if (!alone) node.append(...otherViews(data, c, card));
  } else {
    const why = card.panels.find((panel) => panel.own)?.why_missing ?? "outside the recording";
    node.append(html("p", { class: "missing" }, `No pictures: ${why}.`));
  }
  return node;
}

// A candidate of a survey, with the pictures that were stored for it.
function storedCard({ candidate, inputs, card, others }, rank) {
  const node = candidateCard({ inputs }, withTags({ ...candidate, rank }),
    card ?? { panels: [{ own: true, why_missing: "its recording was not there when it was sifted" }] }, others.map(withTags));
  node.firstChild.append(html("span", { class: "quiet" }, candidate.target));
  return node;
}
