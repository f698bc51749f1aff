"""The generated sample, written in the real on-disk formats."""
