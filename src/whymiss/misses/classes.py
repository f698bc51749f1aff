"""Matching a detector's classes to a data set's: by name, never by position."""

from collections.abc import Mapping

import numpy as np

from whymiss.errors import InputError, listing


def match_classes(detector: list[str], data: list[str], mapping: Mapping[str, str]) -> np.ndarray:
    """For each of the detector's classes, an index into the data set's, or -1. `mapping` renames the detector's."""
    renamed = {old.strip().casefold(): new for old, new in mapping.items()}
    exact = {name: label for label, name in enumerate(data)}
    loose = {name.strip().casefold(): label for label, name in enumerate(data)}
    if strays := renamed.keys() - {name.strip().casefold() for name in detector}:
        raise InputError(f"the class map names {listing(sorted(strays))}; the detector has {listing(detector, 10)}")
    if strays := {name for name in renamed.values() if name.strip().casefold() not in loose}:
        raise InputError(f"the class map names {listing(sorted(strays))}; the labels have {listing(data, 10)}")
    names = [renamed.get(name.strip().casefold(), name) for name in detector]
    labels = np.array([exact.get(name, loose.get(name.strip().casefold(), -1)) for name in names], np.int32)
    if (labels < 0).all():
        raise InputError(
            f"no object is left to evaluate: the detector's classes ({listing(detector)}) share no name with the "
            f"labels' ({listing(data)}). Name the detector's with --classes, or pair them with --class-map"
        )
    return labels
