// Axes, curves and waterfalls as SVG. Text only ever enters the page as text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

// The parser knows SVG's namespace, which saves the page from holding any address at all.
const svgNamespace = new DOMParser().parseFromString("<svg/>", "text/html").body.firstChild.namespaceURI;

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(svgNamespace, tag), attributes, children);
}

function figure(title, remark, content, attributes = {}) {
  return html("figure", attributes,
    html("figcaption", { title }, title, remark ? html("small", {}, remark) : null), content,
    content instanceof SVGElement ? saveButton(title, content) : null);
}

function minus(text) {
  return text.replace("-", "−");
}

// An axis, in the unit that suits its size. `units` lists [size, name] from large to small.
function axis(name, range, units) {
  const largest = Math.max(Math.abs(range[0]), Math.abs(range[1]));
  const [size, unit] = units.find(([each]) => largest >= 2 * each) ?? units.at(-1);
  return { label: `${name} (${unit})`, range, size };
}

const hertz = [[1e6, "MHz"], [1e3, "kHz"], [1, "Hz"], [1e-3, "mHz"]];
const seconds = [[1, "s"], [1e-3, "ms"]];

// The values of a logarithmic axis are powers of ten.
function decades([low, high], most) {
  const step = Math.ceil((high - low) / most);
  const marks = [];
  for (let n = Math.ceil(low); n <= high; n += step) marks.push({ value: n, text: n > 4 ? `1e${n}` : String(10 ** n) });
  return marks;
}

function ticks({ range, size, logarithmic }, length, spacing) {
  if (logarithmic) return decades(range, Math.max(length / spacing, 2));
  const [low, high] = [Math.min(...range) / size, Math.max(...range) / size];
  const rough = (high - low) / Math.max(length / spacing, 2);
  if (!(rough > 0)) return [];
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((each) => each * decade >= rough * 0.999);
  const decimals = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 20);
  const marks = [];
  for (let n = Math.ceil(low / step - 1e-9); n <= high / step + 1e-9 && marks.length < 20; n++) {
    marks.push({ value: n * step * size, text: minus((n * step + 0).toFixed(decimals)) });
  }
  return marks;
}

