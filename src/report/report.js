// The report on one result: its overview, its table, its cards and its limits.

const pictured = new Set(data.cards.map((card) => card.candidate));
const candidates = data.candidates.rank.map((_, i) => {
  const row = Object.fromEntries(Object.entries(data.candidates).map(([name, cells]) => [name, cells[i]]));
  return { ...withTags(row), pictured: pictured.has(i) };
});

function showSummary() {
  const targets = data.inputs.filter((input) => !input.off);
  const names = new Set(targets.map((input) => input.source || input.name));
  showHeading("multibeam report", (names.size === 1 && [...names][0]) || data.title, [
    targets[0]?.start.replace("T", " ").replace(/(\.\d+)?Z/, " UTC"),
    data.inputs.length > 1 && plural(data.inputs.length, "recording"),
    targets.length > 0 && plural(Math.max(...targets.map((input) => input.beams.length)), "beam"),
    inHours(targets.reduce((sum, input) => sum + input.length_s, 0)),
    data.preset && `${data.preset} search`,
  ], [
    ["Detections", count(data.detections)],
    ["Candidates", count(data.total)],
    ["Flagged", count(data.total - data.clean)],
    [`Clean, false alarms < ${data.significant_below}`, count(data.significant)],
  ]);
  showWarnings(data.warnings);
}

function skyAxis(range) {
  return axis("Sky frequency", range, hertz.slice(0, 3));
}

// The candidates that get their rank written beside them: the best of those that would collide.
function labelled(plot, inBand, y) {
  const chosen = [];
  const apart = (a, b) => Math.hypot(plot.x(a.frequency_hz) - plot.x(b.frequency_hz), plot.y(a[y]) - plot.y(b[y]));
  for (const c of inBand.filter((each) => each.pictured && standsOut(each))) {
    if (chosen.every((other) => apart(c, other) > 18)) chosen.push(c);
  }
  return chosen;
}

function marker(plot, c, x, y, ...shapes) {
  const link = svg("a", c.pictured ? { href: `#candidate-${c.rank}` } : {},
    svg("title", {}, `${c.rank}: ${c.kind} at ${skyFrequency(c)}, ${c.tags.join(", ")}`), ...shapes);
  link.setAttribute("transform", `translate(${plot.x(x).toFixed(1)} ${plot.y(y).toFixed(1)})`);
  plot.area.append(link);
}

const standsOut = (c) => !c.flags && c.false_alarms !== null && c.false_alarms < data.significant_below;

function bandFigure(band, inBand) {
  const remark = data.inputs[band.input].beams.length > 1 ? `beam ${beamName(data, band)}` : "";
  if (!band.waterfall) return figure("The band", remark, html("p", { class: "missing" }, "No picture: recording not found."));
  const plot = waterfallPlot(band.waterfall, 570, 260, skyAxis(band.frequency_hz), { range: colourRange(band.waterfall, { share: 0.99 }) });
  const ringed = labelled(plot, inBand.filter((c) => c.input === band.input), "time_s");
  for (const c of ringed) {
    marker(plot, c, c.frequency_hz, c.time_s, svg("circle", { r: 7, fill: "transparent", stroke: "#fff" }),
      svg("text", { y: -11, "text-anchor": "middle", style: "fill: #fff" }, String(c.rank)));
  }
  return figure("The band", [remark, ringed.length && "rings: the best clean candidates"].filter(Boolean).join("; "), plot.node);
}

function driftFigure(band, inBand) {
  let [low, high] = band.frequency_hz;
  const frequencies = inBand.map((c) => c.frequency_hz);
  const spread = Math.max(...frequencies) - Math.min(...frequencies);
  if (spread > 0 && spread < (high - low) / 20) {
    [low, high] = [Math.min(...frequencies) - spread / 8, Math.max(...frequencies) + spread / 8];
  }
  const fastest = 1.25 * Math.max(...inBand.map((c) => Math.abs(c.drift_hz_s)), 0) || 1;
  const plot = new Plot(570, 260, skyAxis([low, high]), axis("Drift", [-fastest, fastest], [[1, "Hz/s"]]));
  const named = labelled(plot, inBand, "drift_hz_s");
  for (const c of [...inBand].reverse()) {
    const r = 2 + Math.min(1.3 * Math.log10(1 + Math.max(c.significance, 0)), 4);
    marker(plot, c, c.frequency_hz, c.drift_hz_s,
      svg("circle", { r, style: `fill: var(--${c.tags[0]})`, opacity: c.significance > 0 ? 0.85 : 0.4 }),
      named.includes(c) ? svg("text", { class: "label", x: r + 2, y: 4 }, String(c.rank)) : null);
  }
  const result = figure("Frequency against drift", "", plot.node);
  for (const name of Object.keys(flagMeanings).filter((each) => inBand.some((c) => c.tags[0] === each))) {
    result.firstChild.append(html("small", { style: `color: var(--${name})`, title: flagMeanings[name] }, `● ${name}`));
  }
  return result;
}

function showOverview() {
  const chooser = byId("band");
  byId("overview").hidden = data.bands.length === 0;
  chooser.hidden = data.bands.length < 2;
  chooser.append(...data.bands.map(({ input, frequency_hz: [low, high] }, i) =>
    html("option", { value: i }, `${data.inputs[input].name}, ${withUnit((low + high) / 2, hertz, 9)}`)));
  chooser.onchange = () => {
    const band = data.bands[chooser.value];
    const [low, high] = band.frequency_hz;
    const inBand = candidates.filter((c) => c.kind !== "autocorr" && c.frequency_hz >= low && c.frequency_hz <= high);
    byId("overview-plots").replaceChildren(bandFigure(band, inBand), driftFigure(band, inBand));
  };
  if (data.bands.length > 0) chooser.onchange();
}

