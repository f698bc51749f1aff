"""Each module times whymiss beside the best alternative, in one run: `python -m benchmarks.NAME`."""
