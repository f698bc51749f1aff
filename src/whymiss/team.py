"""The processes that share one job under torchrun. A team of one does nothing, and imports nothing."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

lazy import torch
lazy from torch import distributed
lazy from torch.distributed import run
lazy from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
lazy from torch.nn.parallel import DistributedDataParallel

from whymiss.errors import InputError
from whymiss.progress import silence


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader writes results."""
        return self.rank == 0

    def share(self, items: Any) -> Any:
        """This process's part of a list or an array."""
        return items[self.rank :: self.size]

    def gather[T](self, value: T) -> list[T]:
        """Each process's value, by rank. It returns once all have called it."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def wait(self) -> None:
        self.gather(None)

    def parallel(self, model: Any) -> Any:
        """The model, with its gradients averaged over the team."""
        if self.size == 1:
            return model
        # Looking for unused weights also keeps the order of sums fixed, so a resumed run equals an unbroken one.
        return DistributedDataParallel(model, find_unused_parameters=True)

    @contextmanager
    def folder(self, entry: AbstractContextManager[Path]) -> Iterator[Path]:
        """A cache entry that the leader holds for all."""
        with entry if self.leads else nullcontext(Path()) as own:
            folder = self.gather(own.absolute())[0]
            if not folder.is_dir():
                raise InputError(f"{folder} is not on this machine: set WHYMISS_CACHE to a folder that all can reach")
            yield folder
            self.wait()


ALONE = Team()


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def launch(size: int, module: str, arguments: list[str]) -> None:
    """Run a module in `size` processes on this machine, and wait for them."""
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // size)))
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    logging.disable(logging.ERROR)  # the worker that failed has said why
    place = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    try:
        run.main([*place, f"--nproc-per-node={size}", "-m", module, *arguments])
    except ChildFailedError as error:
        rank, failure = error.get_first_failure()
        raise InputError(f"process {rank} of {size} ended with code {failure.exitcode}; run again to resume") from None


@contextmanager
def joined(device: str) -> Iterator[Team]:
    """Meet the other processes that torchrun started. Each takes a GPU of its own, if there are any."""
    if not under_torchrun():
        yield ALONE
        return
    on_gpus = device in ("auto", "cuda") and torch.cuda.is_available() and sys.platform == "linux"
    if on_gpus:
        if int(os.environ["LOCAL_WORLD_SIZE"]) > torch.cuda.device_count():
            raise InputError(f"more processes on this machine than its {torch.cuda.device_count()} GPUs")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # A process that is done with its pictures may have long to wait for the others.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpus else "gloo", timeout=timedelta(days=1))
    team = Team(distributed.get_rank(), distributed.get_world_size())
    if not team.leads:
        silence()
    yield team
    distributed.destroy_process_group()
