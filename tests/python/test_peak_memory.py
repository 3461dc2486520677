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
    in_noise_mib = peak_mib(samples)
    interfere(samples)
    assert peak_mib(samples) < in_noise_mib + BLOCK_MIB
