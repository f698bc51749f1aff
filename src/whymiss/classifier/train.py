"""One training loop, for every recipe."""

import math

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from whymiss.classifier.augment import augment, shrunk
from whymiss.classifier.model import Classifier, second_blocks
from whymiss.classifier.optimisers import make_optimisers
from whymiss.classifier.params import TrainParams
from whymiss.classifier.start import untrained
from whymiss.datasets.classes import ClassSet
from whymiss.devices import autocast, pick_device, pick_dtype, sent
from whymiss.errors import InputError
from whymiss.files import code_key, key_of
from whymiss.progress import progress, say
from whymiss.resume import epochs
from whymiss.team import ALONE, Team

_CODE = [f"classifier.{name}" for name in ("train", "start", "model", "layers", "augment", "optimisers")]


@torch.no_grad()
def predict(
    classifier: Classifier, pixels: np.ndarray, rows: np.ndarray, dtype: torch.dtype, team: Team, scale: float = 1
) -> torch.Tensor:
    """Logits [len(rows), classes]."""
    network = classifier.network.eval()
    # Each process's batch norm has seen other pictures, and the leader's is the one that is stored.
    statistics = team.gather([buffer.cpu() for buffer in network.buffers()])[0]
    for buffer, value in zip(network.buffers(), statistics, strict=True):
        buffer.copy_(value)
    own = np.array_split(rows, team.size)[team.rank]
    batches = np.array_split(own, 1 + len(own) * classifier.side**2 // 2**19)
    inputs = (shrunk(classifier.inputs(pixels[batch]), scale) for batch in batches)
    with autocast(classifier.device, dtype):
        logits = torch.cat([network(images) for images in inputs]).float().cpu()
    return torch.cat(team.gather(logits))


def train_classifier(
    data: ClassSet, is_val: np.ndarray, params: TrainParams, device: str = "auto", team: Team = ALONE
) -> tuple[Classifier, list[dict[str, float]], torch.Tensor]:
    """The classifier after the last epoch, a row of the log for each epoch, and the validation logits.

    Those are [views, pictures, classes]: of the pictures as they are, and if training flipped them, in a mirror.
    """
    place = pick_device(device)
    dtype = pick_dtype(params.precision, place)
    train, val = np.flatnonzero(~is_val), np.flatnonzero(is_val)
    classifier = untrained(data, train, params, place)
    network, labels = classifier.network, torch.tensor(data.labels)
    steps = min(math.ceil(len(train) / params.batch_size), len(train) // 2)
    if len(train) // max(steps, 1) < 2 * team.size:
        raise InputError(f"train.batch_size: each of {team.size} processes needs two training pictures a step")
    parallel = team.parallel(network)
    optimisers, schedules = make_optimisers(network, params, steps * params.epochs, dtype)
    scales = params.scale_by_epoch()
    costs = [scale**2 * (1 if params.is_shallow(epoch) else 2) for epoch, scale in enumerate(scales)]
    first_flips = torch.rand(len(labels)) < 0.5
    watched = np.sort(np.random.default_rng(0).permutation(val)[: params.watched_images])

    pixels_key = [key_of(data.pixels[start : start + 4096].tobytes()) for start in range(0, len(labels), 4096)]
    key = key_of(params, dtype, pixels_key, data.labels.tobytes(), is_val.tobytes(), code_key(*_CODE))
    log: list[dict[str, float]] = []
    logits = None
    with progress("Training", steps * sum(costs)) as advance:
        for epoch in epochs(params.epochs, params.seed, key, [network, *optimisers, *schedules], log, team):
            network.train()
            for block in second_blocks(network):
                block.resting = params.is_shallow(epoch)
            # Alternating shows each picture both ways round in any two epochs, which chance does not.
            flips = (
                first_flips ^ bool(epoch % 2) if params.flip == "alternate" else torch.rand(len(labels)) < params.flip
            )
            totals = torch.zeros(2, device=place)
            for batch in np.array_split(train[torch.randperm(len(train)).numpy()], steps):
                rows = team.share(batch)
                images = augment(
                    classifier.inputs(data.pixels[rows]), flips[rows], params.shift, params.cutout, scales[epoch]
                )
                truth = sent(labels[rows], place)
                with autocast(place, dtype):
                    outputs = parallel(images).float()
                loss = cross_entropy(outputs, truth, label_smoothing=params.label_smoothing)
                network.zero_grad()
                (loss * (len(rows) * team.size / len(batch))).backward()  # shares may differ by a picture
                for optimiser, schedule in zip(optimisers, schedules, strict=True):
                    optimiser.step()
                    schedule.step()
                totals += torch.stack(
                    [cross_entropy(outputs.detach(), truth, reduction="sum"), (outputs.argmax(1) == truth).sum()]
                )
                advance(costs[epoch])
            shown, scale = (val, 1.0) if epoch == params.epochs - 1 else (watched, scales[epoch])
            logits = predict(classifier, data.pixels, shown, dtype, team, scale)
            means = torch.stack(team.gather(totals.cpu())).sum(dim=0) / len(train)
            log.append(_log_row(epoch + 1, means, logits, labels[shown]))
    views = [predict(classifier, data.pixels, val, dtype, team) if logits is None else logits]
    if params.flip:
        views.append(predict(classifier, data.pixels[:, :, ::-1], val, dtype, team))
    return classifier, log, torch.stack(views)


def _log_row(epoch: int, train: torch.Tensor, logits: torch.Tensor, truth: torch.Tensor) -> dict[str, float]:
    values = [*train.tolist(), cross_entropy(logits, truth).item(), (logits.argmax(1) == truth).double().mean().item()]
    if not math.isfinite(values[0]):
        raise InputError(f"training diverged in epoch {epoch}: lower train.learning_rate")
    row = dict(
        zip(("train_loss", "train_accuracy", "val_loss", "val_accuracy"), np.round(values, 5).tolist(), strict=True)
    )
    say(f"Epoch {epoch}: training accuracy {row['train_accuracy']:.2%}, validation {row['val_accuracy']:.2%}")
    return {"epoch": epoch, **row}
