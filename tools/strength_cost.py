#!/usr/bin/env python3
"""Measures the C/N0 at which each plan finds half of all tones, and what the plan costs.

The scans are those of the comparison with turboSETI: 300 s of one subband in two polarisations.
Plans that the JSON file already has are not measured again. --plot needs matplotlib.
"""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path

import numpy as np

DURATION_S = 300
SAMPLE_RATE_HZ = 9765.625
DRIFT_SPAN_HZ_S = 20
TIMED_BEAMS = 8
PLANS = {
    "no follow-up": ["follow_ups=0"],
    "default": [],
    "1 doubling": ["extra_doublings=1", "follow_ups=100000"],
    "2 doublings": ["extra_doublings=2", "follow_ups=300000"],
}
# By its drift in Hz/s, from turbo_seti_comparison/results.json.
TURBO_SETI_CN0_HZ = {0.01: 0.21, 1: 0.37, 10: 0.69}


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout.decode()


def cost_ms(program: Path, options: list[str]) -> float:
    scene = f"samples = {int(DURATION_S * SAMPLE_RATE_HZ)}\npolarizations = 2\n"
    scene += "".join(f"[[beam]]\nra_deg = 0\ndec_deg = {beam}\n" for beam in range(TIMED_BEAMS))
    with tempfile.TemporaryDirectory() as folder:
        text, noise, rows, profile = (Path(folder, n) for n in ("s.toml", "n.h5", "r.h5", "p.json"))
        text.write_text(scene)
        run(program, "simulate", text, "-o", noise)
        times_s = []
        for _ in range(3):
            run(
                program, "search", noise, "-o", rows, "--profile-json", profile, "--force", *options
            )
            times_s.append(json.loads(profile.read_text())["search_s"])
        return float(1000 * np.median(times_s) / TIMED_BEAMS)


def half_point_hz(program: Path, options: list[str], seed: int) -> float:
    strengths = ",".join(f"{cn0_hz:.3f}" for cn0_hz in np.geomspace(0.09, 0.42, 8))
    bench = f"bench recovery --json --duration {DURATION_S} --polarizations 2 --false-alarms 1"
    bench += f" --drifts 5 --trials 150 --cn0 {strengths} --seed {seed}"
    rows = json.loads(run(program, *bench.split(), *options))["rows"]
    shares = np.maximum.accumulate([row["recovered_percent"] for row in rows])
    return float(np.exp(np.interp(50, shares, np.log([row["cn0_hz"] for row in rows]))))


def coherent_limit_hz() -> float:
    """Where a tone's mean power, summed over two polarisations, meets one false alarm a scan."""
    trials = SAMPLE_RATE_HZ * DURATION_S * DRIFT_SPAN_HZ_S * DURATION_S**2
    threshold = math.log(trials)
    threshold += math.log(1 + threshold)
    return (threshold - 2) / (2 * DURATION_S)


def plot(points: dict[str, list[float]], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "multibeam"})
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    for name, (cost, cn0_hz) in points.items():
        axes.loglog(cost, cn0_hz, "C0o")
        axes.annotate(name, (cost, cn0_hz), (6, -11), textcoords="offset points", color="C0")
    levels = {f"turboSETI at {drift:g} Hz/s": each for drift, each in TURBO_SETI_CN0_HZ.items()}
    for name, cn0_hz in {**levels, "fully coherent limit": coherent_limit_hz()}.items():
        colour = "C1" if name in levels else "C2"
        axes.axhline(cn0_hz, color=colour, linestyle="--")
        place = axes.get_yaxis_transform()
        axes.text(0.99, 1.02 * cn0_hz, name, color=colour, ha="right", transform=place)
    axes.set(xlabel="time for one subband (ms)", ylabel="C/N0 at which half are found (Hz)")
    axes.set_yticks([0.05, 0.1, 0.2, 0.4, 0.8])
    axes.minorticks_off()
    axes.set_xticks([20, 30, 50, 70, 100])
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file to add to")
    parser.add_argument("--program", type=Path, default=Path("build/multibeam"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="an SVG file")
    given = parser.parse_args()
    points = json.loads(given.results.read_text()) if given.results.exists() else {}
    for name, settings in PLANS.items():
        if name not in points:
            options = [word for setting in settings for word in ("--set", setting)]
            cn0_hz = half_point_hz(given.program.resolve(), options, given.seed)
            points[name] = [round(cost_ms(given.program.resolve(), options), 1), round(cn0_hz, 3)]
            given.results.write_text(json.dumps(points) + "\n")
        print("{}: {} ms, {} Hz".format(name, *points[name]), flush=True)
    if given.plot:
        plot(points, given.plot)


if __name__ == "__main__":
    main()
