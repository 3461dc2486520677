"""A run is known by its fingerprint: when it resumes, once it is done, and when its shards join."""

import json
import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

LIGHT = "--kinds spike --set fft_lengths=256 --set spike_thresh=9 --max-drift 0 --device cpu"
SEARCH = ["search", *LIGHT.split(), "--set", "block_s=0.8192", "--threads", "1"]
CHANGES = [
    ("--swap-iq", "the way to read"),
    ("--datatype cu8", "the way to read"),
    ("--start-time 2020-01-01", "the way to read"),
    ("--ra 10 --dec 5", "the way to read"),
    ("--set spike_thresh=10", "the settings"),
    ("--frequency 1420MHz:", "the selection"),
]


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = np.random.default_rng(0).normal(0, 20, 1 << 21).round().astype("i1")
    samples.tofile("samples.bin")
    facts = {"core:datatype": "ci8", "core:sample_rate": 1e4, "core:dataset": "samples.bin"}
    document = {"global": facts, "captures": [{"core:frequency": 1420e6}]}
    Path("scan.sigmf-meta").write_text(json.dumps(document))


def change_one_byte(path):
    """Its size and its time of change stay as they were."""
    before = os.stat(path)
    content = bytearray(Path(path).read_bytes())
    content[len(content) * 2 // 3] ^= 1
    Path(path).write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def stop_part_way(run, *arguments):
    run(
        *arguments,
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000,) * 2),
    )
    assert list(Path().glob("*.journal"))


@pytest.mark.parametrize("state", ["stopped.csv", "done.csv", "done.h5", "done.dat"])
def test_resuming_notices_every_change_and_no_clock(run, state):
    search = [*SEARCH, "scan.sigmf-meta", "-o", state, "--resume"]
    stop_part_way(run, *search) if "stopped" in state else run(*search)
    for options, cause in CHANGES:
        said = run(*search, *options.split(), status=2).stderr
        assert cause in said or state.endswith(".dat") and "changed" in said
    change_one_byte("samples.bin")
    assert "changed" in run(*search, status=2).stderr
    change_one_byte("samples.bin")
    os.utime("samples.bin", (4e9, 4e9))
    assert ("already complete" in run(*search).stdout) == ("done" in state)


def test_a_file_that_hdf5_links_to_counts(run):
    run("convert", "scan.sigmf-meta", "behind.h5")
    with h5py.File("front.h5", "w") as file:
        file["samples"] = h5py.ExternalLink("behind.h5", "samples")
        file.attrs.update(sample_rate_hz=1e4, center_frequency_hz=1420e6)
    search = [*SEARCH, "front.h5", "-o", "out.csv", "--resume"]
    run(*search)
    change_one_byte("behind.h5")
    assert "the input front.h5 changed" in run(*search, status=2).stderr
    assert (
        "also an input" in run(*SEARCH, "front.h5", "-o", "behind.h5", "--force", status=2).stderr
    )


def test_shards_join_across_copies_but_not_across_changes(run):
    os.mkdir("copy")
    for name in ("scan.sigmf-meta", "samples.bin"):
        shutil.copy(name, "copy")
    run(*SEARCH, "scan.sigmf-meta", "--shard", "0/2", "-o", "first.h5")
    second = [*SEARCH, "copy/scan.sigmf-meta", "--shard", "1/2", "-o", "second.h5", "--force"]
    join = ["convert", "first.h5", "second.h5", "-o", "both.h5", "--force"]
    run(*second)
    assert "partial" not in run(*join).stderr
    for options, cause in CHANGES:
        run(*second, *options.split())
        assert f"another run, in which {cause}" in run(*join).stderr


def test_shards_of_a_filterbank_join_only_within_a_release(run):
    Path("scene.toml").write_text("[filterbank]\nchannels_per_coarse = 256\nrows = 32\n")
    run("simulate", "scene.toml", "-o", "scan.fil")
    for shard in (0, 1):
        options = ["--set", "block_s=292", "--shard", f"{shard}/2", "-o", f"{shard}.csv"]
        run("search", "scan.fil", "--device", "cpu", *options)
    join = ["convert", "0.csv", "1.csv", "-o", "both.h5", "--force"]
    assert "another release" not in run(*join).stderr
    record = Path("1.csv.json")
    version = json.loads(record.read_text())["program_version"]
    record.write_text(record.read_text().replace(version, "0.0.1"))
    assert "another release" in run(*join).stderr


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9 100%.h5"), "link/../scan.h5"])
def test_a_result_leads_back_to_its_recording(run, name):
    os.makedirs("real/deep")
    os.symlink("real/deep", "link")
    Path("scene.toml").write_text(
        'samples = 8192\n[[signal]]\nkind = "tone"\noffset_hz = 900\ncn0_hz = 3000'
    )
    run("simulate", "scene.toml", "-o", "made.h5")
    os.rename("made.h5", name)
    run("search", name, "-o", "found.h5", *LIGHT.split(), errors="replace")
    run("sift", "found.h5", "-o", "ranked.h5", errors="replace")
    assert "not found" not in run("report", "ranked.h5", "-o", "page.html", errors="replace").stderr
