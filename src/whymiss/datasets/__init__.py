"""Readers, downloads and the generated sample."""
