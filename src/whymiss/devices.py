"""Where networks run, and in which precision."""

import torch

from whymiss.errors import InputError
from whymiss.progress import warn

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def pick_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one, and else the CPU, also on a Mac."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    if device.type == "cuda":
        # By default CUDA rounds float32 convolutions to 10 bits, and picks kernels that vary from run to run.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.deterministic = True
    return device


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it: emulated, it is far slower than float32."""
    if precision == "float32":
        return torch.float32
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        native = native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # ONEDNN_MAX_CPU_ISA can turn it off
    if precision == "bfloat16" and not native:
        warn(f"this {device.type} has no bfloat16, so float32 is used")
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """`tensor.to(device)`, without waiting for a GPU to finish all that it was given before."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def normalised(pixels: torch.Tensor, mean: tuple[float, ...], std: tuple[float, ...]) -> torch.Tensor:
    """uint8 [N, H, W, 3] as float32 [N, 3, H, W], channels last in memory."""
    # A row at a time is several times as quick as three numbers at a time.
    shift, scale = (255 * sent(torch.tensor([mean, std]), pixels.device)).repeat(1, pixels.shape[2])
    return pixels.flatten(2).float().sub_(shift).div_(scale).view(pixels.shape).permute(0, 3, 1, 2)
