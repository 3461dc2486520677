"""Interference takes no more memory than the search has set aside for a block."""

import subprocess
import sys

import h5py
import numpy as np
import pytest

RATE_HZ, SAMPLES = 9765.625, 1 << 20
BLOCK_MIB = 8
# A process begins with its parent's peak, so a small one stands between.
PEAK_OF = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def add_pulsed_lines(samples):
    time_s = np.arange(SAMPLES) / RATE_HZ
    for line in range(12):
        on = (time_s + 0.13 * line) % (1 + 0.07 * line) < 0.3
        samples[on] += 1.75 * np.exp(2j * np.pi * time_s[on] * (770 * line - 4500))


def add_rapid_impulses(samples):
    samples[300_000:500_000:176] += 60


@pytest.mark.parametrize("interfere", [add_pulsed_lines, add_rapid_impulses])
def test_interference_costs_under_one_block_more_than_noise(program, tmp_path, interfere):
    def peak_mib(samples):
        with h5py.File(tmp_path / "scan.h5", "w") as file:
            file["samples"] = samples
            file.attrs.update(sample_rate_hz=RATE_HZ, center_frequency_hz=1420e6)
        search = "search scan.h5 --max-drift 0.2 --threads 1 --device cpu -o found.h5 --force"
        command = [sys.executable, "-c", PEAK_OF, program, *search.split()]
        return float(subprocess.check_output(command, cwd=tmp_path))

    samples = (np.random.default_rng(1).standard_normal(2 * SAMPLES, "f4") * 0.7).view("c8")
    # Steady noise is not searched for strong lines at all. A lull makes it so, and is left in.
    with_lull = samples.copy()
    with_lull[:400_000] *= 0.85
    in_noise_mib = peak_mib(with_lull)
    interfere(samples)
    assert peak_mib(samples) < in_noise_mib + BLOCK_MIB


def test_the_pixels_of_hits_are_cut_within_the_memory_that_is_given(program, tmp_path):
    (tmp_path / "scene.toml").write_text(
        'signal = [{ kind = "lines", count = 150, cn0_hz = 4, drift_hz_s = 10 }]'
    )
    subprocess.run([program, "simulate", "scene.toml", "-o", "scan.h5"], cwd=tmp_path, check=True)

    def peak_mib(options):
        search = f"search scan.h5 --kinds carrier --threads 1 --device cpu {options}"
        command = [sys.executable, "-c", PEAK_OF, program, *search.split()]
        return float(subprocess.check_output(command, cwd=tmp_path))

    assert peak_mib("--memory 200MiB -o cramped.hits") < 200 < peak_mib("-o roomy.hits")
    assert (tmp_path / "cramped.hits").read_bytes() == (tmp_path / "roomy.hits").read_bytes()
