"""A progress bar with the time left, on stderr."""

import sys
import threading
from typing import NoReturn

from tqdm import tqdm

tqdm.set_lock(threading.RLock())  # Its own is a system semaphore, which a killed process would leave behind.

_hidden = False


def hide_progress() -> None:
    """For a worker process, whose bars would be drawn over the scan's."""
    global _hidden
    _hidden = True


def progress(description: str, total: int, unit: str, *, shown: bool = True) -> tqdm[NoReturn]:
    """Quick jobs show nothing. In a log file it reports twice a minute, and not ten times a second."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    pause = 0.2 if live else 30
    return tqdm(
        desc=description,
        total=total,
        unit=f" {unit}",
        delay=max(1, pause),
        mininterval=pause,
        maxinterval=60,
        smoothing=0.05,
        disable=_hidden or not shown,
        leave=None,  # A bar within another is wiped when it ends.
        position=None if live else 0,  # A log file cannot move its cursor up.
    )
