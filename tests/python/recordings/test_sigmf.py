"""SigMF, mostly as its own library writes it, and bare samples."""

import json

import numpy as np
import pytest
import sigmf
from numpy.testing import assert_array_equal
from writers import stored

START = "2025-11-15T17:34:32.232Z"
FIRST = {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": START}
WIDE = [
    f"{t}_{order}" for t in ("f32", "f64", "i32", "i16", "u32", "u16") for order in ("le", "be")
]


def by_library(base, samples, datatype="ci16_le", capture=FIRST):
    data = base.with_suffix(".sigmf-data")
    data.write_bytes(stored(samples, datatype))
    facts = {"core:datatype": datatype, "core:sample_rate": 4e6}
    facts["core:num_channels"] = samples.shape[1]
    recording = sigmf.SigMFFile(data_file=data, global_info=facts)
    recording.add_capture(0, dict(capture))
    recording.tofile(base.with_suffix(".sigmf-meta"))
    return recording


def by_hand(folder, data, captures=(FIRST,), **facts):
    facts = {"datatype": "ci8", "sample_rate": 1000, "version": "1.2.5"} | facts
    document = {"global": {f"core:{key}": value for key, value in facts.items()}}
    (folder / "a.sigmf-meta").write_text(json.dumps(document | {"captures": captures}))
    (folder / "a.sigmf-data").write_bytes(data)
    return folder / "a.sigmf-meta"


@pytest.mark.parametrize("datatype", [kind + t for kind in "cr" for t in [*WIDE, "i8", "u8"]])
def test_every_datatype(read, counts, tmp_path, datatype):
    samples = counts(333, 1 if datatype.endswith("le") else 3)
    by_library(tmp_path / "a", samples, datatype)
    got = read(tmp_path / "a.sigmf-meta")
    assert_array_equal(got.data[:, 0, 0].T, samples if datatype[0] == "c" else samples.real)
    assert (got.sample_rate_hz, got.center_frequency_hz, got.start_time) == (4e6, [1e8], START)
    assert got.real_valued == (datatype[0] == "r") and not got.warnings


@pytest.mark.parametrize("ending", ["sigmf", "sigmf.gz", "sigmf.xz", "sigmf.zip"])
def test_archives(read, counts, tmp_path, ending):
    samples = counts(70_001, 1)
    by_library(tmp_path / "a", samples).tofile(tmp_path / f"packed.{ending}")
    got = read(tmp_path / f"packed.{ending}")
    assert_array_equal(got.data.ravel(), samples.ravel())
    assert not got.warnings


def test_a_collection_lines_its_streams_up_as_beams(read, counts, tmp_path):
    east, west = counts(9000, 1), counts(9000, 1)
    by_library(tmp_path / "east", east)
    by_library(tmp_path / "west", west, capture=FIRST | {"core:datetime": START[:-2] + "3Z"})
    names = ["east.sigmf-meta", "west.sigmf-meta"]
    sigmf.SigMFCollection(names, base_path=tmp_path).tofile(tmp_path / "both")
    got = read(tmp_path / "both.sigmf-collection")
    assert [beam["name"] for beam in got.beams] == ["east", "west"]
    absent = np.full(4000, np.nan)
    assert_array_equal(got.data[:, 0, 0], [[*east[:, 0], *absent], [*absent, *west[:, 0]]])
    alone = read(tmp_path / "both.sigmf-collection", "--dataset", "west")
    assert_array_equal(alone.data.ravel(), west.ravel())


def test_captures_give_gaps_and_retunes(read, tmp_path):
    captures = [
        FIRST | {"core:global_index": 500},
        {"core:sample_start": 100, "core:global_index": 600, "core:frequency": 1e8},
        {"core:sample_start": 200, "core:global_index": 750, "core:frequency": 1e8},
        {"core:sample_start": 300, "core:frequency": 1.5e8},
        {"core:sample_start": 400, "core:datetime": "2025-11-15T17:34:42.232Z"},
    ]
    got = read(by_hand(tmp_path, bytes(1000), captures))
    expected = [(0, 0, 0), (200, 0.25, 0), (300, 0.35, 5e7), (400, 10, 5e7)]
    np.testing.assert_allclose(got.segments, expected, rtol=1e-12)


def test_a_capture_that_is_dated_backwards(read, refusal, tmp_path):
    def dated(second):
        later = {"core:sample_start": 400, "core:datetime": f"2025-11-15T17:34:{second}Z"}
        return by_hand(tmp_path, bytes(1000), [FIRST, later])

    jittered = read(dated(32.5))
    assert (jittered.segments, jittered.warnings) == ([(0, 0, 0)], "")
    assert "--start-time" in refusal(dated(22.0))
    counted = read(dated(22.0), "--start-time", START)
    assert (counted.segments, counted.start_time) == ([(0, 0, 0)], START)


def test_a_foreign_data_file_with_headers(read, counts, tmp_path):
    samples = counts(30)
    first, second = stored(samples[:10], "ci8"), stored(samples[10:], "ci8")
    (tmp_path / "foreign.dat").write_bytes(b"HEAD" + first + b"MID" + second + b"TAIL!")
    captures = [
        FIRST | {"core:sample_start": 7000, "core:header_bytes": 4},
        {"core:sample_start": 7010, "core:header_bytes": 3},
    ]
    got = read(
        by_hand(tmp_path, b"", captures, dataset="foreign.dat", trailing_bytes=5, offset=7000)
    )
    assert_array_equal(got.data.ravel(), samples)
    assert got.segments == [(0, 0, 0)] and not got.warnings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_metadata_as_people_save_it(read, tmp_path, encoding):
    path = by_hand(tmp_path, bytes(8))
    text = """{"global": {"core:datatype": " CI8 ", "core:sample_rate": "4e6", "core:author": "é"},
      // retuned by hand
      "captures": [{"core:sample_start": "0", "core:frequency": "100 MHz",
                    "core:datetime": "15 Nov 2025 18:34:32.232 +0100"}]}"""
    path.write_text(text, encoding, newline="\r\n")
    got = read(path)
    assert (got.sample_rate_hz, got.center_frequency_hz, got.start_time) == (4e6, [1e8], START)


@pytest.mark.parametrize(
    "facts, cause",
    [
        ({"sample_rate": None}, "--sample-rate"),
        ({"sample_rate": "2,400"}, "no comma"),
        ({"datatype": "cf12"}, "not a sample type"),
        ({"num_channels": 10**6}, "1000000 beams"),
        ({"metadata_only": True}, "metadata only"),
        ({"dataset": "absent.bin"}, "missing"),
    ],
)
def test_faulty_metadata_is_refused(refusal, tmp_path, facts, cause):
    assert cause in refusal(by_hand(tmp_path, bytes(8), **facts))


def test_paths_stay_in_the_folder_unless_allowed(read, refusal, tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    outside = by_hand(tmp_path, bytes(8)).with_suffix(".sigmf-data")
    (inner / "link").symlink_to(outside)
    for name in "../a.sigmf-data", str(outside), "link":
        path = by_hand(inner, b"", dataset=name)
        assert "--allow-outside-links" in refusal(path)
        assert read(path, "--allow-outside-links").samples == 4
    path = inner / "all.sigmf-collection"
    path.write_text('{"collection": {"core:streams": [["../a", ""]]}}')
    assert "--allow-outside-links" in refusal(path)


def test_bare_samples(read, refusal, counts, tmp_path):
    samples = counts(99)
    path = tmp_path / "capture.bin"
    path.write_bytes(stored(samples, "cu8") + b"\0")
    assert "--datatype" in refusal(path)
    assert "--sample-rate" in refusal(path, "--datatype", "cu8")
    got = read(path, "--datatype", "cu8", "--sample-rate", "2.4M")
    assert_array_equal(got.data.ravel(), samples)
    assert "ends early" in got.warnings

    path = tmp_path / "gqrx_20200119_110726_162550000_1800000_fc.raw"
    path.write_bytes(stored(samples, "cf32_le"))
    got = read(path)
    assert_array_equal(got.data.ravel(), samples)
    assert (got.sample_rate_hz, got.center_frequency_hz) == (1.8e6, [162.55e6])
    assert got.start_time == "2020-01-19T11:07:26Z"