class Plot {
  constructor(width, height, xAxis, yAxis, right = 10, below = 36) {
    const longest = Math.max(...ticks(yAxis, height - 8 - below, 30).map((tick) => tick.text.length), 3);
    const left = 24 + 7 * longest;
    Object.assign(this, { xAxis, yAxis, left, top: 8, width: width - left - right, height: height - 8 - below });
    const { top } = this;
    const bottom = top + this.height;
    this.node = svg("svg", {
      viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yAxis.label} against ${xAxis.label}`,
    });
    const widest = Math.max(...ticks(xAxis, this.width, 55).map((tick) => tick.text.length), 0);
    for (const { value, text } of below ? ticks(xAxis, this.width, Math.max(45, 9 * widest)) : []) {
      const x = left + this.x(value);
      this.node.append(svg("path", { class: "tick", d: `M${x} ${bottom}v4` }),
        svg("text", { x, y: bottom + 15, "text-anchor": "middle" }, text));
    }
    for (const { value, text } of ticks(yAxis, this.height, 30)) {
      const y = top + this.y(value);
      this.node.append(svg("path", { class: "grid", d: `M${left} ${y}h${this.width}` }),
        svg("path", { class: "tick", d: `M${left} ${y}h-4` }),
        svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, text));
    }
    const box = { x: left, y: top, width: this.width, height: this.height };
    this.area = svg("svg", { ...box, style: "overflow: hidden" });
    this.node.append(this.area, svg("rect", { class: "frame", ...box }),
      svg("text", { x: left + this.width / 2, y: bottom + 31, "text-anchor": "middle" }, below ? xAxis.label : ""),
      svg("text", { transform: `translate(10 ${top + this.height / 2}) rotate(-90)`, "text-anchor": "middle" },
        yAxis.label));
  }

  x(value) {
    const [low, high] = this.xAxis.range;
    return (value - low) / (high - low) * this.width;
  }

  y(value) {
    const [low, high] = this.yAxis.range;
    return (high - value) / (high - low) * this.height;
  }

  // A null y breaks the line.
  line(points, style) {
    const steps = points.map(([x, y], i) => y === null ? "" :
      `${i > 0 && points[i - 1][1] !== null ? "L" : "M"}${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`);
    this.area.append(svg("path", { class: style, d: steps.join("") }));
  }

  curve({ x: [low, high], y }, style, scale = (value) => value) {
    this.line(y.map((value, i) => [low + (i + 0.5) * (high - low) / y.length, value === null ? null : scale(value)]),
      `curve ${style}`);
  }
}

// Dark to bright, with evenly rising lightness.
const palette = [[8, 10, 34], [45, 24, 100], [120, 36, 124], [198, 62, 98], [245, 130, 66], [252, 206, 104], [253, 253, 205]];

function colour(share) {
  const place = Math.min(Math.max(share, 0), 0.9999) * (palette.length - 1);
  const [below, above] = palette.slice(Math.floor(place));
  return below.map((part, i) => part + (above[i] - part) * (place % 1));
}

function decibels(waterfall) {
  const [low, high] = waterfall.db;
  return Array.from(atob(waterfall.levels), (letter) => {
    const level = letter.charCodeAt(0);
    return level === 0 ? NaN : low + (level - 1) / 254 * (high - low);
  });
}

// From the noise's usual level to the brightest cell, with room enough that noise alone stays dark.
// `share` leaves the brightest cells out, and `nearTrack` all but those of the middle columns.
function colourRange(waterfall, { share = 1, nearTrack = false } = {}) {
  const cells = decibels(waterfall);
  const sorted = Float64Array.from(cells.filter(Number.isFinite)).sort();
  if (sorted.length === 0) return [0, 1];
  const at = (part) => sorted[Math.floor(part * (sorted.length - 1))];
  const scatter = Math.max(at(0.84) - at(0.5), 0.1);
  const central = (db, i) => Number.isFinite(db) && Math.abs(i % waterfall.columns - waterfall.columns / 2) < 8;
  const brightest = nearTrack ? Math.max(...cells.filter(central)) : at(share);
  return [at(0.5) - 0.3 * scatter, Math.max(brightest, at(0.5) + (share < 1 ? 12 : 2.5) * scatter)];
}

function imageAddress(columns, rows, shares) {
  const canvas = html("canvas", { width: columns, height: rows });
  const pixels = new ImageData(columns, rows);
  shares.forEach((share, i) => {
    if (!Number.isNaN(share)) pixels.data.set([...colour(share), 255], 4 * i);
  });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

function addColourBar(plot, range) {
  const x = plot.left + plot.width + 8;
  plot.node.append(svg("image", {
    x, y: plot.top, width: 8, height: plot.height, preserveAspectRatio: "none",
    href: imageAddress(1, 64, Array.from({ length: 64 }, (_, i) => 1 - i / 63)),
  }));
  for (const { value, text } of ticks({ range, size: 1 }, plot.height, 36)) {
    const y = plot.top + (range[1] - value) / (range[1] - range[0]) * plot.height;
    plot.node.append(svg("text", { x: x + 11, y: y + 4 }, text));
  }
  plot.node.append(svg("text", { x, y: plot.top + plot.height + 31 }, "dB"));
}

// Time runs down the page.
function waterfallPlot(waterfall, width, height, xAxis, { range = colourRange(waterfall), bar = true, below } = {}) {
  const [start, end] = waterfall.time_s;
  const plot = new Plot(width, height, xAxis, axis("Time", [end, start], seconds), bar ? 42 : 6, below);
  const shares = decibels(waterfall).map((db) => (db - range[0]) / (range[1] - range[0]));
  plot.area.append(svg("image", {
    width: plot.width, height: plot.height, preserveAspectRatio: "none",
    href: imageAddress(waterfall.columns, waterfall.rows, shares),
    style: waterfall.columns > plot.width ? "image-rendering: auto" : "",
  }));
  if (bar) addColourBar(plot, range);
  return plot;
}
