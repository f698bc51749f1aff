"""Training a detector on a box table."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps

from whymiss.boxes.anchor_file import AnchorSet
from whymiss.boxes.maths import corners
from whymiss.datasets.table import BoxTable
from whymiss.detectors.adapters.torchvision import heavy_parts
from whymiss.detectors.hooks import sped_up
from whymiss.detectors.models import build_detector
from whymiss.detectors.params import DetectorTraining
from whymiss.devices import pick_device, pick_dtype
from whymiss.errors import InputError
from whymiss.files import code_key, key_of
from whymiss.images import load_image, read_ahead
from whymiss.progress import progress
from whymiss.resume import epochs
from whymiss.team import ALONE, Team

_CODE = [f"detectors.{name}" for name in ("finetune", "models", "anchors", "hooks", "adapters.torchvision")]


class Example(NamedTuple):
    """Arrays, since torch in the thread that reads them would start workers that slow down the training's own."""

    pixels: np.ndarray  # uint8 [H, W, 3]
    boxes: np.ndarray
    labels: np.ndarray

    def tensors(self, device: torch.device) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        pixels, boxes, labels = (torch.tensor(part, device=device) for part in self)
        return pixels.permute(2, 0, 1).contiguous() / 255, {"boxes": boxes, "labels": labels}


class Examples:
    """The training images at the input size, with their boxes."""

    def __init__(self, table: BoxTable, input_size: int) -> None:
        self.table, self.input_size = table, input_size
        self.fractions = corners(table.fractions()).clip(0, 1).astype(np.float32)
        self.labels = table.boxes.label.to_numpy() + 1  # 0 is background
        trainable = (self.fractions[:, 2:] - self.fractions[:, :2] > 1e-4).all(axis=1) & ~table.boxes.crowd.to_numpy()
        if not trainable.any():
            raise InputError(f"{table.name}: the training split has no boxes on pictures that were found")
        self.rows = [rows[trainable[rows]] for rows in table.boxes_by_image()]

    def get(self, index: int, flip: bool) -> Example:
        path = self.table.image_path(index)
        assert path
        image = load_image(path, self.table.images.upright.iat[index])
        size = [max(1, round(side * self.input_size / max(image.size))) for side in image.size]
        image = image.resize((size[0], size[1]), Image.Resampling.BILINEAR)
        boxes = self.fractions[self.rows[index]]
        if flip:
            image, boxes = ImageOps.mirror(image), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
        return Example(np.asarray(image), (boxes * (size * 2)).astype(np.float32), self.labels[self.rows[index]])


def train_detector(
    table: BoxTable,
    family: str,
    params: DetectorTraining,
    anchors: AnchorSet | None,
    device: str = "auto",
    team: Team = ALONE,
) -> tuple[Any, list[dict[str, float]]]:
    """The trained model, and the mean loss of each epoch."""
    place = pick_device(device)
    dtype = pick_dtype(params.precision, place)
    examples = Examples(table, params.input_size)
    torch.manual_seed(params.seed)
    model = build_detector(family, len(table.classes), params, anchors, params.pretrained).to(place).train()
    if params.pretrained:
        _freeze_early_layers(model.backbone.body)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, params.learning_rate, weight_decay=0.05, fused=True)
    steps = math.ceil(len(table.images) / params.batch_size)
    if len(table.images) // steps < team.size:
        raise InputError(f"{family}: {team.size} processes need a picture each: raise its batch_size")
    total, parallel = steps * params.epochs, team.parallel(model)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1, 1.5 * (1 - step / total))
    )

    data = (
        table.images[["path", "digest"]].to_csv(),
        examples.fractions.tobytes(),
        table.boxes.to_csv(),
        table.classes,
    )
    key = key_of(family, params, anchors, dtype, *data, code_key(*_CODE))
    log: list[dict[str, float]] = []
    with progress(f"Training {family}", total) as advance, sped_up(heavy_parts(model), dtype):
        for epoch in epochs(params.epochs, params.seed, key, [model, optimiser, schedule], log, team):
            order = torch.randperm(len(table.images)).tensor_split(steps)
            flips = ((torch.rand(len(table.images)) < 0.5) & params.flip).tolist()
            plan = [[(index, flips[index]) for index in team.share(batch.tolist())] for batch in order]
            summed = 0.0
            for batch in read_ahead(lambda picks: [examples.get(*pick) for pick in picks], plan):
                images, targets = zip(*(example.tensors(place) for example in batch), strict=True)
                loss = torch.stack([*parallel(list(images), list(targets)).values()]).sum()
                if not math.isfinite(summed := summed + loss.item()):
                    raise InputError(f"training {family} diverged in epoch {epoch + 1}: lower its learning_rate")
                optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(trained, 5)
                optimiser.step()
                schedule.step()
                advance(1)
            log.append({"epoch": epoch + 1, "loss": round(sum(team.gather(summed)) / team.size / steps, 4)})
    return model.eval(), log


def _freeze_early_layers(body: Any) -> None:
    """They cost the most and have the least to learn."""
    first_tap = body.feature_info.module_name(0).partition(".")[0]
    for name, layer in body.named_children():
        if name.startswith(first_tap):
            break
        layer.requires_grad_(False).eval()
