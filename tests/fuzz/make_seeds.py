#!/usr/bin/env python3
"""Writes a few sound inputs for each fuzz target: make_seeds.py PROGRAM FOLDER."""

import io
import json
import random
import struct
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[2] / "data"

TEXTS = ["2025-11-15T17:34:32.5+01:00", "Sat Nov 15 5:34 PM 2025", "MJD 60994.5", "1420.4MHz"]
TEXTS += ["-12d10m58.8s", "4GiB", "gqrx_20200119_110726_162550000_1800000_fc.raw", "a_7kHz.wav"]
TEXTS += ["1420.3:1420.5MHz", "90:5min", "1.420.405,5", "20171127T104156Z_77500_1,420.4MHz.wav"]

MASK = "low_hz,high_hz,name\n1420.1e6,1420.2MHz,radar\n# comment\n"
GROUPED_MASK = 'A title\nFreqCentre\tWidth\n(kHz)\t(Hz)\n"1 420 405,5"\t1.000.000\n7:8MHz\n'

OLD_TABLE = """# File ID: a.fil
# Source:a
# MJD: 60000\tRA: 17h10m03.9s\tDEC: -28d22m59.1s
# DELTAT: 1\tDELTAF(Hz): -500000
1 500000 30 7 7 4 7.001 6.999 0 0 0 1
2 -0.000000 30 8 8 2 8.001 7.999 0 0 0 1
"""

NATIVE = """samples shape=2,2,2,500
samples type=four
samples sample_rate_hz=1000
root center_frequency_hz=1e9,2e9
root start_time=2025-01-01
root beam_width_deg=0.1
root slew_deg_s=0.004
root real_valued=0
root stamp_signal=carrier
root stamp_start_s=1.5
beams ra_deg=10,11
beams name=1,2
segments rows=0,0,0,100,2,5
"""

FILTERBANK = """data shape=4,2,64
data type=real
data fch1=1420
data foff=-2.7939677238464355e-06
data tsamp=18
data tstart=60000
data nfpc=32
data src_raj=17.1
data src_dej=12
data telescope_id=6
data barycentric=1
"""

DIGITAL_RF = """properties sample_rate_numerator=30
properties sample_rate_denominator=3
properties num_subchannels=2
properties file_cadence_millisecs=1000
metadata sample_rate_numerator=10
1 shape=10,2
1 rf_data_index=10,0
2 shape=8,2
2 type=i
2 rf_data_index=20,0,26,4
4 shape=10,2
at0 center_frequencies=1e6,2e6
at15 center_frequencies=2e6,3e6

4 rf_data_index=40,0
"""

RECIPE = """delays shape=2,2,2
delays values=0,1,2,3,4
cal_all shape=3,1,2
cal_all values=1,0.5
recipe time_array=0,1
recipe freq_array=0.999,1,1.001
recipe ras=1,1.001
recipe decs=0,0
recipe phase_center_ra=1
recipe phase_center_dec=0
recipe latitude=-30
recipe longitude=21
recipe dut1=0.1
antenna_positions shape=2,3
antenna_positions values=0,10,20,30
"""

DADA = """HDR_SIZE 256\nNBIT 8\nNDIM 2\nNPOL 2\nNCHAN 2\nTSAMP 1\nBW -2\nFREQ 1400\nOBS_OFFSET 8
UTC_START 2013-07-02-01:37:40\nRA 1:2:3\nDEC -4:5:6\nINSTRUMENT """

SIGMF = """{"global": {"core:datatype": "ci16_le", "core:sample_rate": 1e3, "core:num_channels": 2,
"core:offset": 0, "core:trailing_bytes": 4, "core:sha512": "00", "core:dataset": "a.sigmf-data"},
"captures": [{"core:sample_start": 0, "core:frequency": 1e8, "core:global_index": 5,
"core:datetime": "2025-01-01T00:00:00Z"}, {"core:sample_start": 9, "core:header_bytes": 4,
"core:global_index": 20}, {"core:sample_start": 30, "core:datetime": "2025-01-01T00:00:09Z"}],
"annotations": [{"core:sample_start": 1, "core:sample_count": 2}]}"""

