// An array's candidate: the beams on the sky, and the power in each antenna.

const angles = [[1, "°"], [1 / 60, "′"], [1 / 3600, "″"]];

function shade(share) {
  return `fill: rgb(${colour(share).map(Math.round).join(" ")}); stroke: gray`;
}

// East is to the left, as on the sky.
function skyFigure(input, c, powers, [width, height]) {
  const [ownRa, ownDec] = input.positions_deg[c.beam];
  const places = input.positions_deg.map(([ra, dec]) =>
    [((ra - ownRa + 540) % 360 - 180) * Math.cos(ownDec * Math.PI / 180), dec - ownDec]);
  const reach = 1.1 * Math.max(...places.flat().map(Math.abs), 1 / 3600) + input.beam_width_deg / 2;
  const across = reach * (width - 55) / (height - 44);
  const plot = new Plot(width, height, axis("East of its beam", [across, -across], angles),
    axis("North", [-reach, reach], angles));
  const radius = Math.max(plot.height * input.beam_width_deg / 4 / reach, 4);
  const highest = Math.max(...powers);
  for (const beam of [...powers.keys()].sort((a, b) => powers[a] - powers[b])) {
    plot.area.append(svg("circle",
      { cx: plot.x(places[beam][0]), cy: plot.y(places[beam][1]), r: radius, style: shade(powers[beam] / highest) },
      svg("title", {}, `${input.beams[beam]}: ${rounded(powers[beam], 3)} × noise`)));
  }
  return figure("Beams on the sky", "brighter with the candidate's power", plot.node);
}

// A dead antenna has no bar.
function antennaFigure(powers, size) {
  const known = powers.filter((power) => power !== null);
  const range = [1.08 * Math.min(0, ...known), 1.08 * Math.max(0.01, ...known)];
  const plot = new Plot(...size, { label: "Antenna", range: [-0.7, powers.length - 0.3], size: 1 },
    axis("Excess power", range, [[1, "× noise"]]));
  for (const [antenna, power] of powers.entries()) {
    if (power === null) continue;
    plot.area.append(svg("rect", {
      x: plot.x(antenna - 0.4), width: plot.x(0.8) - plot.x(0), y: plot.y(Math.max(power, 0)),
      height: Math.abs(plot.y(power) - plot.y(0)), style: shade(0.5),
    }));
  }
  return figure("Power in each antenna", "even for a signal from the sky", plot.node);
}

function arrayFigures(data, c, card) {
  return html("div", { class: "plots" }, skyFigure(data.inputs[c.input], c, card.in_beams, [372, 260]),
    antennaFigure(card.in_antennas, [372, 260]));
}
