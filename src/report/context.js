// The pictures that leave the drift in: all the scans of a cadence, and a candidate's neighbours.

function scanTitle(data, input) {
  const role = data.inputs.some((each) => each.off) ? (input.off ? "OFF" : "ON") : "";
  return [`Scan ${input.scan}`, role].filter(Boolean).join(" · ");
}

function drawTrack(plot, { frequency_hz: [low, high], time_s: times }, offsetAt) {
  for (const side of [-1, 1]) {
    plot.line(times.map((time) => [offsetAt(time) + side * (high - low) / 40, time]), "track");
  }
}

function cadenceFigure(data, c, card) {
  const panels = card.panels.filter((panel) => panel.as_recorded);
  if (panels.length < 2) return null;
  const [width, height, below] = [570, 78, 36];
  const range = colourRange((panels.find((panel) => panel.own) ?? panels[0]).as_recorded, { share: 0.999 });
  const name = `Offset from ${skyFrequency({ ...c, frequency_hz: card.middle_hz })}`;
  const parts = panels.map((panel, i) => {
    const picture = panel.as_recorded;
    const isLast = i === panels.length - 1;
    const plot = waterfallPlot(picture, width, height + (isLast ? below : 0), axis(name, picture.frequency_hz, hertz),
      { range, bar: false, below: isLast ? below : 0 });
    const middle = (panel.waterfall.time_s[0] + panel.waterfall.time_s[1]) / 2;
    drawTrack(plot, picture, (time) => panel.track_hz - card.middle_hz + panel.drift_hz_s * (time - middle));
    const input = data.inputs[panel.input];
    plot.area.append(svg("text", { class: "on-picture", x: 6, y: 14 },
      [scanTitle(data, input), input.source || input.name].join(" · ")));
    return svg("g", { transform: `translate(0 ${i * height})` }, ...plot.node.childNodes);
  });
  return figure("The scans as recorded", "on one colour scale; the track is between the dashes",
    svg("svg", { viewBox: `0 0 ${width} ${panels.length * height + below}`, role: "img", "aria-label": "The scans" }, ...parts));
}

function wideFigure(c, { wide }, others, height) {
  if (!wide) return null;
  const plot = waterfallPlot(wide, 570, height, axis(`Offset from ${skyFrequency(c)}`, wide.frequency_hz, hertz),
    { range: colourRange(wide, { share: 0.995 }) });
  drawTrack(plot, wide, (time) => c.drift_hz_s * (time - c.time_s));
  const near = others.filter((other) => other !== c && other.kind !== "autocorr" &&
    Math.abs(other.frequency_hz - c.frequency_hz) < wide.frequency_hz[1]);
  for (const other of near) {
    const x = plot.x(other.frequency_hz - c.frequency_hz).toFixed(1);
    plot.area.append(svg("path", { d: `M${x} 9l-4 -9h8z`, stroke: "#fff", style: `fill: var(--${other.tags[0]})` },
      svg("title", {}, `${other.rank}: ${skyFrequency(other)}, ${other.tags.join(", ")}`)));
  }
  return figure("Its neighbours", near.length ? "triangles: other candidates" : "", plot.node);
}

function contextFigures(data, c, card, others) {
  const scans = cadenceFigure(data, c, card);
  const figures = [scans, wideFigure(c, card, others, scans ? 500 : 190)].filter(Boolean);
  return figures.length ? [html("div", { class: "plots context" }, ...figures)] : [];
}