SECTIONS = {
    "data_desc": "nsamples=16384 true_angle_range=0.4 time_recorded_jd=2458468.9",
    "receiver_cfg": "beam_width=0.05 center_freq=1420",
    "subband_desc": "center=1419531250 base=1419531250 sample_rate=9765.625",
    "analysis_cfg": """spike_thresh=11 autocorr_thresh=9 autocorr_fftlen=1024 gauss_pot_length=64
        gauss_null_chi_sq_thresh=2 gauss_chi_sq_thresh=1.4 gauss_power_thresh=3 pulse_thresh=12
        gauss_peak_power_thresh=3 pulse_display_thresh=0.5 pulse_max=4096 pulse_min=16
        pulse_fft_max=64 pulse_pot_length=256 triplet_thresh=9 triplet_max=4096 triplet_min=16
        pot_overlap_factor=0.5 pot_t_offset=1 pot_min_slew=0.002 pot_max_slew=0.01 pulse_beams=1
        chirp_resolution=0.5 analysis_fft_lengths=1056 bsmooth_boxcar_length=256 max_signals=30
        bsmooth_chunk_size=1024""",
}


def tag(name: str, body: str) -> str:
    return f"<{name}>{body}</{name}>\n"


def tags(pairs: str) -> str:
    return "".join(tag(*pair.split("=")) for pair in pairs.split())


def work_unit(bits: int, encoding: str, data: bytes) -> bytes:
    bodies = {name: tags(pairs) for name, pairs in SECTIONS.items()}
    bodies["splitter_cfg"] = tags(f"ifft_len=1 wu_bits_per_sample={bits}")
    bodies["data_desc"] += tag("coords", 2 * tag("coordinate_t", tags("time=2458468.9 ra=1 dec=2")))
    chirp = tag("chirp_parameter_t", tags("chirp_limit=1 fft_len_flags=1056"))
    bodies["analysis_cfg"] += tag("chirps", chirp)
    header = tag("workunit_header", "".join(tag(*section) for section in bodies.items()))
    return f'<workunit>{header}<data length=1 encoding="{encoding}">'.encode() + data + b"</data>"


def wav_files(frames: int = 10) -> list[bytes]:
    def chunk(name: bytes, body: bytes) -> bytes:
        return name + struct.pack("<I", len(body)) + body

    head = b"WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 100, 400, 4, 16))
    data = chunk(b"data", bytes(4 * frames))
    stamps = [chunk(b"kiwi", struct.pack("<BxII", 0, 9, 10**8 * i)) for i in (0, 1, 2, 3, 4, 7, 8)]
    extras = [
        data.join(stamps),
        chunk(b"ds64", struct.pack("<QQQI", 120, 40, 10, 0)),
        chunk(b"auxi", struct.pack("<8H16xI", 2020, 1, 0, 19, 12, 7, 26, 250, 7100)),
        chunk(b"auxi", '<Definition RadioCenterFreq="1" UTCSeconds="2"/>'.encode("utf-16")),
    ]
    return [chunk(b"RIFF", head + extra + data) for extra in extras]


def guppi(bits: int, extra: str) -> bytes:
    def block(packet: int) -> bytes:
        pairs = f"""BLOCSIZE=128 NPOL=4 OBSNCHAN=2 NBITS={bits} OBSFREQ=1420 OBSBW=-2 TBIN=1e-6
            PKTIDX={packet} STT_IMJD=60000 {extra}"""
        cards = ["{:8}= {}".format(*pair.split("=")) for pair in pairs.split()]
        return "".join(card.ljust(80) for card in [*cards, "END"]).encode() + bytes(128)

    return block(2) + block(4) + block(8)


def sigproc(bits: int, ifs: int, listed: bool, power: list[float] | None = None) -> bytes:
    def text(words: str) -> bytes:
        return struct.pack("<I", len(words)) + words.encode()

    whole = {"nchans": 8, "nifs": ifs, "nbits": bits, "nsamples": 4, "data_type": 1}
    whole |= {"unknown": 0, "barycentric": 1} if listed else {}
    real = [("tsamp", 1), ("tstart", 6e4), ("src_raj", 171003.9), ("src_dej", -282259.1)]
    real += [("fchannel", 9 - i) for i in range(8)] if listed else [("fch1", 9), ("foff", -0.5)]
    header = text("HEADER_START") + text("source_name") + text("a") + text("signed") + b"\xff"
    header += b"".join(text(key) + struct.pack("<i", value) for key, value in whole.items())
    header += b"".join(text(key) + struct.pack("<d", value) for key, value in real)
    pixels = struct.pack(f"<{len(power)}f", *power) if power else bytes(range(4 * ifs * bits))
    return header + text("HEADER_END") + pixels


