"""Looking inside a model while it runs, and leaving it as it was found."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from whymiss.devices import autocast

# A user's own layer may call `view`, which fails with the channels last.
_TAKE_ANY_LAYOUT = ("torch", "torchvision", "timm", "transformers", "whymiss")


@contextmanager
def replaced(owner: object, name: str, value: Any) -> Iterator[None]:
    own = vars(owner)
    before = {name: own[name]} if name in own else {}
    own[name] = value
    try:
        yield
    finally:
        del own[name]
        own.update(before)


@contextmanager
def spying(
    owner: object, method: str, copy: Callable[[Any], Any] = lambda result: result
) -> Iterator[list[tuple[tuple[Any, ...], Any]]]:
    """Yield a list that receives the positional arguments and the result of each call to the method."""
    calls = []
    original = getattr(owner, method)

    def spy(*arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        calls.append((arguments, copy(result)))
        return result

    with replaced(owner, method, spy):
        yield calls


@contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[torch.device]:
    """Run in evaluation mode, and yield the model's device."""
    training = [module for module in model.modules() if module.training]
    if training:
        model.eval()
    try:
        with torch.no_grad():
            yield next(model.parameters()).device
    finally:
        for module in training:
            module.training = True


@contextmanager
def sped_up(modules: Iterable[torch.nn.Module], dtype: torch.dtype) -> Iterator[None]:
    """Run these parts in `dtype`, but not what lies between them: bfloat16 cannot hold a pixel position over 256.

    They also get their pictures with the channels last in memory, which saves two copies at every convolution.
    """

    def faster(module: torch.nn.Module) -> Callable[..., Any]:
        forward, device = module.forward, next(module.parameters()).device
        known = all(type(part).__module__.partition(".")[0] in _TAKE_ANY_LAYOUT for part in module.modules())
        reorder = known and (device.type == "cpu" or dtype != torch.float32)  # CUDA's float32 gains nothing

        def run(first: Any, *others: Any, **options: Any) -> Any:
            if reorder and isinstance(first, torch.Tensor) and first.ndim == 4 and first.shape[1] == 3:
                first = first.contiguous(memory_format=torch.channels_last)
            if dtype == torch.float32:
                return forward(first, *others, **options)
            with autocast(device, dtype):
                result = forward(first, *others, **options)
            return tree_map_only(torch.Tensor, lambda part: part.float() if part.dtype == dtype else part, result)

        return run

    with ExitStack() as stack:
        for module in modules:
            stack.enter_context(replaced(module, "forward", faster(module)))
        yield


def array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def just_under(floor: float) -> float:
    """Detectors keep scores above their threshold; a trace keeps those equal to its floor too."""
    return float(np.nextafter(np.float32(floor), np.float32(0)))


def cutoff(scores: np.ndarray, floor: float, k: int) -> float:
    """The lowest score that survives keeping the best k."""
    kept = scores[scores >= floor]
    return float(np.partition(kept, -k)[-k]) if len(kept) > k else 0.0


def level_cutoffs(scores: np.ndarray, counts: list[int], floor: float, k: int) -> np.ndarray:
    """For each box, the cutoff of its pyramid level. `counts` are the boxes on each."""
    levels = np.split(scores, np.cumsum(counts)[:-1])
    return np.repeat(np.array([cutoff(level.ravel(), floor, k) for level in levels], np.float32), counts)


def best_class_boxes(class_boxes: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """[N, 4] from [N, C, 4]: each proposal's box for its best foreground class."""
    return class_boxes[torch.arange(len(scores)), scores.argmax(dim=1)]
