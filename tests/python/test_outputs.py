"""No command loses a file, leaves part of one, or hides a failed write."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

LIGHT = "--kinds spike --set fft_lengths=256 --max-drift 0 --device cpu"
RECOVERY = "bench recovery --device cpu --trials 1 --duration 2 --cn0 50 --drifts 0 --max-drift 0"
# Each command with each option that names an output, and the ending that it takes. IN is an input.
WRITERS = [
    (f"search IN -o OUT {LIGHT}", "scan.h5", ".h5"),
    (f"search scan.h5 --settings IN -o OUT {LIGHT}", "settings.toml", ".csv"),
    (f"search IN -o new.csv --profile-json OUT {LIGHT}", "scan.h5", ".json"),
    ("convert IN OUT", "scan.h5", ".h5"),
    ("convert IN -o OUT", "found.h5", ".h5"),
    ("simulate IN -o OUT", "scene.toml", ".h5"),
    ("simulate IN -o OUT", "scene.toml", ".raw"),
    ("sift IN -o OUT", "found.h5", ".h5"),
    ("sift found.h5 --mask IN -o OUT", "mask.csv", ".dat"),
    ("report IN -o OUT", "ranked.h5", ".html"),
    (f"{RECOVERY} --settings IN --plot OUT", "settings.toml", ".svg"),
]


@pytest.fixture(scope="module")
def inputs(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tone = '[[signal]]\nkind = "tone"\noffset_hz = 900\ncn0_hz = 3000'
    (folder / "scene.toml").write_text(f"samples = 8192\n{tone}")
    (folder / "long.toml").write_text("samples = 1e10")
    (folder / "settings.toml").write_text("spike_thresh = 22")
    (folder / "mask.csv").write_text("1420MHz,1421MHz")
    np.random.default_rng(0).normal(0, 20, 16384).astype("i1").tofile(folder / "samples.json")
    facts = {"core:datatype": "ci8", "core:sample_rate": 1e4, "core:dataset": "samples.json"}
    (folder / "pair.sigmf-meta").write_text(json.dumps({"global": facts}))
    for command in (
        "simulate scene.toml -o scan.h5",
        f"search scan.h5 -o found.h5 {LIGHT}",
        "sift found.h5 -o ranked.h5",
    ):
        run(*command.split(), cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def work_among_inputs(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def stamps_in(folder):
    stamps = {}
    for path in Path(folder).iterdir():
        with h5py.File(path) as file:
            stamps[path.name] = dict(file.attrs), file["samples"][...].tobytes()
    return stamps


def words(command, source, output):
    return command.replace("IN", source).replace("OUT", output).split()


@pytest.mark.parametrize(("command", "source", "ending"), WRITERS)
def test_an_input_is_never_replaced(run, command, source, ending):
    name = shutil.copy(source, f"both{ending}")
    os.symlink(name, f"link{ending}")
    before = contents()
    for output in (name, f"link{ending}"):
        assert "also an input" in run(*words(command, name, output), "--force", status=2).stderr
    assert contents() == before


@pytest.mark.parametrize(("command", "source", "ending"), WRITERS)
def test_an_existing_file_is_replaced_only_by_force(run, command, source, ending):
    old = Path(f"old{ending}")
    old.write_text("precious")
    before = contents()
    assert "--force" in run(*words(command, source, old.name), status=2).stderr
    assert contents() == before
    run(*words(command, source, old.name), "--force")
    assert old.read_bytes() != b"precious"


@pytest.mark.parametrize(("command", "source", "ending"), WRITERS)
def test_a_limit_on_size_is_a_failure_that_leaves_nothing(run, command, source, ending):
    before = contents()
    arguments = words(command, source, f"new{ending}")
    run(*arguments, status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
    assert contents() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "pair.sigmf-meta -o new.csv --profile-json samples.json",
        ". -o new.csv --profile-json scan.h5",
        "scan.h5 -o new.csv --settings new.csv.json --settings settings.toml",
    ],
)
def test_an_input_that_is_not_named_as_the_output_is_kept_too(run, arguments):
    shutil.copy("settings.toml", "new.csv.json")
    before = contents()
    assert "also an input" in run("search", *arguments.split(), "--force", status=2).stderr
    assert contents() == before


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize(
    ("command", "ending"),
    [("sift found.h5", ".h5"), ("sift found.h5", ".csv"), ("report ranked.h5", ".html")],
)
def test_a_recording_that_a_result_names_is_kept(run, command, ending, moved):
    os.rename("scan.h5", f"own{ending}")
    run("search", f"own{ending}", "-o", "found.h5", "--force", *LIGHT.split())
    run("sift", "found.h5", "-o", "ranked.h5", "--force")
    os.mkdir("away")
    output = shutil.move(f"own{ending}", "away") if moved else f"own{ending}"
    before = contents()
    done = run(*command.split(), "--recordings", "away", "-o", output, "--force", status=2)
    assert "also an input" in done.stderr and contents() == before


def test_conversions_and_stamps_keep_what_their_inputs_name(run):
    os.rename("scan.h5", "candidate_0001.h5")
    run("search", "candidate_0001.h5", "-o", "found.h5", "--force", *LIGHT.split())
    run("sift", "found.h5", "--mask", "mask.csv", "-o", "ranked.h5", "--force")
    before = contents()
    for command in (
        "convert found.h5 candidate_0001.h5",
        "convert ranked.h5 mask.csv",
        "stamps ranked.h5 -o .",
    ):
        assert "also an input" in run(*command.split(), "--force", status=2).stderr
    assert contents() == before


def test_python_keeps_what_it_reads():
    multibeam = pytest.importorskip("multibeam")
    shutil.copy("settings.toml", "settings.csv")
    found = multibeam.search("scan.h5", device="cpu", max_drift_hz_s=0)
    before = contents()
    for write in (
        lambda: found.save("scan.h5", overwrite=True),
        lambda: multibeam.sift("found.h5", output="found.h5", overwrite=True),
        lambda: multibeam.sift(found, mask="mask.csv", output="mask.csv", overwrite=True),
        lambda: multibeam.search(
            "scan.h5", settings_file="settings.csv", output="settings.csv", overwrite=True
        ),
    ):
        with pytest.raises(multibeam.InputError, match="also an input"):
            write()
    assert contents() == before


@pytest.mark.parametrize("ending", [".h5", ".csv", ".dat", ".hits"])
def test_a_resumed_run_saves_the_stamps_that_are_missing(run, ending):
    tone = '[[signal]]\nkind = "tone"\ncn0_hz = 100\ndrift_hz_s = 0.5\noffset_hz = {}\n'
    Path("two.toml").write_text("samples = 65536\n" + tone.format(-2000) + tone.format(900))
    os.mkdir("night")
    run("simulate", "two.toml", "-o", "night/two.h5")
    search = ["search", "night", "--max-drift", "1", "--device", "cpu", "--resume", "--keep"]
    run(*search, "whole", "-o", f"whole{ending}")
    whole = stamps_in("whole")
    assert len(whole) == 2

    search += ["night/kept", "-o", f"broken{ending}"]
    obstacle = Path("night/kept", f".{min(whole)}.partial")
    obstacle.mkdir(parents=True)
    run(*search, status=2)
    obstacle.rmdir()
    run(*search)
    assert stamps_in("night/kept") == whole
    if ending != ".hits":
        os.remove(f"night/kept/{max(whole)}")
        run(*search)
        assert stamps_in("night/kept") == whole


def test_resuming_a_finished_run_leaves_its_profile(run):
    search = f"search scan.h5 -o new.h5 --profile-json times.json --resume {LIGHT}".split()
    run(*search)
    before = contents()
    assert "already complete" in run(*search).stdout and contents() == before


def test_stamps_go_by_rank_in_any_order_of_rows(run):
    tone = '[[signal]]\nkind = "tone"\ncn0_hz = 3000\noffset_hz = {}\n'
    Path("three.toml").write_text("samples = 8192\n" + "".join(map(tone.format, (-2e3, 9e2, 3e3))))
    run("simulate", "three.toml", "-o", "three.h5")
    run("search", "three.h5", "-o", "new.h5", *LIGHT.split())
    run("sift", "new.h5", "-o", "new.csv")
    header, *rows = Path("new.csv").read_text().splitlines(keepends=True)
    Path("new.csv").write_text(header + "".join(reversed(rows)))
    run("stamps", "new.csv", "-o", "stamps", "--top", "1")
    assert len(rows) > 1 and os.listdir("stamps") == ["candidate_0001.h5"]


def test_only_a_sidecar_gives_way_to_a_sidecar(run):
    run("convert", "found.h5", "new.csv")
    os.remove("new.csv")
    run("convert", "found.h5", "new.csv")
    Path("other.csv.json").write_text("{}")
    assert "other.csv.json: already" in run("convert", "found.h5", "other.csv", status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(program, stop):
    before = contents()
    with subprocess.Popen(
        [program, "simulate", "long.toml", "-o", "new.h5"],
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not Path(".new.h5.partial").exists():
            time.sleep(0.001)
        process.send_signal(stop)
    assert process.returncode == -stop and contents() == before


@pytest.mark.parametrize("command", ["--version", "info scan.h5", "validate found.h5 found.h5"])
def test_lost_standard_output_is_a_failure(program, command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([program, *command.split()], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 3 and b"standard output" in done.stderr


def test_closed_standard_streams_harm_nothing(program, run):
    search = ["search", "scan.h5", *LIGHT.split(), "-o"]
    run(*search, "open.csv")
    subprocess.run(
        [program, *search, "shut.csv"], check=True, preexec_fn=lambda: os.closerange(0, 3)
    )
    assert Path("shut.csv").read_text() == Path("open.csv").read_text()
