"""Filterbanks as other programs write and read them."""

import json
import struct

import blimpy
import h5py
import hdf5plugin
import numpy as np
import pytest

AXES = {"fch1": 1420.0, "foff": -1e-3, "tsamp": 2.0, "tstart": 60000.5}


def save_sigproc(path, stored, **keys):
    def text(words):
        return struct.pack("<I", len(words)) + words.encode()

    header = text("HEADER_START")
    for key, value in (AXES | keys).items():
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


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"nchans": 0}, "0 channels"),
        ({"nchans": 1 << 30}, "no whole row"),
        ({"nbits": 3}, "3 bits"),
        ({"foff": 0.0}, "foff"),
        ({"tsamp": float("nan")}, "tsamp"),
        ({"data_type": 2}, "not a filterbank"),
        ({"novel": 1}, "novel"),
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
