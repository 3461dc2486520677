#!/usr/bin/env python3
"""Measures the share of tones that multibeam and turboSETI recover from the same voltages.

Each search's threshold is set on scans of noise to give one false alarm a scan. Results add up in
one JSON file, so the searches can run on different machines. Needs numpy and h5py; turboSETI's
searches need turbo-seti, and --plot needs matplotlib.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from scans import Hit, Scan, noise_scans, tone_scans
from searchers import Multibeam, TurboSeti

STRENGTHS_CN0_HZ = [
    0.1,
    0.14,
    0.2,
    0.28,
    0.4,
    0.56,
    0.8,
    1.1,
    1.6,
    2.2,
    3.2,
    4.5,
    6.4,
    9,
    13,
    18,
    26,
    36,
]
LABELS = {
    "quick": "multibeam, by default",
    "best": "turboSETI, best resolution",
    "customary": "turboSETI, 2.8 Hz and 18 s",
}

Searcher = Callable[[Path], list[Hit]]


class Curve(TypedDict):
    search: str
    detail: str
    drift_hz_s: float
    threshold: float
    cn0_hz: list[float]
    recovered: list[float]


class Trials:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.thresholds: dict[Searcher, float] = {}

    def hits(self, searcher: Searcher, scan: Scan) -> list[Hit]:
        return searcher(scan.simulate(self.options.program, self.folder))

    def threshold(self, searcher: Searcher) -> float:
        if searcher not in self.thresholds:
            count = self.options.noise_scans
            scans = noise_scans(self.options.seed, count)
            scores = sorted((h.score for s in scans for h in self.hits(searcher, s)), reverse=True)
            if len(scores) <= count:
                raise SystemExit(f"{searcher} gave too few hits in noise to set its threshold")
            self.thresholds[searcher] = (scores[count - 1] + scores[count]) / 2
        return self.thresholds[searcher]

    def share(self, searcher: Searcher, drift_hz_s: float, cn0_hz: float) -> float:
        threshold = self.threshold(searcher)
        found = []
        for scan in tone_scans(self.options.seed, drift_hz_s, cn0_hz, self.options.tones):
            crowded = replace(scan, interferers=self.options.interferers)
            hits = [hit for hit in self.hits(searcher, crowded) if hit.score > threshold]
            found += [any(hit.lies_on(tone) for hit in hits) for tone in scan.tones]
        return sum(found) / len(found)

    def curve(self, search: str, searcher: Searcher, drift_hz_s: float) -> Curve:
        """Walks from a middling strength down to where none is found and up to where all are."""
        start = STRENGTHS_CN0_HZ.index(0.2 if search == "quick" else 0.56)
        shares = {}
        for strengths, end in (STRENGTHS_CN0_HZ[start::-1], 0), (STRENGTHS_CN0_HZ[start:], 1):
            for cn0_hz in strengths:
                if cn0_hz not in shares:
                    shares[cn0_hz] = self.share(searcher, drift_hz_s, cn0_hz)
                if abs(shares[cn0_hz] - end) < 0.05:
                    break
        return Curve(
            search=search,
            detail=str(searcher) if isinstance(searcher, TurboSeti) else "",
            drift_hz_s=drift_hz_s,
            threshold=self.threshold(searcher),
            cn0_hz=sorted(shares),
            recovered=[shares[cn0_hz] for cn0_hz in sorted(shares)],
        )


def half_point_hz(curve: Curve) -> float:
    """The strength at which half of the tones are recovered, interpolated in its logarithm."""
    points = list(zip(curve["cn0_hz"], curve["recovered"], strict=True))
    for (weak, below), (strong, above) in zip(points, points[1:], strict=False):
        if below < 0.5 <= above:
            return float(weak * (strong / weak) ** ((0.5 - below) / (above - below)))
    return float("inf")


def searchers_for(search: str, drift_hz_s: float, options: argparse.Namespace) -> list[Searcher]:
    if search == "customary":
        return [TurboSeti.customary()]
    if search == "best":
        return list(TurboSeti.matched_to(drift_hz_s))
    return [Multibeam(options.program, options.device)]


def plot(curves: list[Curve], labels: dict[str, str], formats: list[str], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "multibeam"})
    drifts = sorted({curve["drift_hz_s"] for curve in curves})
    size = (9, 0.9 + 1.7 * len(drifts))
    figure, axes = plt.subplots(
        len(drifts), sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    styles = dict(zip(labels, formats, strict=True))
    for panel, drift_hz_s in zip(axes[:, 0], drifts, strict=True):
        for curve in curves:
            if curve["drift_hz_s"] == drift_hz_s:
                percent = [100 * share for share in curve["recovered"]]
                search = curve["search"]
                panel.semilogx(curve["cn0_hz"], percent, styles[search], label=labels[search])
        panel.set_title(f"drift ±{drift_hz_s:g} Hz/s", loc="left")
        panel.set_ylabel("recovered (%)")
        panel.grid(alpha=0.3, which="both")
    axes[-1, 0].set_xlabel("C/N0 in each polarisation (Hz)")
    axes[-1, 0].xaxis.set_major_formatter("{x:g}")
    axes[0, 0].legend(loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file to add to")
    parser.add_argument("--searches", nargs="*", choices=LABELS, default=list(LABELS))
    parser.add_argument("--drifts", nargs="+", type=float, default=[0.01, 0.1, 1, 10])
    parser.add_argument("--tones", type=int, default=24, help="at each point, at least")
    parser.add_argument("--interferers", type=int, default=0, help="in each scan with tones")
    parser.add_argument("--noise-scans", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", type=Path, default=Path("build/multibeam"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--plot", type=Path, help="an SVG file for the curves")
    options = parser.parse_args()
    options.program = options.program.resolve()  # or "./" would be lost
    return options


def main() -> None:
    options = parse_options()
    saved: list[Curve] = json.loads(options.results.read_text()) if options.results.exists() else []
    curves = {(curve["search"], curve["drift_hz_s"]): curve for curve in saved}
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(options, Path(folder))
        for search in options.searches:
            for drift in options.drifts:
                tried = [
                    trials.curve(search, s, drift) for s in searchers_for(search, drift, options)
                ]
                curves[search, drift] = min(tried, key=half_point_hz)
                lines = ",\n".join(json.dumps(curve) for curve in curves.values())
                options.results.write_text(f"[\n{lines}\n]\n")
    ordered = sorted(
        curves.values(), key=lambda c: (c["drift_hz_s"], list(LABELS).index(c["search"]))
    )
    for curve in ordered:
        print(
            f"{curve['drift_hz_s']:5g} Hz/s  half at {half_point_hz(curve):5.2f} Hz  "
            f"{LABELS[curve['search']]}  {curve['detail']}"
        )
    if options.plot:
        plot(ordered, LABELS, ["C0-o", "C1--^", "C3--v"], options.plot)


if __name__ == "__main__":
    main()
