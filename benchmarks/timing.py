import json
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

# A child's peak memory starts at its parent's, so a small process does the starting.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(json.dumps([time.perf_counter() - start, peak, done.stdout]))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def python(*arguments: object) -> Run:
    """A whole process, start-up included."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    return Run(*json.loads(subprocess.check_output(command)))


def side_by_side(commands: dict[str, list[Any]], rounds: int = 3) -> dict[str, Run]:
    """Take turns, so that a busy moment hits all alike, and give each one's median."""
    runs = [{name: python(*command) for name, command in commands.items()} for _ in range(rounds)]
    medians = {name: each._replace(seconds=median(run[name].seconds for run in runs)) for name, each in runs[0].items()}
    for name, run in medians.items():
        print(f"  {name}: {run}", flush=True)
    return medians


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result
