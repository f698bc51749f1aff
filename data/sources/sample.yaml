# Generated data: needs no network.
kind: sample
