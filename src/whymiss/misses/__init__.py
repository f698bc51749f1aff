"""Evidence, attribution, sweeps and pictures."""
