"""How far a search has come, and the line that shows it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Progress(NamedTuple):
    """What a `progress` callback is given, about ten times a second."""

    share: float
    blocks_done: int
    blocks: int
    seconds_left: float | None


def _is_watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def reporter(
    choice: bool | Callable[[Progress], object] | None,
) -> Iterator[Callable[..., None]]:
    """Gives what the library calls with the fields of a `Progress`."""
    shown = ""

    def show(now: Progress) -> None:
        nonlocal shown
        left = "" if now.seconds_left is None else f", {now.seconds_left:.0f} s left"
        line = f"searching: {now.share:4.0%}{left}"
        if line != shown:
            print("\r" + line.ljust(len(shown)), end="", file=sys.stderr, flush=True)
            shown = line

    def calling(listener: Callable[[Progress], object]) -> Callable[..., None]:
        def advance(share: float, done: int, blocks: int, seconds_left: float | None) -> None:
            listener(Progress(share, done, blocks, seconds_left))

        return advance

    if callable(choice):
        yield calling(choice)
    elif choice or (choice is None and _is_watched()):
        try:
            yield calling(show)
        finally:
            print("\r" + " " * len(shown), end="\r", file=sys.stderr, flush=True)
    else:
        yield calling(lambda _: None)
