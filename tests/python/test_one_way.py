"""A scene gives the same rows however its samples are stored, split or fed, in any memory."""

import re
import subprocess

import h5py
import numpy as np
import pytest

SEEDS = range(3)
# They depend on a file's name or date, which a pipe and bare samples lack.
NOT_COMPARED = {"mjd", "ra_deg", "dec_deg"}


def tones(rng, band_hz, strengths_hz):
    return "".join(
        f"[[signal]]\nkind = 'tone'\noffset_hz = {rng.uniform(-0.4, 0.4) * band_hz}\n"
        f"drift_hz_s = {rng.uniform(-0.9, 0.9)}\ncn0_hz = {cn0_hz}\n"
        for cn0_hz in strengths_hz
    )


@pytest.fixture
def rows_of(program, tmp_path):
    """The rows with much memory, once they are seen to be those with the least that will do."""

    def search(arguments, piped):
        command = [program, "search", *map(str, arguments), "-o", "found.h5", "--force"]
        command += ["--max-drift", "1", "--device", "cpu"]
        return subprocess.run(command, cwd=tmp_path, input=piped, capture_output=True)

    def table(done):
        assert done.returncode == 0, done.stderr
        with h5py.File(tmp_path / "found.h5") as file:
            rows = file["detections"][:]
        return {name: rows[name].tobytes() for name in set(rows.dtype.names) - NOT_COMPARED}

    def rows(*arguments, piped=b""):
        refusal = search([*arguments, "--memory", "1MiB"], piped)
        least = re.search(rb"at least ([\d.]+) MiB", refusal.stderr)
        assert least, refusal.stderr
        much = table(search([*arguments, "--memory", "4GiB"], piped))
        little = table(search([*arguments, "--memory", f"{float(least[1]) + 1}MiB"], piped))
        assert much == little and len(much["power"]) >= 2 * 8
        return much

    return rows


def split_guppi(path, first_blocks):
    """Gives the first name of a sequence of two files."""
    data = path.read_bytes()
    blocks = [found.start() for found in re.finditer(re.escape(data[:80]), data)]
    assert len(blocks) > first_blocks
    for index, part in enumerate((data[: blocks[first_blocks]], data[blocks[first_blocks] :])):
        path.with_name(f"split.{index:04}.raw").write_bytes(part)
    return "split.0000.raw"


@pytest.mark.parametrize("seed", SEEDS)
def test_voltages(run, rows_of, tmp_path, seed):
    rng = np.random.default_rng(seed)
    rate_hz = [16384, 48000, 62500][seed]
    (tmp_path / "scene.toml").write_text(
        f"seed = {seed}\nsample_rate_hz = {rate_hz}\nsamples = {rng.integers(600_000, 1_000_000)}\n"
        "start_time = 2026-01-01T00:00:00Z\n" + tones(rng, rate_hz, [30, 100, 1e4])
    )
    run("simulate", "scene.toml", "-o", "whole.raw", cwd=tmp_path)
    run("convert", "whole.raw", "whole.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "whole.h5") as file:
        samples = file["samples"][:]
    stored = samples.view("f4").astype("i1").tobytes()
    (tmp_path / "whole.bin").write_bytes(stored)
    cuts_s = [0, *sorted(rng.integers(1, samples.size // 1000, 2) * 1000 / rate_hz), 1000]
    for index in range(3):
        span = f"{cuts_s[index]}:{cuts_s[index + 1]}"
        run("convert", "whole.raw", f"part{index}.h5", "--time", span, cwd=tmp_path)

    blocks = ["--set", "block_s=4", "--set", "whole_scan_s=0"]  # as a pipe must be searched
    bare = ["--datatype", "ci8", "--sample-rate", rate_hz, "--center-frequency", "1420MHz"]
    expected = rows_of("whole.raw", *blocks)
    assert rows_of(split_guppi(tmp_path / "whole.raw", 1), *blocks) == expected
    assert rows_of("whole.h5", *blocks) == expected
    assert rows_of("part2.h5", "part0.h5", "part1.h5", *blocks) == expected
    assert rows_of("whole.bin", *bare, *blocks) == expected
    assert rows_of("-", *bare, *blocks, piped=stored) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_filterbanks(run, rows_of, tmp_path, seed):
    rng = np.random.default_rng(seed)
    (tmp_path / "scene.toml").write_text(
        f"seed = {seed}\nstart_time = 2026-01-01T00:00:00Z\n"
        + tones(rng, 3 * 16384, [30, 100, 1e4])
        + "[filterbank]\ncoarse_channels = 3\nchannels_per_coarse = 16384\nresolution_hz = 1\n"
        + f"spectra = 4\nrows = {rng.integers(10, 40)}\n"
    )
    run("simulate", "scene.toml", "-o", "power.fil", cwd=tmp_path)
    run("convert", "power.fil", "power.h5", cwd=tmp_path)
    assert rows_of("power.fil") == rows_of("power.h5")
