"""Each module times whymiss beside the alternatives, in one run: `python -m benchmarks.NAME`.

Whatever is timed imports inside its function, so that no process pays for another's libraries.
"""
