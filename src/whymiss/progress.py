"""Progress and warnings, on standard error: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

SECONDS_BETWEEN_LINES = 15
_silent = False


def silence() -> None:
    """For a process whose progress another one reports."""
    global _silent
    _silent = True


def say(message: str) -> None:
    if not _silent:
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount of work just done."""
    if sys.stderr.isatty() and not _silent:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(label), total=total or None)
            yield lambda amount: bar.advance(task, amount)
        return

    start = last = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        now = time.monotonic()
        if now - last > SECONDS_BETWEEN_LINES and 0 < done < total:
            last = now
            left = timedelta(seconds=round((now - start) * (total - done) / done))
            say(f"{label}: {done / total:.0%}, {left} left")

    yield advance


def track[T](items: Iterable[T], label: str, total: int) -> Iterator[T]:
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
