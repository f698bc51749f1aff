"""Making an entry of `detectors` ready to run: trained, or its weights fetched and checked."""

from dataclasses import replace
from pathlib import Path

from whymiss.boxes.anchor_file import load_anchors
from whymiss.datasets.names import parse_names
from whymiss.datasets.table import BoxTable
from whymiss.detectors.finetune import train_detector
from whymiss.detectors.load import fingerprint, load_detector
from whymiss.detectors.models import save_trained
from whymiss.detectors.params import DetectorParams
from whymiss.detectors.spec import DetectorSpec, save_spec
from whymiss.errors import InputError
from whymiss.files import write_json
from whymiss.team import ALONE, Team


def prepare_detector(params: DetectorParams, training: BoxTable, folder: Path, device: str, team: Team = ALONE) -> None:
    """Write `detector.json`, and the weights and their log if they are trained here."""
    shared = params.model_dump(
        include={"arguments", "config_file", "opts", "score_floor", "precision", "trust_weights"}
    )
    classes = parse_names(params.classes) if isinstance(params.classes, str) else params.classes
    spec = DetectorSpec(params.model, str(params.checkpoint) if params.checkpoint else None, classes, **shared)
    anchors = load_anchors(params.anchors)
    if params.train:
        model, log = train_detector(training, params.model, params.train, anchors, device, team)
        weights = folder / "weights.safetensors"
        spec = replace(spec, weights=weights.as_posix())
        if team.leads:
            write_json(folder / "training_log.json", log)
            save_trained(model, weights, params.model, training.classes, params.train, anchors, training.name)
    elif anchors:
        raise InputError(f"{params.model} is not trained here, so it cannot take the anchors of {params.anchors}")
    if team.leads:
        save_spec(spec, fingerprint(load_detector(spec, device)), folder / "detector.json")
