"""A table as text and as HTML, with its middle rows left out if it is long."""

import html
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_ROWS, _MOST_COLUMNS = 20, 20
# What is shown of a table with more columns than that.
_CHIEF = "rank id source_name target kind beam time_s frequency_hz drift_hz_s power snr".split()
_CHIEF += "on_scans false_alarms false_events flags verdict".split()


def _cell(name: str, value: Any) -> str:
    if not isinstance(value, float):
        return "".join(letter if letter.isprintable() else "?" for letter in str(value))
    if np.isnan(value):
        return ""
    return f"{value:.3f}" if name.endswith("frequency_hz") else f"{value:.5g}"


def _grid(rows: NDArray[np.void]) -> tuple[list[list[str]], str]:
    """The headings and the cells, and a caption."""
    columns = rows.dtype.names or ()
    names = (
        [name for name in _CHIEF if name in columns]
        if len(columns) > _MOST_COLUMNS
        else list(columns)
    )
    half = _MOST_ROWS // 2
    is_long = len(rows) > _MOST_ROWS
    shown = np.concatenate([rows[:half], rows[-half:]]) if is_long else rows
    cells = [[_cell(name, row[name].tolist()) for name in names] for row in shown]
    if is_long:
        cells.insert(half, ["…"] * len(names))
    caption = f"{len(rows)} row{'' if len(rows) == 1 else 's'}"
    if len(names) < len(columns):
        caption += f"; {len(names)} of {len(columns)} columns"
    return [names, *cells], caption


def as_text(rows: NDArray[np.void]) -> str:
    grid, caption = _grid(rows)
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return "\n".join([*("  ".join(map(str.rjust, row, widths)) for row in grid), f"[{caption}]"])


def as_html(rows: NDArray[np.void]) -> str:
    (names, *cells), caption = _grid(rows)

    def line(tag: str, texts: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", row) for row in cells)
    return f"<table><thead>{line('th', names)}</thead><tbody>{body}</tbody></table><p>{caption}</p>"
