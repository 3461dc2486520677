"""The Python module, against the command line where both can do the same."""

import os
import pickle
import signal
import threading

import astropy.table
import astropy.time
import h5py
import numpy as np
import pandas as pd
import pytest

multibeam = pytest.importorskip("multibeam", reason="built without -DMULTIBEAM_PYTHON=ON")

RATE_HZ = 8192
FACTS = {"sample_rate_hz": RATE_HZ, "center_frequency_hz": 1420e6}
BRIEF = {"max_drift_hz_s": 2, "device": "cpu"}


def scan(tones, seed=1, beams=2):
    """Noise with tones, each as (beam, offset in Hz, drift in Hz/s)."""
    t = np.arange(1 << 17) / RATE_HZ
    samples = np.random.default_rng(seed).normal(size=(beams, t.size, 2)) @ [1, 1j]
    for beam, offset_hz, drift_hz_s in tones:
        samples[beam] += 0.08 * np.exp(2j * np.pi * (offset_hz + drift_hz_s * t / 2) * t)
    return samples.astype(np.complex64)


def assert_same(table, other):
    pd.testing.assert_frame_equal(pd.DataFrame(table), pd.DataFrame(other), check_exact=True)


@pytest.fixture(scope="module")
def samples():
    return scan([(1, 1000, 0.75), (0, -2000, -1.25)])


@pytest.fixture(scope="module")
def detections(samples):
    return multibeam.search(samples, **FACTS, **BRIEF)


@pytest.fixture
def recording(samples, tmp_path):
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("samples", data=samples).attrs.update(FACTS)
    return tmp_path / "scan.h5"


def test_finds_each_tone_in_its_beam(detections):
    top = np.sort(multibeam.sift(detections)[:2], order="beam")
    assert top["beam"].tolist() == [0, 1]
    assert top["start_frequency_hz"] - 1420e6 == pytest.approx([-2000, 1000], abs=1)
    assert top["drift_hz_s"] == pytest.approx([-1.25, 0.75], abs=0.1)
    assert top["flags"].tolist() == ["", ""]


def test_agrees_with_the_command_line(run, recording, detections, tmp_path):
    run("search", recording, "-o", tmp_path / "hits.csv", "--max-drift", 2, "--device", "cpu")
    run("sift", tmp_path / "hits.csv", "-o", tmp_path / "ranked.h5")
    assert_same(multibeam.read_detections(tmp_path / "hits.csv"), detections)
    assert_same(multibeam.search(recording, **BRIEF), detections)
    ranked = multibeam.sift(multibeam.search(recording, **BRIEF))
    assert_same(multibeam.read_detections(tmp_path / "ranked.h5"), ranked)


@pytest.mark.parametrize(
    "stored",
    [
        lambda x: x.astype(np.complex128),
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: x.astype(">c8"),
        lambda x: x[:, None, None, :],
        lambda x: np.rec.fromarrays([np.zeros(x.shape, "u1"), x])["f1"],
    ],
    ids=["complex128", "fortran", "reversed", "big-endian", "four-axes", "unaligned"],
)
def test_any_storage_of_the_samples_gives_the_same(samples, detections, stored):
    assert_same(multibeam.search(stored(samples), **FACTS, **BRIEF), detections)


def test_takes_numpy_and_astropy_values(samples):
    found = multibeam.search(
        samples,
        **FACTS,
        **BRIEF,
        start_time=astropy.time.Time(60000.5, format="mjd"),
        beams=np.int64(1),
        fft_lengths=2 ** np.arange(12, 14),
        kinds=None,
    )
    assert set(found["beam"]) == {1} and set(found["fft_length"]) <= {4096, 8192}
    assert found["mjd"] == pytest.approx(60000.5 + found["time_s"] / 86400, abs=1e-9)


def test_a_filterbank_takes_the_widest_line_and_voltages_do_not(run, samples, tmp_path):
    power = np.random.default_rng(1).gamma(102, size=(16, 4096))
    table = multibeam.search(power, resolution_hz=2.79, integration_s=18.25, max_width_hz=250)
    assert table.run["settings"]["max_width_hz"] == 250
    assert table.dtype.names[-4:] == ("width_hz", "lines", "spacing_hz", "origin")
    (tmp_path / "scene.toml").write_text("[filterbank]\nchannels_per_coarse = 4096")
    run("simulate", "scene.toml", "-o", "scan.h5", cwd=tmp_path)
    run("search", "scan.h5", "--max-width", "0.25kHz", "-o", "out.h5", cwd=tmp_path)
    assert multibeam.read_detections(tmp_path / "out.h5").run["settings"]["max_width_hz"] == 250
    with pytest.raises(multibeam.InputError, match="max_width_hz= is for filterbanks"):
        multibeam.search(samples, sample_rate_hz=1e4, max_width_hz=250)


def test_tables_are_plain_enough_for_other_libraries(detections):
    assert set(pd.DataFrame(detections)["kind"]) == {"spike", "carrier"}
    assert astropy.table.Table(detections)["power"].max() == detections["power"].max()
    assert type(detections["power"]) is np.ndarray
    assert (detections["kind"] == "carrier").any()


