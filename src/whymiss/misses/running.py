"""Traces from a detector that runs here. It is loaded only if some evidence is missing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whymiss.datasets.table import BoxTable
from whymiss.detectors.spec import DetectorSpec
from whymiss.detectors.trace import Detector, Trace
from whymiss.errors import InputError
from whymiss.files import code_key, file_stamp, files_under, key_of
from whymiss.images import load_image
from whymiss.misses.sources import Identity, Predictions, TraceFolder, TraceSource
lazy from whymiss.detectors.load import adapt_model, fingerprint, load_detector, runnable


class RunningDetector:
    needs_pictures = True

    def __init__(self, spec: DetectorSpec, device: str = "auto", model: Any = None, known_as: str = "") -> None:
        """`model` is a live one, to use in place of loading. `known_as` is the detector's fingerprint, if known."""
        self.spec, self.device, self.model, self.known_as = spec, device, model, known_as
        self.recipe = key_of(spec, known_as, code_key("detectors.adapters.*", "detectors.hooks", "images"))
        self.detector: Detector | None = None
        self.identity: Identity | None = None

    def identify(self, earlier: Identity | None) -> Identity:
        same_recipe = earlier and earlier.recipe == self.recipe and self.model is None
        if earlier and same_recipe and earlier.files is not None and earlier.files == _stamps(list(earlier.files)):
            self.identity = self.identity or earlier
        return self.identity or self._load()[1]

    def stamps(self, table: BoxTable) -> list[str]:
        images = table.images[["digest", "path", "upright"]].to_numpy()
        return [f"{digest or file_stamp(f'{table.image_root}/{path}')} {upright}" for digest, path, upright in images]

    def trace(self, table: BoxTable, row: int) -> Trace:
        path = table.image_path(row)
        assert path
        return (self.detector or self._load()[0]).trace(load_image(path, table.images.upright.iat[row]))

    def _load(self) -> tuple[Detector, Identity]:
        spec = runnable(self.spec, self.device)
        with _files_read() as opened:
            detector = load_detector(spec, self.device) if self.model is None else adapt_model(self.model, spec)
        given = [Path(name) for name in (spec.weights, spec.config_file) if name and Path(name).exists()]
        given = [
            file for path in given for file in ([path / n for n in files_under(path)] if path.is_dir() else [path])
        ]
        files = _stamps([str(path.resolve()) for path in (*given, *opened)])
        # A function may get its weights in a way that goes unseen. Then only loading them shows if they changed.
        seen = sum(Path(name).stat().st_size for name in files) >= sum(w.numel() for w in detector.model.parameters())
        sure = self.model is None and (":" not in spec.name or seen)
        settings = {"detector": spec.name, "weights": spec.weights or "its own", **detector.settings}
        settings |= {"classes": len(detector.classes), "precision": spec.precision, "score floor": spec.score_floor}
        key = key_of(self.recipe, spec.precision, fingerprint(detector))
        if self.identity and self.identity.key != key:
            raise InputError(f"{spec.name} is no longer the detector that the stored evidence is from; remove that")
        self.detector = detector
        self.identity = Identity(key, list(detector.classes), settings, [], self.recipe, files if sure else None)
        return detector, self.identity


def choose_source(
    table: BoxTable, spec: DetectorSpec, traces: Path | None, predictions: Path | None, device: str, model: Any = None
) -> TraceSource:
    if bool(spec.name) + bool(traces) + bool(predictions) != 1:
        raise InputError("give exactly one of a detector, traces and predictions")
    if traces:
        return TraceFolder(traces, spec.classes)
    return Predictions(predictions, table, spec.classes) if predictions else RunningDetector(spec, device, model)


def _stamps(names: list[str]) -> dict[str, str]:
    return {name: file_stamp(name) for name in sorted(names) if Path(name).is_file()}


@contextmanager
def _files_read() -> Iterator[set[Path]]:
    """Yield a set that ends up with the user's files that were opened or imported meanwhile."""
    names: set[str] = set()
    watching = True

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if watching and event == "open" and isinstance(arguments[0], str | Path) and arguments[1] in ("r", "rb"):
            names.add(str(arguments[0]))

    sys.addaudithook(hook)  # it cannot be removed, only silenced
    modules, found = set(sys.modules), set[Path]()
    try:
        yield found
    finally:
        watching = False
    names.update(vars(sys.modules[name]).get("__file__") or "" for name in sys.modules.keys() - modules)
    not_theirs = (sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc")
    found.update(
        Path(name) for name in names if not str(Path(name).absolute()).startswith(not_theirs) and name[-4:] != ".pyc"
    )
