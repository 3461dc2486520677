"""Filterbanks as other programs write and read them."""

import json
import struct

import blimpy
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest

AXES = {"fch1": 1420.0, "foff": -1e-3, "tsamp": 2.0, "tstart": 60000.5}


def save_sigproc(path, stored, **keys):
    def text(words):
        return struct.pack("<I", len(words)) + words.encode()

    header = text("HEADER_START")
    for key, value in (AXES | keys).items():
        if isinstance(value, str):
            header += text(key) + text(value)
            continue
        code = "<b" if key == "signed" else "<i" if isinstance(value, int) else "<d"
        header += text(key) + struct.pack(code, value)
    path.write_bytes(header + text("HEADER_END") + stored.tobytes())
    return path


def save_hdf5(path, stored, **storage):
    with h5py.File(path, "w") as file:
        file.attrs["CLASS"] = "FILTERBANK"
        file.create_dataset("data", data=stored, **storage).attrs.update(AXES)
    return path


@pytest.fixture
def power_of(run, tmp_path):
    """The power that the program reads in a file, by way of a copy that h5py unpacks."""

    def convert(path, *options, status=0):
        run("convert", path, tmp_path / "copy.h5", "--force", *options, status=status)
        with h5py.File(tmp_path / "copy.h5") as file:
            return file["data"][:, 0]

    return convert


@pytest.fixture
def noise():
    return np.random.default_rng(3).gamma(9, 8, (7, 1, 5003)).astype("f4")


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_sigproc_integers(power_of, tmp_path, bits):
    power = np.random.default_rng(bits).integers(0, 2**bits, (5, 24))
    planes = power[..., None] >> np.arange(bits) & 1
    stored = np.packbits(planes.ravel(), bitorder="little")
    path = save_sigproc(tmp_path / "a.fil", stored, nchans=24, nbits=bits)
    assert np.array_equal(power_of(path), power)


def test_sigproc_signed_bytes(power_of, tmp_path):
    power = np.arange(-12, 12, dtype="i1").reshape(3, 8)
    path = save_sigproc(tmp_path / "a.fil", power, nchans=8, nbits=8, signed=-1)
    assert np.array_equal(power_of(path), power)


@pytest.mark.parametrize("keys", [{}, {"signed": 1}, {"signed": -1}])
@pytest.mark.parametrize("dtype, mean", [("i1", 0), ("i1", 12), ("u1", 128)])
def test_bytes_show_their_own_sign(power_of, tmp_path, keys, dtype, mean):
    power = np.random.default_rng(1).normal(mean, 8, (8, 999)).round().astype(dtype)
    path = save_sigproc(tmp_path / "a.fil", power, nchans=999, nbits=8, **keys)
    assert np.array_equal(power_of(path), power)


def test_clipped_and_blanked_bytes_stay_unsigned(power_of, tmp_path):
    power = np.random.default_rng(1).poisson(6, (8, 999)).astype("u1")
    power[:, :50], power[:, 50:100] = 0, 255
    path = save_sigproc(tmp_path / "a.fil", power, nchans=999, nbits=8, signed=1)
    assert np.array_equal(power_of(path), power)


def test_unknown_keys_are_passed_over(power_of, tmp_path, noise):
    keys = {"novel": 4, "nchans": 5003, "hour": 0.5, "observer": "A. N. Other", "nbits": 32}
    path = save_sigproc(tmp_path / "a.fil", noise, **keys, last="x")
    assert np.array_equal(power_of(path), noise[:, 0])


@pytest.mark.parametrize("gain", [0.01, 0.2, 5])
def test_unequal_polarisations_count_alike(power_of, tmp_path, noise, gain):
    xx, yy = noise, noise[:, :, ::-1]
    path = save_hdf5(tmp_path / "a.h5", np.concatenate([xx, gain * yy], axis=1))
    assert power_of(path) == pytest.approx((xx + yy)[:, 0], rel=0.02)


@pytest.mark.parametrize("gain", [0.2, 0.5, 0.8])
def test_stokes_q_is_left_out_though_it_is_never_negative(power_of, tmp_path, gain):
    xx, yy = np.random.default_rng(1).normal(1, 0.01, (2, 8, 1, 999)).astype("f4")
    stokes = np.concatenate([xx + gain * yy, xx - gain * yy], axis=1)
    assert np.array_equal(power_of(save_hdf5(tmp_path / "a.h5", stokes)), stokes[:, 0])


