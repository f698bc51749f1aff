"""The pipeline's stages. Each reads its params, calls the library and writes its outs."""

import sys
from pathlib import Path

# An editable install would make `dvc exp run --temp` import the original workspace's code, not the experiment's.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

from whymiss.process import collect_rarely

collect_rarely()
