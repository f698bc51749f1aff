"""whymiss tells you what your vision model misses, and why."""

lazy from whymiss.api import count_crowd, explain_misses, fit_anchors, read_labels
lazy from whymiss.detectors.trace import Trace, write_trace
lazy from whymiss.errors import InputError

__version__ = "0.1.0"
__all__ = ["InputError", "Trace", "count_crowd", "explain_misses", "fit_anchors", "read_labels", "write_trace"]
