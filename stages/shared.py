"""A stage whose work `runtime.processes` processes share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stages.common import device, runtime, stage
from whymiss.errors import InputError, exit_on_bad_input
from whymiss.process import reuse_freed_memory
from whymiss.team import Team, joined, launch, under_torchrun


@contextmanager
def shared_stage(*outs: Path) -> Iterator[Team]:
    reuse_freed_memory()
    with exit_on_bad_input():
        size = runtime().get("processes", 1)
        if size > 1 and not under_torchrun():
            launch(size, f"stages.{Path(sys.argv[0]).stem}", sys.argv[1:])
            raise SystemExit
        with joined(device()) as team:
            if team.size != size:  # dvc.lock would say how it was trained, and be wrong
                raise InputError(f"params.yaml: runtime.processes is {size}, but torchrun started {team.size}")
            with stage(*(outs if team.leads else ())):
                yield team