def products(gain: float, noise: float) -> bytes:
    """Four IFs, whose second is a polarisation, or with more noise than power, Stokes Q."""
    draw = random.Random(1).uniform
    levels = [(100, 10), (100 * gain, noise), (0, 10), (0, 10)]
    power = [mean + draw(-half, half) for mean, half in 4 * levels for _ in range(8)]
    return sigproc(32, 4, False, power)


def vdif(bits: int, rate_khz: int, first: int = 0) -> bytes:
    """Two threads of two channels, with a gap."""
    return b"".join(
        struct.pack(
            "<4I", 9, 28 << 24 | first + frame, 1 << 24 | 8, (bits - 1) << 26 | thread << 16
        )
        + struct.pack("<I12x", bool(rate_khz) << 24 | rate_khz)
        + bytes(range(32))
        for frame in (0, 1, 3)
        for thread in (0, 1)
    )


def dada(instrument: str, offset: int = 8) -> bytes:
    header = DADA.replace("OBS_OFFSET 8", f"OBS_OFFSET {offset}") + instrument
    return header.encode().ljust(256 + 2048, b"\0")


def parts() -> list[bytes]:
    """Files that follow on, some with a gap or an overlap, after the byte that names their kind."""
    kinds = [
        [vdif(2, 16, first) for first in (0, 4, 9)],
        [dada("unset", offset) for offset in (0, 2048, 4088)],
        [wav_files(100)[2]] * 3,
    ]
    return [bytes([kind]) + b"<next file>".join(files) for kind, files in enumerate(kinds)]


