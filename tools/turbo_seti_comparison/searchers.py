"""Each program as a function from a file of voltages to its hits, at a low threshold."""

import contextlib
import csv
import io
import logging
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np
from scans import CENTER_HZ, DURATION_S, MAX_DRIFT_HZ_S, SAMPLE_RATE_HZ, Hit, Track

SAMPLES = int(DURATION_S * SAMPLE_RATE_HZ)


@dataclass(frozen=True)
class Multibeam:
    """The default search for carriers, sifted."""

    program: Path
    device: str

    def __call__(self, voltages: Path) -> list[Hit]:
        rows, output = voltages.with_name("detections.h5"), voltages.with_name("candidates.csv")
        search = ["search", str(voltages), "-o", str(rows)]
        search += ["--device", self.device, "--kinds", "carrier"]
        # So that noise gives several hits a scan.
        search += ["--set", "false_alarms=10", "--set", "carrier_thresh=17"]
        for command in search, ["sift", str(rows), "-o", str(output)]:
            subprocess.run(
                [str(self.program), *command, "--force"], check=True, capture_output=True
            )
        with output.open(newline="") as file:
            return [
                Hit(
                    Track(float(row["start_frequency_hz"]) - CENTER_HZ, float(row["drift_hz_s"])),
                    score=float(row["significance"]),
                    resolution_hz=float(row["bandwidth_hz"]),
                    row_s=0.0,
                )
                for row in csv.DictReader(file)
            ]


@dataclass(frozen=True)
class TurboSeti:
    """turboSETI on `rows` spectra of total power, each the sum of `adds` FFTs."""

    rows: int
    fft_length: int
    adds: int = 1

    @staticmethod
    def customary() -> "TurboSeti":
        return TurboSeti(rows=16, fft_length=3495, adds=51)

    @staticmethod
    def matched_to(drift_hz_s: float) -> list["TurboSeti"]:
        """The two resolutions between which a tone moves about a bin in each spectrum.

        Its tree takes a power of two of rows. Fewer than 64 take minutes a scan.
        """
        ideal_rows = DURATION_S * np.sqrt(drift_hz_s)
        fewer = 2 ** int(np.log2(ideal_rows))
        row_counts = sorted({max(fewer, 64), max(2 * fewer, 64)})
        return [TurboSeti(rows, SAMPLES // rows) for rows in row_counts]

    @property
    def resolution_hz(self) -> float:
        return SAMPLE_RATE_HZ / self.fft_length

    @property
    def row_s(self) -> float:
        return self.adds / self.resolution_hz

    def __str__(self) -> str:
        return f"{self.resolution_hz:.2g} Hz, {self.row_s:.2g} s"

    def write_spectrogram(self, voltages: Path, path: Path) -> float:
        """Writes a Breakthrough Listen filterbank. Returns its first channel's offset in Hz."""
        with h5py.File(voltages) as file:
            samples = file["samples"][...].reshape(2, -1)
        samples = samples[:, : self.rows * self.adds * self.fft_length]
        spectra = np.fft.fft(samples.reshape(2, self.rows, self.adds, self.fft_length))
        power = np.fft.fftshift((np.abs(spectra) ** 2).sum(axis=(0, 2)), axes=-1)
        first_hz = -(self.fft_length // 2) * self.resolution_hz
        path.unlink(missing_ok=True)  # turboSETI leaves the last one open
        with h5py.File(path, "w") as file:
            file.attrs.update({"CLASS": "FILTERBANK", "VERSION": "1.0"})
            data = file.create_dataset("data", data=power[:, None, :].astype(np.float32))
            data.attrs.update(
                fch1=(CENTER_HZ + first_hz) / 1e6,
                foff=self.resolution_hz / 1e6,
                nchans=self.fft_length,
                tsamp=self.row_s,
                tstart=60000.0,
                nbits=32,
                nifs=1,
                source_name="simulated",
                src_raj=0.0,
                src_dej=0.0,
                telescope_id=6,
            )
        return first_hz

    def __call__(self, voltages: Path) -> list[Hit]:
        from turbo_seti.find_doppler import find_doppler

        spectrogram = voltages.with_name("spectrogram.h5")
        first_hz = self.write_spectrogram(voltages, spectrogram)
        best: list[Any] = []
        # Its last step keeps one hit in 12 kHz, which would cost it all but one tone of a scan.
        # That step is replaced by one that keeps every local maximum.
        with (
            mock.patch.object(find_doppler, "tophitsearch", lambda *a, **_: best.append(a[2])),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            logging.disable(logging.WARNING)
            find_doppler.FindDoppler(
                str(spectrogram),
                max_drift=MAX_DRIFT_HZ_S,
                min_drift=0.0,
                snr=5.0,
                out_dir=str(voltages.parent),
                n_coarse_chan=1,
                blank_dc=False,
            ).search()
        snr, drift = best[0].maxsnr, best[0].maxdrift
        return [
            Hit(
                # Its frequency is that in the middle of the first row.
                Track(
                    first_hz + channel * self.resolution_hz - drift[channel] * self.row_s / 2,
                    float(drift[channel]),
                ),
                float(snr[channel]),
                self.resolution_hz,
                self.row_s,
            )
            for channel in np.flatnonzero(snr)
            if snr[channel] == snr[max(channel - 3, 0) : channel + 4].max()
        ]