const columns = [
  rankColumn,
  { name: "Kind", words: true, key: (c) => c.kind },
  data.inputs.length > 1 && { name: "Scan", words: true, style: "name", key: (c) => data.inputs[c.input]?.name ?? "" },
  { name: "Beam", words: true, key: (c) => c.beam, text: (c) => beamName(data, c) },
  { name: `Frequency (${skyUnit(candidates[0] ?? {}).name})`, key: (c) => c.frequency_hz,
    text: (c) => skyNumber(c, skyUnit(candidates[0])) },
  { name: "Drift (Hz/s)", key: (c) => c.drift_hz_s, text: (c) => drift(c) },
  { name: "Time (s)", key: (c) => c.time_s, text: (c) => fixed(c.time_s, 2) },
  { name: "Duration (s)", key: (c) => c.duration_s, text: (c) => rounded(c.duration_s, 3) },
  candidates.some((c) => c.period_s) && { name: "Period (s)", key: (c) => c.period_s, text: (c) => rounded(c.period_s, 5) },
  { name: "Detected power", key: (c) => c.power, text: (c) => rounded(c.power, 3) },
  candidates.some((c) => c.snr) && { name: "SNR", key: (c) => c.snr, text: (c) => rounded(c.snr, 3) },
  { name: "Beams", key: (c) => c.beams },
  data.inputs.length > 1 && { name: "ON scans", key: (c) => c.on_scans },
  { name: "False alarms", key: (c) => -c.significance, text: falseAlarms },
  candidates.some((c) => c.false_events !== null) &&
    { name: "False events", key: (c) => c.false_events ?? Infinity, text: (c) => rounded(c.false_events, 2) },
  { name: "Flags", words: true, key: (c) => c.tags.join(" "), cell: tags },
  candidates.some((c) => c.reason) && { name: "Reason", words: true, style: "name", key: (c) => c.reason },
];

function showCandidates() {
  showTable(byId("candidates"), {
    title: "Candidates", file: "candidates.csv", names: Object.keys(data.candidates), rows: candidates, columns,
    choices: [
      { name: "kind", label: "Kind", all: "All kinds", options: candidates.map((c) => c.kind).sort(),
        keeps: (c, kind) => c.kind === kind },
      { name: "flag", label: "Flag", all: "Clean and flagged", options: ["clean", "flagged", ...candidates.flatMap((c) => c.tags)],
        keeps: (c, flag) => flag === "flagged" ? c.flags : c.tags.includes(flag) },
    ],
    unlisted: data.total - candidates.length, none: "The search found nothing.",
    rowClass: (c) => c.false_alarms >= data.significant_below ? "faint" : "",
  });
}

function showCards() {
  if (data.cards.length === 0) return;
  byId("cards").append(html("div", { class: "bar" }, html("h2", {}, "A closer look")),
    ...data.cards.map((card) => candidateCard(data, candidates[card.candidate], card, candidates)));
}

function extentOf({ filterbank, ...input }) {
  if (filterbank) {
    return [`${plural(filterbank.rows, "row")} of ${withUnit(filterbank.row_s, seconds)}`,
      `${plural(filterbank.channels, "channel")} of ${withUnit(filterbank.channel_hz, hertz)}`];
  }
  return [`${rounded(input.length_s)} s at ${withUnit(input.sample_rate_hz, hertz, 7)}`,
    plural(input.beams.length, "beam"), plural(input.polarizations, "polarisation")];
}

function showSurvey() {
  const { survey } = data;
  let left = data.total;
  const steps = survey.caught.filter(([, caught]) => caught > 0).map(([flag, caught]) =>
    [`Left after ${flag}`, count(left -= caught)]);
  byId("survey").append(
    html("dl", {}, ...facts([
      ["Band searched", survey.extent_hz && `${withUnit(survey.band_hz, hertz)}, ` +
        `from ${survey.extent_hz.map((edge) => withUnit(edge, hertz, 9)).join(" to ")}`],
      ["Time on source", inHours(survey.time_s)],
      ["Drift range", `±${rounded(survey.fastest_drift_hz_s)} Hz/s`],
      ["Band under flagged signals", survey.flagged_share !== null && `${rounded(100 * survey.flagged_share, 2)}%`],
    ])),
    html("dl", {}, ...facts([["Candidates", count(data.total)], ...steps,
      [`With false alarms < ${data.significant_below}`, count(data.significant)]])),
    ...data.notes.map((note) => html("p", {}, note)));
}

function showRun() {
  const lines = data.inputs.map((input) => html("p", {}, html("code", {}, input.path),
    html("span", { class: "quiet" }, ` ${[
      input.off && "OFF scan", input.start, ...extentOf(input),
      input.damaged_parts > 0 && `${plural(input.damaged_parts, "damaged part")} not searched`, ...new Set(input.notes),
    ].filter(Boolean).join(" · ")}`)));
  byId("run").append(...lines,
    html("p", {}, html("code", {}, data.command)),
    html("p", { class: "quiet" }, "False alarms: how many candidates as strong noise alone would give in the " +
      "whole search. False events: how many as good the observation's own interference would give. " +
      `Detected power is in units of the noise. Frequencies are topocentric unless marked. Searched by multibeam ${data.version}.`));
}

showSummary();
showOverview();
showCandidates();
showCards();
showSurvey();
showRun();
