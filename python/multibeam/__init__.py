"""Search radio recordings for narrow, drifting and pulsed signals.

detections = multibeam.search("capture.sigmf-meta", preset="quick")
candidates = multibeam.sift(detections)
"""

from . import _core
from ._core import InputError, MachineError
from ._cutouts import Voltages, plot_cadence, stamps, voltages, waterfall
from ._filterbank import Filterbank
from ._progress import Progress
from ._recording import Beam, Recording, Segment, open
from ._search import search
from ._sift import report, sift
from ._survey import Survey, survey
from ._table import Table, read_detections
from ._waterfall import Waterfall

__version__ = _core.version().split()[0]

__all__ = [
    "Beam",
    "Filterbank",
    "InputError",
    "MachineError",
    "Progress",
    "Recording",
    "Segment",
    "Survey",
    "Table",
    "Voltages",
    "Waterfall",
    "open",
    "plot_cadence",
    "read_detections",
    "report",
    "search",
    "sift",
    "stamps",
    "survey",
    "voltages",
    "waterfall",
]
