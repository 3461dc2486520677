"""HDF5 as h5py and MATLAB write it."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

FACTS = {"sample_rate_hz": 1000, "center_frequency_hz": 1.42e9}


def compound(samples, real, imaginary):
    """`real` and `imaginary` are (name, type); a name that ends in '!' is stored first."""
    fields = [imaginary, real] if imaginary[0].endswith("!") else [real, imaginary]
    stored = np.empty(samples.shape, fields)
    stored[real[0]], stored[imaginary[0]] = samples.real, samples.imag
    return stored


def save(path, samples, facts=FACTS, name="samples", **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset(name, data=samples, **storage).attrs.update(facts)
    return path


@pytest.mark.parametrize(
    "store",
    [
        lambda x: x.astype("<c8"),
        lambda x: x.astype(">c16"),
        lambda x: compound(x, ("real", ">i2"), ("imag", ">i2")),
        lambda x: compound(x, ("Real", "f8"), ("Imaginary", "f8")),
        lambda x: compound(x, ("I", "i1"), ("Q", "i1")),
        lambda x: compound(x, ("I", "i4"), ("Q!", "i4")),
        lambda x: compound(x, ("re", "f4"), ("im!", "f4")),
        lambda x: compound(x, ("r", "f2"), ("i", "f2")),
        lambda x: compound(x, ("r", "i8"), ("i", "f4")),
        lambda x: compound(x + 128 + 128j, ("r", "u1"), ("i", "u1")),
        lambda x: np.stack([x.real, x.imag], -1).astype("i2"),
    ],
)
def test_every_complex_spelling(read, counts, tmp_path, store):
    samples = counts(2, 70_001)
    path = save(tmp_path / "a.h5", store(samples), chunks=True, compression="gzip", shuffle=True)
    assert_array_equal(read(path).data[:, 0, 0], samples)


@pytest.mark.parametrize("shape", [(9,), (2, 9), (3, 2, 9), (1, 1, 3, 9), (2, 2, 3, 9)])
def test_every_shape(read, counts, tmp_path, shape):
    samples = counts(*shape)
    centers = [1e9, 2e9, 3e9] if len(shape) == 4 else [1e9]
    got = read(save(tmp_path / "a.h5", samples, FACTS | {"center_frequency_hz": centers}))
    assert got.data.shape == (*shape[:-1], 1, 1, 1)[:3] + (9,)
    assert_array_equal(got.data.ravel(), samples.ravel())
    assert got.center_frequency_hz == centers


@pytest.mark.parametrize(
    "rate", [4e6, np.uint32(4e6), [4e6], np.array([[4e6]], ">f4"), "4e6", np.bytes_("4 MHz")]
)
def test_attributes_of_any_type(read, counts, tmp_path, rate):
    facts = FACTS | {"sample_rate_hz": rate, "start_time": [b"2025-01-02 03:04:05+01:00"]}
    got = read(save(tmp_path / "a.h5", counts(9), facts))
    assert (got.sample_rate_hz, got.start_time) == (4e6, "2025-01-02T02:04:05Z")


def test_beams_and_segments_survive_conversion(run, read, counts, tmp_path):
    segments = [(0, 0, 0), (40, 2.5, 0), (70, 3, -1e3)]
    columns = [("sample_start", "u4"), ("time_s", "f4"), ("frequency_offset_hz", "f8")]
    with h5py.File(save(tmp_path / "a.h5", counts(2, 99)), "a") as file:
        file.attrs.update(beam_width_deg=0.05, slew_deg_s=0.004, source_name="Tau Céti")
        file["beams/name"], file["beams/ra_deg"] = ["on", "off"], [10.5, 11]
        file["segments"] = np.array(segments, columns)
    run("convert", tmp_path / "a.h5", tmp_path / "b.h5", "--dec", "-0:30:00")
    got = read(tmp_path / "b.h5")
    assert got.beams[1] == {"name": "off", "ra_deg": 11, "dec_deg": -0.5}
    assert got.segments == segments
    assert (got.beam_width_deg, got.slew_deg_s, got.source_name) == (0.05, 0.004, "Tau Céti")


@pytest.mark.parametrize("time_first", [False, True])
def test_matlab(read, counts, tmp_path, time_first):
    samples = counts(2, 50)
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["iq"] = compound(samples.T if time_first else samples, ("real", "f8"), ("imag", "f8"))
        file["sample_rate_hz"] = [[48e3]]
        file["start_time"] = np.array([[ord(letter)] for letter in "2025-03-04"], "u2")
        file["iq"].attrs["MATLAB_class"] = np.bytes_("double")
        file["start_time"].attrs["MATLAB_class"] = np.bytes_("char")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    got = read(path)
    assert_array_equal(got.data[:, 0, 0], samples)
    assert (got.sample_rate_hz, got.start_time) == (48e3, "2025-03-04T00:00:00Z")
    assert "--center-frequency" in got.warnings


def test_options_supply_and_correct(read, refusal, counts, tmp_path):
    samples = counts(9)
    path = save(tmp_path / "a.h5", samples, {"start_time": "01/02/2024"}, name="night/a")
    with h5py.File(path, "a") as file:
        file["night/b"] = counts(9)
        file["dangling"] = h5py.SoftLink("/absent")
    assert '--dataset: "night/a", "night/b"' in refusal(path)
    options = ["--dataset", "/night/a"]
    assert "the day or the month" in refusal(path, *options)
    options += ["--start-time", "2024-02-01"]
    assert "--sample-rate" in refusal(path, *options)
    got = read(path, *options, "--sample-rate=2k", "--center-frequency=1420.4MHz", "--swap-iq")
    assert (got.sample_rate_hz, got.center_frequency_hz) == (2000, [1420400000])
    assert_array_equal(got.data.ravel(), samples.imag + 1j * samples.real)


def test_real_numbers_are_voltages_only_if_said_to_be(read, refusal, tmp_path):
    path = save(tmp_path / "a.h5", np.arange(9.0))
    assert "may be power" in refusal(path)
    assert read(path, "--datatype", "rf32").real_valued
    with h5py.File(save(path, np.ones((4, 1, 8)), {}, name="data"), "a") as file:
        file.attrs["CLASS"] = "FILTERBANK"
    assert "power, not voltages" in refusal(path, "--resolution", "1")


@pytest.mark.parametrize(
    "shape, facts, cause",
    [
        ((5000, 9), {}, "5000 beams"),
        ((1, 5, 9), {}, "5 polarisations"),
        ((1, 1, 1, 1, 9), {}, "5 dimensions"),
        ((2**55,), {}, "limit"),
        ((0,), {}, "no usable samples"),
        ((1, 1, 2, 9), {}, "1 values for 2 channels"),
        ((9,), {"sample_rate_hz": -1}, "impossible sample rate"),
        ((9,), {"sample_rate_hz": np.inf}, "not a frequency"),
    ],
)
def test_impossible_files_are_refused(refusal, tmp_path, shape, facts, cause):
    path = save(tmp_path / "a.h5", None, FACTS | facts, shape=shape, dtype="c8", chunks=True)
    assert cause in refusal(path)


def test_a_damaged_chunk_costs_only_its_own_stream(read, counts, tmp_path):
    samples = counts(2, 500)
    path = save(tmp_path / "a.h5", samples, chunks=(1, 500), fletcher32=True)
    with h5py.File(path) as file:
        offset = file["samples"].id.get_chunk_info(1).byte_offset
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"damage")
    data = read(path, status=4).data[:, 0, 0]
    assert_array_equal(data[0], samples[0])
    assert np.isnan(data[1]).all()


def link_externally(file, target):
    file["samples"] = h5py.ExternalLink(f"{target}.h5", "samples")


def link_by_way_of_a_group(file, target):
    file["other"] = h5py.ExternalLink(f"{target}.h5", "/")
    file["samples"] = h5py.SoftLink("/other/samples")


def link_virtually(file, target):
    layout = h5py.VirtualLayout((9,), "c8")
    layout[:] = h5py.VirtualSource(f"{target}.h5", "samples", (9,))
    file.create_virtual_dataset("samples", layout)


def store_externally(file, target):
    file.create_dataset("samples", (9,), "c8", external=[(f"{target}.bin", 0, 72)])


@pytest.mark.parametrize(
    "link", [link_externally, link_by_way_of_a_group, link_virtually, store_externally]
)
def test_links_stay_in_the_folder_unless_allowed(read, refusal, counts, tmp_path, link):
    samples = counts(9).astype("c8")
    inner = tmp_path / "inner"
    inner.mkdir()
    (inner / "up").symlink_to(tmp_path)
    for folder in tmp_path, inner:
        save(folder / "data.h5", samples)
        samples.tofile(folder / "data.bin")

    def linked_to(target):
        with h5py.File(inner / "a.h5", "w") as file:
            file.attrs.update(FACTS)
            link(file, target)
        return inner / "a.h5"

    assert_array_equal(read(linked_to("data")).data.ravel(), samples)
    assert "missing" in refusal(linked_to("absent"))
    for target in "../data", tmp_path / "data", "up/data":
        assert "--allow-outside-links" in refusal(linked_to(target))
        assert_array_equal(read(inner / "a.h5", "--allow-outside-links").data.ravel(), samples)


def test_too_many_blocks_are_refused(run, tmp_path):
    path = save(tmp_path / "a.h5", None, FACTS, shape=(4000, 2**36), dtype="c8", chunks=True)
    assert "too many blocks" in run("search", path, "-o", tmp_path / "b.h5", status=2).stderr
