"""whymiss tells you what your vision model misses, and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whymiss.api import count_crowd, explain_misses, fit_anchors, read_labels
    from whymiss.detectors.trace import Trace, write_trace
    from whymiss.errors import InputError

__version__ = "0.1.0"
__all__ = ["InputError", "Trace", "count_crowd", "explain_misses", "fit_anchors", "read_labels", "write_trace"]

_HOMES = {"InputError": "errors", "Trace": "detectors.trace", "write_trace": "detectors.trace"}


def __getattr__(name: str) -> Any:
    # Importing lazily keeps `--help` quick, and each stage's deps down to what it uses.
    if name not in __all__:
        raise AttributeError(f"module 'whymiss' has no attribute {name!r}")
    return getattr(import_module(f"whymiss.{_HOMES.get(name, 'api')}"), name)
