"""Samples and power in memory, as NumPy, setigen and blimpy hold them."""

import itertools
import uuid
import zlib
from collections.abc import Iterable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ._core import InputError

Facts = dict[str, Any]

# Sifting tells scans apart by name.
_numbers = itertools.count(1)


class HeldArray:
    """An array that was searched. Its tables keep it for second looks, pictures and stamps."""

    by_key: "WeakValueDictionary[str, HeldArray]" = WeakValueDictionary()

    def __init__(self, facts: Facts) -> None:
        self.facts: Facts = facts | {"array_name": f"<array {next(_numbers)}>"}
        self.key = uuid.uuid4().hex
        self._checksum_then = self._checksum()
        self.by_key[self.key] = self

    def _checksum(self) -> int:
        """Of all of it, or of evenly spread stretches if it is large."""
        most_values, stretch = 1 << 25, 1 << 16
        array = np.atleast_1d(self.facts["power" if "power" in self.facts else "array"])
        step = stretch * (array.size // most_values + 1)
        checksum = 0
        for start in range(0, array.shape[-1], step):
            part = np.ascontiguousarray(array[..., start : start + stretch])
            checksum = zlib.crc32(part.data, checksum)
        return checksum

    def has_changed(self) -> bool:
        return self._checksum() != self._checksum_then


def unchanged(arrays: Iterable[HeldArray]) -> list[Facts]:
    return [each.facts for each in arrays if not each.has_changed()]


def samples_in(samples: Any) -> Facts:
    array = np.asarray(samples)
    if array.dtype.kind != "c":
        raise TypeError(
            f"samples must be complex (I + 1j * Q), and these are {array.dtype}; "
            "for an array of power, give resolution_hz and integration_s"
        )
    if isinstance(samples, np.ma.MaskedArray):
        array = samples.filled(np.nan)  # which the search takes as missing samples
    if array.dtype not in (np.complex64, np.complex128):  # another byte order, or long double
        array = array.astype(np.complex64)
    return {"array": array}


def _facts_of_frame(frame: Any) -> Facts:
    return {
        "first_channel_hz": float(frame.fs[0]),  # its channels rise, whatever its file's did
        "resolution_hz": float(frame.df),
        "integration_s": float(frame.dt),
        "start_time": f"MJD {frame.mjd:.11f}",
        "source_name": str(frame.source_name),
    }


def _facts_of_waterfall(waterfall: Any) -> Facts:
    header = waterfall.header
    if waterfall.data.ndim != 3 or waterfall.data.shape[1] != 1:
        raise InputError(
            "this Waterfall holds several polarisations, or has not loaded its data; "
            "search its file instead"
        )
    # Its header is the whole file's, and its reader knows which part was loaded.
    reader = getattr(waterfall, "container", None)
    is_read = hasattr(reader, "populate_freqs")
    first_mhz = reader.populate_freqs()[0] if reader and is_read else header["fch1"]
    mjd = reader.populate_timestamps(True) if reader and is_read else header.get("tstart")
    facts = {
        "first_channel_hz": 1e6 * float(first_mhz),
        "resolution_hz": 1e6 * float(header["foff"]),
        "integration_s": float(header["tsamp"]),
        "start_time": f"MJD {mjd:.11f}" if mjd else None,
        "source_name": str(header.get("source_name", "")),
    }
    ra, dec = header.get("src_raj"), header.get("src_dej")
    if hasattr(ra, "deg") and hasattr(dec, "deg") and (ra.deg, dec.deg) != (0, 0):
        facts |= {"ra_deg": float(ra.deg), "dec_deg": float(dec.deg)}
    return facts


def _is_frame(thing: Any) -> bool:
    return all(hasattr(thing, name) for name in ("data", "fs", "df", "dt"))


def knows_its_axes(thing: Any) -> bool:
    """Whether it is a setigen Frame or a blimpy Waterfall."""
    return _is_frame(thing) or all(hasattr(thing, name) for name in ("data", "header", "grab_data"))


def power_in(power: Any, given: Facts) -> Facts:
    """`given` holds the axes that the caller named, which outrank those of the thing itself."""
    facts = given
    if knows_its_axes(power):
        facts = (_facts_of_frame if _is_frame(power) else _facts_of_waterfall)(power) | given
        power = power.data
    array = power if isinstance(power, np.ma.MaskedArray) else np.asarray(power)
    if array.ndim == 3 and array.shape[1] == 1:  # as blimpy gives it
        array = array[:, 0]
    if array.dtype.kind not in "fiu" or array.ndim != 2:
        raise TypeError(
            "resolution_hz and the other axes are for a real array of shape (time, frequency)"
        )
    if "resolution_hz" not in facts or "integration_s" not in facts:
        raise TypeError("an array of power needs both resolution_hz and integration_s")
    coarse = facts.get("channels_per_coarse")
    if coarse is not None and (coarse < 1 or array.shape[1] % coarse != 0):
        raise InputError(f"channels_per_coarse must divide the {array.shape[1]} channels")
    filled = np.ma.filled(array.astype(np.float32, copy=False), np.nan)
    return facts | {"power": np.ascontiguousarray(filled)}
