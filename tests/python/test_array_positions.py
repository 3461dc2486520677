"""Delays from the antennas' positions, against astropy's."""

import astropy.units as u
import h5py
import numpy as np
import pytest
from array_scenes import ANTENNAS, CENTER_HZ, START_UNIX_S, Array
from astropy.constants import c
from astropy.coordinates import ITRS, EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers

pytestmark = pytest.mark.filterwarnings("ignore")

SITE = EarthLocation(21.443 * u.deg, -30.711 * u.deg, 1050 * u.m)
CENTER_RAD = 1.0, -0.7
# The beams lie up to a degree from the phase centre.
RAS_RAD, DECS_RAD = np.array([1.0, 1.02, 0.99]), np.array([-0.7, -0.695, -0.715])
CONVERT = "convert", "antennas.h5", "beams.h5", "--beam-recipe", "recipe.bfr5"


def east_north_up_m(seed):
    return np.random.default_rng(seed).uniform(-1, 1, (ANTENNAS, 3)) * [4000, 4000, 20]


def earth_axes(local_m):
    lon, lat = SITE.lon.rad, SITE.lat.rad
    east = np.array([-np.sin(lon), np.cos(lon), 0])
    up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return local_m @ [east, np.cross(up, east), up]


def astropy_delays_s(local_m, time_s):
    """By beam and antenna."""
    time = Time(START_UNIX_S + time_s, format="unix")
    sources = SkyCoord([CENTER_RAD[0], *RAS_RAD], [CENTER_RAD[1], *DECS_RAD], unit="rad")
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        towards = sources.transform_to(ITRS(obstime=time)).cartesian.xyz.value.T
        return (towards[1:] - towards[0]) @ earth_axes(local_m).T / c.value


def replace_delays(path, local_m, frame="enu", delays=None):
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        dut1_s = Time(START_UNIX_S, format="unix").delta_ut1_utc
    site_m = u.Quantity(SITE.geocentric).value
    positions_m = {"enu": local_m, "xyz": earth_axes(local_m), "ecef": earth_axes(local_m) + site_m}
    with h5py.File(path, "r+") as file:
        file["beaminfo/ras"][:], file["beaminfo/decs"][:] = RAS_RAD, DECS_RAD
        file["obsinfo/phase_center_ra"], file["obsinfo/phase_center_dec"] = CENTER_RAD
        file["telinfo/antenna_positions"] = positions_m[frame]
        file["telinfo/antenna_position_frame"] = frame
        file["telinfo/latitude"], file["telinfo/longitude"] = SITE.lat.deg, SITE.lon.deg
        file["delayinfo/dut1"] = dut1_s
        if delays is None:
            del file["delayinfo/delays"]
        else:
            file["delayinfo/delays"][:] = delays


@pytest.mark.parametrize(("frame", "delays"), [("enu", None), ("xyz", np.nan), ("ecef", 0)])
def test_delays_agree_with_astropy_within_5_ps(run, tmp_path, frame, delays):
    """Each antenna holds a constant in turn, so a beam's phase then is that antenna's delay."""
    array, local_m = Array(31, samples=1 << 18), east_north_up_m(31)
    turn = array.time_s.size // ANTENNAS
    array.voltages[:] = np.repeat(np.eye(ANTENNAS), turn, axis=1)
    array.save(tmp_path)
    replace_delays(tmp_path / "recipe.bfr5", local_m, frame, delays)
    assert "from the antennas' positions" in run(*CONVERT, cwd=tmp_path).stderr
    with h5py.File(tmp_path / "beams.h5") as file:
        beams = file["samples"][:].reshape(3, -1)
    for antenna in range(ANTENNAS):
        middle = antenna * turn + turn // 2
        delays_s = astropy_delays_s(local_m, array.time_s[middle])
        expected_s = delays_s[:, antenna] - delays_s[:, 0]
        error = beams[:, middle] * np.exp(2j * np.pi * CENTER_HZ * expected_s)
        assert np.abs(np.angle(error)).max() / (2 * np.pi * CENTER_HZ) < 5e-12


def test_delays_from_positions_give_the_full_gain(run, tmp_path):
    array, local_m = Array(32, samples=1 << 18), east_north_up_m(32)
    array.first_delays_s = astropy_delays_s(local_m, 0)
    last_s = array.time_s[-1]
    array.delay_rates = (astropy_delays_s(local_m, last_s) - array.first_delays_s) / last_s
    array.add_from_sky(1, array.tone(3000, 0.2, 100))
    array.save(tmp_path)
    replace_delays(tmp_path / "recipe.bfr5", local_m)
    run(*CONVERT, "--beams", "1", cwd=tmp_path)
    with h5py.File(tmp_path / "beams.h5") as file:
        formed = file["samples"][:].ravel()
    # The first antenna is the origin, so the beam moves with that one's delay.
    formed *= array.phasor(-CENTER_HZ * array.delay_rates[1, 0] * array.time_s)
    assert array.cn0_hz_in(formed, 3000, 0.2) > 0.95 * ANTENNAS * 100
