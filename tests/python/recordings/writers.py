"""Stores samples in the formats that several tests need."""

import struct

import digital_rf
import numpy as np

START_S = 1_700_000_001  # a whole number of samples at 200/3 Hz too
START = "2023-11-14T22:13:21Z"


def stored(samples, datatype):
    """The bytes of `samples`, whose last axis is the fastest."""
    bits = int(datatype[2:].split("_")[0])
    parts = np.stack([samples.real, samples.imag], -1) if datatype[0] == "c" else samples.real
    zero = 2 ** (bits - 1) if datatype[1] == "u" else 0
    order = ">" if datatype.endswith("_be") else "<"
    return (parts + zero).astype(f"{order}{datatype[1]}{bits // 8}").tobytes()


def guppi_block(data, **cards):
    cards = {
        "BLOCSIZE": len(data), "NPOL": 4, "OBSNCHAN": 2, "OBSFREQ": 1420, "OBSBW": 0.002,
        "TBIN": 0.001, "PKTIDX": 0, "STT_IMJD": 60000, "STT_SMJD": "'3600    '",
    } | cards  # fmt: skip
    lines = [f"{key:8}= {value:>20}" for key, value in cards.items()] + ["END"]
    header = "".join(line.ljust(80) for line in lines).encode()
    unit = 512 if cards.get("DIRECTIO") else 1
    return b"".join(part + b"\xff" * (-len(part) % unit) for part in (header, data))


VDIF_SAMPLES = 64


def vdif_frame(index, samples, thread=0):
    """Complex bytes with no rate in the header, at eight frames a second."""
    second, number = divmod(index, 8)
    data = stored(samples, "cu8")
    words = 1000 + second, 44 << 24 | number, 4 + len(data) // 8, 0x9C00 << 16 | thread << 16
    return struct.pack("<4I16x", *words) + data


def write_digital_rf(
    folder, runs, dtype="i2", rate=(100, 1), centers=None, cadence_ms=1000, **options
):
    """`runs` and `centers` are keyed by the index from the start; samples are (time, column)."""
    (folder / "metadata").mkdir(parents=True)
    start = START_S * rate[0] // rate[1]
    options = {"is_continuous": False, "is_complex": True, "marching_periods": False} | options
    options["num_subchannels"] = runs[0].shape[1]
    writer = digital_rf.DigitalRFWriter(str(folder), dtype, 2, cadence_ms, start, *rate, **options)
    for index, samples in runs.items():
        parts = np.stack([samples.real, samples.imag], -1) if writer.is_complex else samples
        writer.rf_write(parts.reshape(len(samples), -1).astype(dtype), index)
    writer.close()
    if centers:
        metadata = digital_rf.DigitalMetadataWriter(
            str(folder / "metadata"), 2, 1, *rate, "metadata"
        )
        for index, values in centers.items():
            metadata.write(start + index, [{"center_frequencies": np.array(values)}])
    return folder
