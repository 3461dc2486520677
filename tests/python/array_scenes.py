"""An array's voltages and recipe, from NumPy alone."""

import h5py
import numpy as np
from scipy import fft

CENTER_HZ = 1420e6
START_UNIX_S = 1767225600
ANTENNAS = 16
BEAMS = 3


class Array:
    def __init__(self, seed, rate_hz=9765.625, samples=1 << 20):
        self.random = random = np.random.default_rng(seed)
        self.rate_hz = rate_hz
        self.time_s = np.arange(samples) / rate_hz
        self.gains = self.phasor(random.random(ANTENNAS))
        self.first_delays_s = random.uniform(-6e-6, 6e-6, (BEAMS, ANTENNAS))
        self.delay_rates = random.uniform(-2e-10, 2e-10, (BEAMS, ANTENNAS))
        noise = random.standard_normal((ANTENNAS, 2 * samples), dtype=np.float32)
        self.voltages = (noise * np.float32(0.5**0.5)).view(np.complex64)

    @staticmethod
    def phasor(turns):
        angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        return np.cos(angle) + 1j * np.sin(angle)

    def tone(self, offset_hz, drift_hz_s, cn0_hz):
        turns = (offset_hz + drift_hz_s * self.time_s / 2) * self.time_s
        return np.float32(np.sqrt(cn0_hz / self.rate_hz)) * self.phasor(turns)

    def add_from_sky(self, beam, wave):
        spectrum = fft.fft(wave)
        sky_hz = CENTER_HZ + fft.fftfreq(wave.size, 1 / self.rate_hz)
        for antenna, voltage in enumerate(self.voltages):
            early = fft.ifft(spectrum * self.phasor(sky_hz * self.first_delays_s[beam, antenna]))
            voltage += early * self.phasor(
                CENTER_HZ * self.delay_rates[beam, antenna] * self.time_s
            )

    def exact_beam(self, beam):
        sky_hz = CENTER_HZ + fft.fftfreq(self.time_s.size, 1 / self.rate_hz)
        return fft.ifft(
            sum(
                fft.fft(voltage * self.phasor(-CENTER_HZ * rate * self.time_s))
                * self.phasor(-sky_hz * delay_s)
                for voltage, delay_s, rate in zip(
                    self.voltages, self.first_delays_s[beam], self.delay_rates[beam], strict=True
                )
            )
        )

    def cn0_hz_in(self, samples, offset_hz, drift_hz_s):
        """Against the noise within 2 kHz below the tone."""
        power = np.abs(fft.fft(samples * self.tone(-offset_hz, -drift_hz_s, 1))) ** 2
        bin_hz = self.rate_hz / samples.size
        return bin_hz * power[0] / power[-int(2000 / bin_hz) : -100].mean()

    def add_interferer(self, wave, antennas):
        for antenna in antennas:
            self.voltages[antenna] += wave * self.phasor(self.random.random(1))

    def save(self, folder, convention="seticore"):
        """Writes antennas.h5 and recipe.bfr5."""
        with h5py.File(folder / "antennas.h5", "w") as file:
            file["samples"] = self.voltages * self.gains[:, None]
            file.attrs.update(sample_rate_hz=self.rate_hz, center_frequency_hz=CENTER_HZ)
            file.attrs["start_time"] = str(START_UNIX_S)
        seconds = np.arange(self.time_s[-1] + 1)
        with h5py.File(folder / "recipe.bfr5", "w") as file:
            delays_s = self.first_delays_s + self.delay_rates * seconds[:, None, None]
            file["delayinfo/delays"] = 1e9 * delays_s
            file["delayinfo/time_array"] = START_UNIX_S + seconds
            gains = self.gains if convention == "seticore" else self.gains.conj()
            file["calinfo/cal_all"] = gains[None, None]
            file["beaminfo/ras"] = np.ones(BEAMS)
            file["beaminfo/decs"] = 0.001 * np.arange(BEAMS)
            file["obsinfo/instrument_name"] = convention
