"""Timing whymiss beside the alternatives, each in a process of its own."""

import inspect
import json
import os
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
_CALL = """
import importlib, json, os, sys, time
module, name, arguments = json.loads(sys.argv[1])
work = getattr(importlib.import_module(module), name)(*arguments)
start = time.perf_counter()
result = work()
print("\\n" + json.dumps([time.perf_counter() - start, result]), flush=True)
os._exit(0)
"""
# Torch and its libraries then act as on a processor with AVX2 and no bfloat16.
NO_BFLOAT16 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}


class Run(NamedTuple):
    seconds: float  # of the whole process
    megabytes: float
    result: Any
    inside: float | None = None  # seconds of the work alone, without imports and set-up

    def __str__(self) -> str:
        inside = "" if self.inside is None else f" ({self.inside:.3f} s inside)"
        return f"{self.seconds:.2f} s{inside}, {self.megabytes:,.0f} MB"


Job = Callable[[], Run]


def python(*arguments: object, **environment: str) -> Run:
    line = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    return Run(*json.loads(subprocess.check_output(line, env=os.environ | environment)))


def command(*arguments: object, **environment: str) -> Job:
    """A whymiss command. Its result is the JSON that it prints."""

    def job() -> Run:
        run = python("-m", "whymiss", *arguments, "--json", **environment)
        return run._replace(result=json.loads(run.result))

    return job


def call(prepare: Callable[..., Callable[[], Any]], *arguments: object, **environment: str) -> Job:
    """`prepare` imports and sets up, and returns the work to time. Its arguments and the result travel as JSON."""

    def job() -> Run:
        where = [f"benchmarks.{inspect.getmodulename(inspect.getfile(prepare))}", prepare.__name__, arguments]
        run = python("-c", _CALL, json.dumps(where, default=str), **environment)
        inside, result = json.loads(run.result.splitlines()[-1])
        return run._replace(result=result, inside=inside)

    return job


def side_by_side(task: str, ours: dict[str, Job], theirs: dict[str, Job], rounds: int = 3) -> dict[str, Run]:
    """Take turns, so that a busy moment hits all alike, and print each one's median.

    A command is held against the whole of the quickest alternative's process, and a call against its work alone.
    """
    turns = [{name: job() for name, job in (theirs | ours).items()} for _ in range(rounds)]
    runs = {}
    for name, first in turns[0].items():
        inside = first.inside and median(turn[name].inside for turn in turns)
        runs[name] = first._replace(seconds=median(turn[name].seconds for turn in turns), inside=inside)
    print(task)
    for name, run in runs.items():
        ratio = ""
        if name in ours and theirs:
            measure = "seconds" if run.inside is None else "inside"
            best, rival = min((getattr(runs[rival], measure), rival) for rival in theirs)
            ratio = f"; {best / getattr(run, measure):.2f} times the speed of {rival}"
        print(f"  {name}: {run}{ratio}", flush=True)
    return runs


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result
