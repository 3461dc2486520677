"""`multibeam search` as a user or a batch scheduler meets it."""

import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pandas as pd
import pytest

RATE_HZ = 10_000.0
SMALL_BLOCKS = ["--set", "block_s=3.2768", "--max-drift", "2", "--device", "cpu"]


def write_recording(path, samples, seed=1, **options):
    """Noise with a drifting tone, which gives rows in every block."""
    rng = np.random.default_rng(seed)
    time_s = np.arange(samples) / RATE_HZ
    iq = rng.normal(size=samples) + 1j * rng.normal(size=samples)
    iq += 0.08 * np.exp(2j * np.pi * (1000 * time_s + 0.25 * time_s**2))
    with h5py.File(path, "w") as file:
        file.create_dataset("samples", data=iq.astype(np.complex64), **options)
        file.attrs.update(sample_rate_hz=RATE_HZ, center_frequency_hz=1420e6)
    return path


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("recording") / "night one.h5", 4_000_000)


@pytest.fixture(scope="module")
def unbroken(run, recording):
    output = recording.parent / "unbroken.csv"
    run("search", recording, *SMALL_BLOCKS, "-o", output)
    assert len(pd.read_csv(output)) > 100
    return output.read_text()


def start(program, recording, output, *options):
    command = [program, "search", recording, *SMALL_BLOCKS, "-o", output, *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def journal_size(output):
    try:
        return os.path.getsize(f"{output}.journal")
    except FileNotFoundError:
        return 0


def wait_for_journal(process, output, size=2000):
    while journal_size(output) < size and process.poll() is None:
        time.sleep(0.001)


def test_killed_runs_resume_to_the_same_rows(program, run, recording, unbroken, tmp_path):
    output = tmp_path / "out.csv"
    moments = random.Random(1)
    for _ in range(8):
        process = start(program, recording, output, "--resume", "--threads", "2")
        wait_for_journal(process, output, journal_size(output) + moments.randrange(8000))
        process.kill()
        process.communicate()
        assert not output.exists() or output.read_text() == unbroken
    run("search", recording, *SMALL_BLOCKS, "-o", output, "--resume")
    assert output.read_text() == unbroken
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.csv.json"]


def test_a_full_disk_is_a_machine_failure_that_resumes(run, recording, unbroken, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    arguments = ["search", recording, *SMALL_BLOCKS, "-o", tmp_path / "out.csv"]
    error = run(*arguments, status=3, preexec_fn=fill_disk).stderr.splitlines()[-1]
    assert "disk is full" in error and "--resume" in error
    assert not (tmp_path / "out.csv").exists()
    assert "done already" in run(*arguments, "--resume").stderr
    assert (tmp_path / "out.csv").read_text() == unbroken


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_the_command_that_resumes(program, recording, unbroken, tmp_path, stop):
    output = tmp_path / "it's out.csv"
    process = start(program, recording, output, "--threads", "1")
    wait_for_journal(process, output)
    process.send_signal(stop)
    log = process.communicate()[1]
    assert process.returncode == 128 + stop
    subprocess.run(shlex.split(log.split("run: ")[1]), check=True, capture_output=True)
    assert output.read_text() == unbroken


def test_a_held_or_changed_run_is_refused(program, run, recording, tmp_path):
    copy = shutil.copy(recording, tmp_path / "copy.h5")
    output = tmp_path / "out.h5"
    arguments = ["search", copy, *SMALL_BLOCKS, "-o", output, "--resume"]
    process = start(program, copy, output, "--threads", "1")
    wait_for_journal(process, output)
    process.send_signal(signal.SIGSTOP)
    try:
        assert "another run" in run(*arguments, "--force", status=2).stderr
    finally:
        process.kill()
        process.communicate()
    assert "settings changed" in run(*arguments, "--max-drift", "3", status=2).stderr
    assert "selection changed" in run(*arguments, "--time", "0:9", status=2).stderr
    with h5py.File(copy, "r+") as file:
        file["samples"][5] = 0
    assert "copy.h5 changed" in run(*arguments, status=2).stderr


def test_shards_join_into_the_same_rows(run, recording, unbroken, tmp_path):
    parts = [tmp_path / f"part{index}.h5" for index in range(3)]
    for index, part in enumerate(parts):
        run("search", recording, *SMALL_BLOCKS, "-o", part, "--shard", f"{index}/3")
    run("convert", *reversed(parts), tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text() == unbroken


@pytest.mark.skipif(not shutil.which("mpirun"), reason="Open MPI is not installed")
def test_mpi_ranks_write_the_same_rows(program, recording, unbroken, tmp_path):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    command = [*mpirun, program, "search", recording, *SMALL_BLOCKS, "-o", tmp_path / "out.csv"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if "no MPI" in done.stderr:
        pytest.skip("this build has no MPI")
    assert done.returncode == 0, done.stderr
    assert "3 ranks" in done.stderr
    assert (tmp_path / "out.csv").read_text() == unbroken


def test_a_bad_file_and_a_bad_chunk_leave_the_rest_searched(run, tmp_path):
    night = tmp_path / "night"
    night.mkdir()
    write_recording(night / "a.h5", 100_000)
    (night / "b.h5").write_bytes(b"not a recording" * 100)
    write_recording(night / "c.h5", 100_000, chunks=(4096,), fletcher32=True)
    with h5py.File(night / "c.h5") as file:
        offset = file["samples"].id.get_chunk_info(10).byte_offset
    with open(night / "c.h5", "r+b") as file:
        file.seek(offset)
        file.write(b"damage")

    log = run("search", night, *SMALL_BLOCKS, "-o", tmp_path / "out.csv", status=4).stderr
    assert "b.h5" in log and "c.h5: 4.096 to 4.5056 s not searched" in log
    assert set(pd.read_csv(tmp_path / "out.csv").input) == {0, 2}
    inputs = json.loads((tmp_path / "out.csv.json").read_text())["inputs"]
    damaged = [[part["damaged"] for part in each["not_searched"]] for each in inputs]
    assert damaged == [[], [True], [True]]


def test_a_batch_of_work_units_gives_one_result_each(run, data_dir, tmp_path):
    units = [
        shutil.copy(data_dir / "quick" / "overflow_8bit.sah", tmp_path / name)
        for name in ("a.sah", "b.sah")
    ]
    reference = data_dir / "quick" / "overflow_8bit.result.sah"
    run("search", *units, "-o", tmp_path / "results")
    for unit in units:
        verdict = run("validate", tmp_path / "results" / unit.name, reference, "--strict").stdout
        assert "same order" in verdict
    assert len(list((tmp_path / "results").iterdir())) == 2


def test_a_work_unit_keeps_its_own_search_when_converted_or_among_recordings(
    run, recording, data_dir, tmp_path
):
    unit = data_dir / "quick" / "overflow_8bit.sah"
    run("search", unit, "-o", tmp_path / "alone.csv")
    run("convert", unit, tmp_path / "unit.h5")
    run("search", tmp_path / "unit.h5", recording, "--time", "0:1", "-o", tmp_path / "both.csv")
    inputs = json.loads((tmp_path / "both.csv.json").read_text())["inputs"]
    assert [each["workloads"][0]["work_unit_rules"] for each in inputs] == [True, False]
    run("search", tmp_path / "unit.h5", "-o", tmp_path / "converted.csv")
    assert (tmp_path / "converted.csv").read_text() == (tmp_path / "alone.csv").read_text()
    run("search", unit, "--preset", "quick", "--max-drift", "0", "-o", tmp_path / "preset.csv")
    record = json.loads((tmp_path / "preset.csv.json").read_text())
    assert record["preset"] == "quick"
    assert not record["inputs"][0]["workloads"][0]["work_unit_rules"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set", "spike_tresh=20"], "spike_thresh"),
        (["--preset", "fast"], "quick"),
        (["--device", "tpu"], "not a device"),
        (["--device", "gpu:99"], "GPU"),
        (["--threads", "0"], "--threads"),
        (["--memory", "1MiB"], "at least"),
        (["--shard", "3/3"], "--shard"),
        (["--max-width", "0"], "--max-width is for filterbanks"),
        (["--max-width", "wide"], "not a frequency"),
        (["--max-width", "2GHz"], "max_width_hz"),
        (["--beams", "7"], "no beam"),
        (["--frequency", "1:2"], "1419995000:1420005000 Hz"),
        (["--time", "9:3"], "--time"),
        (["--preset", "full", "--max-drift", "90", "--set", "chirp_resolution=0.001"], "passes"),
        (["--profile-json", "/no/such/folder/p.json"], "folder"),
    ],
)
def test_bad_options_get_one_line_and_change_nothing(run, recording, tmp_path, options, cause):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    log = run("search", recording, "-o", output, "--force", *options, status=2).stderr
    assert len(log.splitlines()) == 1 and cause in log
    assert output.read_text() == "earlier" and list(tmp_path.iterdir()) == [output]


def test_bad_files_get_one_line_that_names_them(run, recording, tmp_path):
    (tmp_path / "empty.h5").touch()
    (tmp_path / "old.csv").write_text("earlier")
    write_recording(tmp_path / "brief.h5", 20)
    before = sorted(tmp_path.iterdir())
    for source, output, cause in [
        ("missing.h5", "out.csv", "missing.h5"),
        ("empty.h5", "out.csv", "empty.h5"),
        ("brief.h5", "out.csv", "at least 64"),
        (recording, "old.csv", "--force"),
        (recording, "out.txt", "out.txt"),
        (recording, "out.sah", "work unit"),
        (recording, "no/out.csv", "folder"),
        (recording, recording, "also an input"),
    ]:
        log = run("search", source, "-o", output, status=2, cwd=tmp_path).stderr
        assert len(log.splitlines()) == 1 and cause in log
    assert sorted(tmp_path.iterdir()) == before


def test_a_tight_memory_is_refused_with_what_would_do(run, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("samples", (1, 2, 5_000_000), "c8", chunks=True)
        file.attrs.update(sample_rate_hz=9765.625, center_frequency_hz=1420e6)
    search = ["search", tmp_path / "a.h5", "--device", "cpu", "--dry-run", "--memory"]
    said = run(*search, "160MiB", status=2).stderr
    least_mib = int(re.search(r"at least (\d+) MiB of memory", said)[1])
    run(*search, f"{least_mib - 1}MiB", status=2)
    least, plenty = (run(*search, f"{size}MiB").stdout for size in (least_mib, 8000))
    assert re.search("blocks of .*", least)[0] == re.search("blocks of .*", plenty)[0]


def test_a_moving_beam_is_never_one_long_block(run, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("samples", (1, 1, 16_000_000), "c8", chunks=True)
        file.attrs.update(sample_rate_hz=4e4, center_frequency_hz=1420e6)
        file.attrs.update(beam_width_deg=0.05, slew_deg_s=0.004)
    search = ["search", tmp_path / "a.h5", "--device", "cpu", "--dry-run"]
    assert "blocks of 1048576 samples" in run(*search).stdout


def test_a_dry_run_writes_nothing_and_warns_of_a_long_search(run, recording, tmp_path):
    for options, blocks in [([], 2), (["--set", "whole_scan_s=0"], 4)]:  # a scan, and its last bit
        said = run("search", recording, *options, "--dry-run", cwd=tmp_path).stdout
        assert f"blocks: {blocks}\n" in said and "found at a C/N0 of" in said
    heavy = ["--preset", "deep", "--set", "chirp_resolution=0.02", "--device", "cpu"]
    done = run("search", recording, *heavy, "--threads", "1", "--dry-run", "-o", tmp_path / "x.h5")
    assert "this will take about" in done.stderr and "--preset quick" in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_profile_accounts_for_each_stage(run, recording, tmp_path):
    options = ["--time", "0:30", "--profile", "--profile-json", tmp_path / "profile.json"]
    table = run("search", recording, *SMALL_BLOCKS, "-o", tmp_path / "out.h5", *options).stdout
    profile = json.loads((tmp_path / "profile.json").read_text())
    stages = {stage["name"]: stage for stage in profile["stages"]}
    assert {"read", "flatten", "spike", "carrier", "write"} <= set("+".join(stages).split("+"))
    assert all(name in table for name in stages)
    assert stages["read"]["calls"] == profile["blocks"] == 10
    assert sum(stage["share"] for stage in stages.values()) == pytest.approx(1)
    assert 0 < profile["search_s"] < profile["wall_s"]
