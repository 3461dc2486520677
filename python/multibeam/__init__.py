"""Search radio recordings for narrow, drifting and pulsed signals.

detections = multibeam.search("capture.sigmf-meta", preset="quick")
candidates = multibeam.sift(detections)
"""

from . import _core
from ._core import InputError, MachineError
from ._cutouts import Voltages, Waterfall, stamps, voltages, waterfall
from ._progress import Progress
from ._recording import Beam, Recording, Segment, open
from ._search import search
from ._sift import report, sift
from ._table import Table, read_detections

__version__ = _core.version().split()[0]

__all__ = [
    "Beam",
    "InputError",
    "MachineError",
    "Progress",
    "Recording",
    "Segment",
    "Table",
    "Voltages",
    "Waterfall",
    "open",
    "read_detections",
    "report",
    "search",
    "sift",
    "stamps",
    "voltages",
    "waterfall",
]