def capnp_message(data: bytes, *pointed: Any) -> bytes:
    """Of one struct. Bytes that it points to are a text, and a tuple is a struct in turn."""

    def struct_at(data: bytes, *pointed: Any) -> tuple[int, bytes]:
        """The upper half of its pointer, and its words with those of all that it points to."""
        pointers, after = b"", b""
        for index, each in enumerate(pointed):
            offset = len(pointed) - index - 1 + len(after) // 8
            if isinstance(each, tuple):
                kind, (size, body) = 0, struct_at(*each)
            elif isinstance(each, list):
                kind, size, body = 1, len(each) << 3 | 4, struct.pack(f"<{len(each)}f", *each)
            else:
                kind, size, body = 1, len(each) + 1 << 3 | 2, each + b"\0"
            pointers += struct.pack("<II", offset << 2 | kind, size)
            after += body + bytes(-len(body) % 8)
        return len(pointed) << 16 | len(data) // 8, data + pointers + after

    size, words = struct_at(data, *pointed)
    return struct.pack("<4I", 0, 1 + len(words) // 8, 0, size) + words


def seticore_files() -> dict[str, list[bytes]]:
    signal = (struct.pack("<d2idf3i2f", 1420.000002, 42, 1, 0.5, 20, 1, 0, 2, 9, 3),)
    scan = struct.pack("<6d6i", 1420, 1e-6, 6e4, 1, 2, 3, 6, 2, 4, 1, 40, 0)
    stamp = struct.pack("<6d10i", 2, 3, 1420, 1e-6, 1.7e9, 1, 64, 2, 4, 1, 2, 1, 1024, 40, 8, 0)
    values = [float(index % 7) for index in range(32)]
    return {
        "hits": [2 * capnp_message(b"", signal, (scan, b"a", values[:8]))],
        "stamps": [2 * capnp_message(stamp, b"a", values, b"1.0", signal, b"id")],
    }


def bitshuffle_chunks() -> list[bytes]:
    """Eleven elements of four bytes: one block, stored as it is, with LZ4 and with Zstandard."""
    planes = bytes(range(32))
    blocks = {6: b"\xf0\x11" + planes, 10: b"\x28\xb5\x2f\xfd\x20\x20\x01\x01\x00" + planes}
    return [bytes([2, 11, 0, 0]) + planes + bytes(12)] + [
        bytes([layout, 11, 0, 0]) + struct.pack(">QII", 44, 8192, len(block)) + block + bytes(12)
        for layout, block in blocks.items()
    ]


def archive(compressed: bool) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz" if compressed else "w") as tar:
        for folder in "a", "b":
            for ending, body in ("meta", SIGMF.encode()), ("data", bytes(400)):
                member = tarfile.TarInfo(f"{folder}/a.sigmf-{ending}")
                member.size = len(body)
                tar.addfile(member, io.BytesIO(body))
    return packed.getvalue()


def results(program: str, unit: bytes) -> dict[str, list[bytes]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "unit.sah").write_bytes(unit)
        for output in "a.sah", "a.csv":
            search = [program, "search", f"{folder}/unit.sah", "-o", f"{folder}/{output}"]
            subprocess.run([*search, "--device", "cpu"], check=True, capture_output=True)
        table = (folder / "a.csv").read_bytes()
        record = json.dumps(json.loads((folder / "a.csv.json").read_text())).encode()
        convert = [program, "convert", f"{folder}/a.csv", f"{folder}/a.dat"]
        subprocess.run(convert, check=True, capture_output=True)
        return {
            "result_dat": [(folder / "a.dat").read_bytes()[:4000]],
            "result_sah": [(folder / "a.sah").read_bytes()],
            "result_csv": [table, table + b"\0" + record],
            "run_record": [record],
        }


def main(program: str, corpus: str) -> None:
    unit = work_unit(2, "sun_binary", random.Random(1).randbytes(4096))
    seeds = results(program, unit) | seticore_files()
    seeds |= {
        "text": [text.encode() for text in TEXTS] + ["é\r\n".encode("utf-16")],
        "work_unit": [unit, work_unit(4, "x-setiathome", b"ABCD" * 2731)],
        "wav": wav_files(),
        "guppi": [
            guppi(2, "OVERLAP=2 PKTSIZE=62 RA_STR='1:2:3' DIRECTIO=0"),
            guppi(8, "NANTS=2 PIPERBLK=2 SYNCTIME=1700000000 PKTFMT='SIMPLE'"),
            guppi(16, "DATATYPE='FLOAT' NANTS=20 NBEAM=2 SMPLTYPE='CF16'"),
            guppi(4, "CHANMAJ=1 PKTSTART=2 PIPERBLK=2 SCANLEN=9") + bytes(100),
        ],
        "vdif": [vdif(2, 16), vdif(8, 0), vdif(4, 16)[20:]],
        "parts": parts(),
        "dada": [dada(name) for name in ("MKBF", "MKBFRo", "unset", "CASPSR", "a\nORDER TPF")]
        + [dada("UWB").replace(b"NCHAN 2", b"NCHAN 1") + bytes(8192)]
        + [(DADA + "TFP\nFILE_SIZE 64").encode().ljust(320, b"\0") * 3],
        "sdriq": [struct.pack("<IQQI8x", 48000, 7000, 10**12, n) + bytes(64) for n in (16, 24)],
        "beam_recipe": [RECIPE.encode(), RECIPE.replace("delays shape", "none shape").encode()],
        "sigmf": [SIGMF.encode(), b'{"collection": {"core:streams": [["a", ""], {"name": "a"}]}}'],
        "sigmf_archive": [archive(False), archive(True)],
        "hdf5": [NATIVE.encode()],
        "sigproc": [sigproc(32, 1, False), sigproc(2, 4, True), sigproc(8, 2, False)]
        + [products(1, 10), products(0.2, 2), products(0.2, 10)],
        "hdf5_filterbank": [FILTERBANK.encode(), FILTERBANK.replace("=real", "=r").encode()],
        "bitshuffle": bitshuffle_chunks(),
        "digital_rf": [DIGITAL_RF.encode()],
        "settings": [path.read_bytes() for path in DATA.glob("presets/*.toml")] + [b"kinds=spike"],
        "scene": [(DATA / "demo" / "scene.toml").read_bytes()],
        "journal_record": [bytes(512)],
        "mask": [MASK.encode(), MASK.replace(",", ";").encode(), GROUPED_MASK.encode()],
    }
    old = OLD_TABLE.encode()
    bliss = old.replace(b"-500000", b"-500000 obs_length: 4").replace(b"7.001 6.999", b"6 8")
    seeds["result_dat"] += [old + old, old + b"\0" + sigproc(32, 1, False), bliss]
    for target, inputs in seeds.items():
        folder = Path(corpus) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
