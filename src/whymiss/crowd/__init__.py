"""Crowd counting: features, regressor and Markov random field."""