@pytest.mark.parametrize("ra, dec", [(20.5, -11.5), (307.5, -11.5), (203000.0, -113000.0)])
def test_a_pointing_in_hours_degrees_or_packed(run, tmp_path, noise, ra, dec):
    with h5py.File(save_hdf5(tmp_path / "a.h5", noise), "r+") as file:
        file["data"].attrs.update(src_raj=ra, src_dej=dec, telescope_id=21)
    info = json.loads(run("info", tmp_path / "a.h5", "--json").stdout)
    assert (info["ra_deg"], info["dec_deg"], info["site"]) == (307.5, -11.5, "FAST")


@pytest.mark.parametrize("frame", ["barycentric", "pulsarcentric"])
def test_moved_frequencies_are_not_corrected_again(run, tmp_path, noise, frame):
    noise[:, :, 2000] *= 9
    keys = {"nchans": 5003, "nbits": 32, "src_raj": 1e4, "src_dej": 1e4, frame: 1}
    run("convert", save_sigproc(tmp_path / "a.fil", noise, **keys), tmp_path / "a.h5")
    run("search", "a.h5", "-o", "d.csv", cwd=tmp_path)
    run("sift", "d.csv", "--site", "PKS", "-o", "c.csv", cwd=tmp_path)
    top = pd.read_csv(tmp_path / "c.csv").iloc[0]
    expected_hz = top.frequency_hz if frame == "barycentric" else np.nan
    assert np.array_equal(top.barycentric_frequency_hz, expected_hz, equal_nan=True)


def test_pixels_of_very_many_spectra_are_sifted(run, tmp_path):
    power = np.random.default_rng(1).normal(1, 2e-6, (16, 512)).astype("f4")
    power[:, 300] += 2e-5
    keys = {"nchans": 512, "nbits": 32, "fch1": 9e3, "foff": -10.0, "tsamp": 2e4}
    run("search", save_sigproc(tmp_path / "a.fil", power, **keys), "-o", tmp_path / "d.csv")
    said = run("sift", tmp_path / "d.csv", "--sefd", "10", "-o", tmp_path / "c.csv")
    assert "boost" not in said.stderr
    assert pd.read_csv(tmp_path / "c.csv").frequency_hz[0] == pytest.approx(6e9, abs=5e6)


def test_a_size_that_was_never_written_is_refused(refusal, tmp_path):
    path = save_hdf5(tmp_path / "a.h5", None, shape=(64, 1, 1 << 33), dtype="f4", chunks=True)
    assert "never written" in refusal(path)
    layout = h5py.VirtualLayout((64, 1, 1 << 33), "f4")
    layout[:1, :, :64] = h5py.VirtualSource(path.name, "data", layout.shape)[:1, :, :64]
    with h5py.File(tmp_path / "view.h5", "w") as file:
        file.create_virtual_dataset("data", layout).attrs.update(AXES)
    assert "never written" in refusal(tmp_path / "view.h5")


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_an_unwritten_chunk_is_missing(power_of, tmp_path, compression):
    storage = {"shape": (4, 1, 50), "dtype": "f4", "chunks": (2, 1, 20)}
    with h5py.File(
        save_hdf5(tmp_path / "a.h5", None, **storage, compression=compression), "r+"
    ) as file:
        file["data"][:2] = file["data"][2:, :, :40] = 5
    expected = np.full((4, 50), 5.0)
    expected[2:, 40:] = np.nan
    assert np.array_equal(power_of(tmp_path / "a.h5"), expected, equal_nan=True)


def test_polarisations_are_added_and_stokes_parameters_are_not(power_of, tmp_path, noise):
    xx, yy, cross = noise, noise[::-1], noise - 72
    for products in [xx, yy, cross, cross], [xx + yy, xx - yy, cross, cross]:
        stored = np.concatenate(products, axis=1)
        fil = save_sigproc(tmp_path / "a.fil", stored, nchans=5003, nbits=32, nifs=4)
        h5 = save_hdf5(tmp_path / "a.h5", stored, chunks=(2, 3, 999), **hdf5plugin.Bitshuffle())
        for path in fil, h5:
            assert np.array_equal(power_of(path), (xx + yy)[:, 0])


