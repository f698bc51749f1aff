"""The error that users see as one message, without a traceback."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

EXIT_ERROR = 2


class InputError(Exception):
    """Something is wrong with the user's files or settings. The message names the cause."""


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(EXIT_ERROR) from None