def test_a_selection_remembers_its_run(detections, tmp_path):
    chosen = pickle.loads(pickle.dumps(detections[detections["beam"] == 1][::-1]))
    chosen.save(tmp_path / "chosen.h5")
    read = multibeam.read_detections(tmp_path / "chosen.h5")
    assert_same(read, chosen)
    assert_same(read.best, detections.best)
    assert read.run["settings"]["drift_ranges"][0]["limit_hz_s"] == 2
    assert len(multibeam.sift(detections[:0])) == 0
    with pytest.raises(ValueError, match="lost the record"):
        multibeam.sift(np.asarray(detections))


def test_off_scans_and_masks_flag(detections):
    off = multibeam.search(scan([(0, 1000, 0.75)], seed=2, beams=1), **FACTS, **BRIEF)
    with pytest.warns(UserWarning):  # the arrays have no start times
        ranked = multibeam.sift(detections, off=[off], mask=[(1420e6 - 2100, 1420e6 - 1900)])
    real = ranked[ranked["false_alarms"] < 1e-6]
    assert dict(zip(real["beam"], real["flags"], strict=True)) == {0: "masked", 1: "off_source"}


def test_writes_a_report(recording, tmp_path):
    multibeam.sift(multibeam.search(recording, **BRIEF), output=tmp_path / "ranked.h5")
    multibeam.report(tmp_path / "ranked.h5", tmp_path / "report.html")
    assert "scan.h5" in (tmp_path / "report.html").read_text()


def test_open_gives_metadata_and_samples_while_h5py_holds_the_file(recording, samples):
    with h5py.File(recording) as file, multibeam.open(recording, slew_deg_s=0.25) as opened:
        assert (opened.shape, opened.duration_s) == ((2, 1, 1, 1 << 17), 16)
        assert (opened.center_frequency_hz, opened.slew_deg_s) == (1420e6, 0.25)
        assert np.array_equal(opened.read(5, 100, beam=1), file["samples"][1, 5:105])
        assert np.array_equal(opened.read(131000, 500), samples[0, 131000:])
        with pytest.raises(IndexError):
            opened.read(beam=2)
    with pytest.raises(ValueError, match="closed"):
        opened.read()


def test_bad_input_raises_ordinary_exceptions(samples, recording):
    with pytest.raises(FileNotFoundError):
        multibeam.search("no-such-file.h5")
    with pytest.raises(FileExistsError):
        multibeam.search(samples, **FACTS, output=recording)
    with pytest.raises(ValueError, match="sample_rate_hz="):
        multibeam.search(samples)
    with pytest.raises(ValueError, match="did you mean spike_thresh"):
        multibeam.search(samples, **FACTS, spike_threshold=20)
    with pytest.raises(ValueError, match="lower first"):
        multibeam.search(samples, **FACTS, time_s=(5, 1))
    with pytest.raises(ValueError, match="last axis"):
        multibeam.search(samples.T, **FACTS)
    with pytest.raises(ValueError, match="cannot be resumed"):
        multibeam.search(samples, **FACTS, output=recording, resume=True)
    latin = recording.rename(recording.with_name(os.fsdecode(b"\xe9.h5")))
    with pytest.raises(multibeam.InputError, match="holds no detections"):
        multibeam.read_detections(latin)
    with pytest.raises(TypeError, match="complex"):
        multibeam.search(samples.real, **FACTS)
    with pytest.raises(TypeError, match="threads"):
        multibeam.search(samples, **FACTS, threads="two")


def test_another_thread_can_run_and_press_ctrl_c(samples):
    # A shell starts its background jobs with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    under_way = threading.Event()
    shares = []

    def progress(now):
        shares.append(now.share)
        under_way.set()

    def press():
        under_way.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        multibeam.search(
            np.tile(samples, 8), **FACTS, preset="deep", device="cpu", progress=progress
        )
    assert shares[-1] < 0.5


def test_shows_progress_when_asked(samples, capsys):
    multibeam.search(samples, **FACTS, **BRIEF, progress=True)
    assert "searching: " in capsys.readouterr().err


def test_every_path_may_start_at_home(run, tmp_path, monkeypatch):
    home, elsewhere = tmp_path / "home", tmp_path / "elsewhere"
    (home / "scratch").mkdir(parents=True)
    elsewhere.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(elsewhere)
    (home / "scene.toml").write_text(
        'samples = 65536\n[[signal]]\nkind = "tone"\ncn0_hz = 30\noffset_hz = 900\n'
    )
    run("simulate", home / "scene.toml", "-o", home / "scan.h5")
    paths = {"scratch": "~/scratch", "keep": "~/kept", "output": "~/found.h5"}
    multibeam.search("~/scan.h5", kinds=["carrier"], max_drift_hz_s=0.1, **paths)
    multibeam.stamps(multibeam.sift("~/found.h5"), "~/stamps", top=1)
    assert list((home / "kept").iterdir()) and list((home / "stamps").iterdir())
    assert not list(elsewhere.iterdir())
    with pytest.raises(multibeam.InputError, match=str(home / "none.bfr5")):
        multibeam.open("~/scan.h5", beam_recipe="~/none.bfr5")