@pytest.mark.parametrize(
    "dtype, storage",
    [
        ("f4", {}),
        (">f4", {}),
        ("f4", {"chunks": (3, 1, 1000)}),
        ("f4", {"compression": "gzip", "shuffle": True}),
        ("f4", {"chunks": (3, 1, 4099), **hdf5plugin.Bitshuffle()}),
        ("f8", {"chunks": (7, 1, 5003), **hdf5plugin.Bitshuffle(cname="zstd")}),
        ("u2", {"chunks": (1, 1, 5003), **hdf5plugin.Bitshuffle(nelems=64, cname="none")}),
        ("u1", {"chunks": (1, 1, 5), **hdf5plugin.Bitshuffle()}),
    ],
)
def test_hdf5_however_it_is_stored(power_of, tmp_path, noise, dtype, storage):
    stored = noise.astype(dtype)
    assert np.array_equal(power_of(save_hdf5(tmp_path / "a.h5", stored, **storage)), stored[:, 0])


def test_a_damaged_chunk_spoils_only_its_part(run, power_of, tmp_path):
    power = np.ones((3, 1, 1 << 20), "f4")
    path = save_hdf5(tmp_path / "a.h5", power, chunks=(1, 1, 1 << 20), **hdf5plugin.Bitshuffle())
    with h5py.File(path) as file:
        offset = file["data"].id.get_chunk_info(1).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 500)
        file.write(b"\xff" * 200)
    power[1] = np.nan
    assert np.array_equal(power_of(path, status=4), power[:, 0], equal_nan=True)
    path.write_bytes(path.read_bytes()[:-100])
    assert "cut short" in run("info", path, status=2).stderr


def test_a_damaged_chunk_does_not_hide_what_the_ifs_are(run, tmp_path):
    power = np.random.default_rng(1).gamma(9, 8, (16, 2, 2048)).astype("f4")
    path = save_hdf5(tmp_path / "a.h5", power, chunks=(8, 2, 2048), compression="gzip")
    with h5py.File(path) as file:
        offset = file["data"].id.get_chunk_info(1).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 500)
        file.write(b"\xff" * 200)
    assert json.loads(run("info", path, "--json").stdout)["summed_ifs"] == 2


def test_a_copy_does_not_keep_a_telescope_that_was_replaced(run, tmp_path, noise):
    save_sigproc(tmp_path / "a.fil", noise, nchans=5003, nbits=32, telescope_id=6)
    run("convert", "a.fil", "b.fil", "--site", "50,7,300", cwd=tmp_path)
    assert json.loads(run("info", tmp_path / "b.fil", "--json").stdout)["site"] == ""


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"nchans": 0}, "0 channels"),
        ({"nchans": 1 << 30}, "no whole row"),
        ({"nbits": 3}, "3 bits"),
        ({"foff": 0.0}, "foff"),
        ({"tsamp": float("nan")}, "tsamp"),
        ({"data_type": 2}, "not a filterbank"),
    ],
)
def test_a_wrong_header_is_named(refusal, tmp_path, keys, cause):
    keys = {"nchans": 8, "nbits": 32} | keys
    assert cause in refusal(save_sigproc(tmp_path / "a.fil", np.ones(16, "f4"), **keys))


@pytest.mark.parametrize("name", ["power.fil", "power.h5"])
def test_blimpy_finds_a_tone_in_converted_voltages(run, tmp_path, name):
    times_s = np.arange(40_000) / 4096
    with h5py.File(tmp_path / "iq.h5", "w") as file:
        file["samples"] = [0 * times_s, 3 * np.exp(2j * np.pi * 500 * times_s)]
        file.attrs.update(sample_rate_hz=4096, center_frequency_hz=1e9, source_name="Ross 128")
    command = "convert", tmp_path / "iq.h5", tmp_path / name, "--resolution", "4Hz"
    assert "--beams" in run(*command, status=2).stderr
    run(*command, "--integration", "1", "--beams", "1", "--ra", "176.9", "--dec", "-0.8")

    waterfall = blimpy.Waterfall(str(tmp_path / name))
    frequencies_mhz, power = waterfall.grab_data()
    assert power.shape == (9, 1024)
    assert waterfall.header["tsamp"] == 1 and waterfall.header["source_name"] == "Ross 128"
    assert waterfall.header["src_raj"].deg == pytest.approx(176.9)
    assert waterfall.header["src_dej"].deg == pytest.approx(-0.8)
    assert frequencies_mhz[power.argmax(axis=1)] == pytest.approx(1000.0005, abs=1e-9)
    assert power.max(axis=1) == pytest.approx(9 * 1024, rel=1e-5)
    assert json.loads(run("info", tmp_path / name, "--json").stdout)["channel_step_hz"] == -4
