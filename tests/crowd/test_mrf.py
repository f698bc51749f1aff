from itertools import product

import numpy as np
import pytest

from whymiss.crowd.grids import Grid
from whymiss.crowd.mrf import Smoothing, energy, smooth
from whymiss.crowd.study import _best


def grid_of(counts, unlike=None):
    counts = np.array(counts, float)
    return Grid(counts, np.ones_like(counts), np.zeros((2, *counts.shape)) if unlike is None else unlike)


def brute_force(grid, settings, labels):
    every = np.array(list(product(range(labels), repeat=grid.counts.size))).reshape(-1, *grid.counts.shape)
    links = np.exp(-settings.contrast * grid.unlike)
    costs = (settings.data_weight * np.minimum((every - grid.counts) ** 2, settings.data_cap)).sum(axis=(1, 2))
    costs += (links[0, :-1] * np.minimum((every[:, 1:] - every[:, :-1]) ** 2, settings.smooth_cap)).sum(axis=(1, 2))
    costs += (links[1, :, :-1] * np.minimum((every[..., 1:] - every[..., :-1]) ** 2, settings.smooth_cap)).sum(
        axis=(1, 2)
    )
    return costs.min()


def random_problem(seed, shape, labels, iterations):
    rng = np.random.default_rng(seed)
    grid = grid_of(rng.uniform(0, labels - 1, shape), rng.random((2, *shape)))
    return grid, Smoothing(*rng.uniform((0.3, 2, 1), (3, 12, 12)), contrast=1, whole_counts=True, iterations=iterations)


def test_energy_by_hand():
    labels, observed = np.array([[0, 1], [5, 1]]), np.array([[0.5, 1], [1, 1]])
    assert energy(labels, observed, np.ones((2, 2, 2)), Smoothing(2, 9, 20)) == 2 * (0.25 + 9) + (1 + 16) + (20 + 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (6, 1)])
def test_exact_on_chains_either_way(shape):
    for seed in range(15):
        grid, settings = random_problem(seed, shape, 6, iterations=12)
        assert smooth(grid, settings).energy == pytest.approx(brute_force(grid, settings, 6), abs=1e-4)


def test_close_to_the_best_on_small_grids():
    problems = [random_problem(seed, (3, 3), 4, iterations=5) for seed in range(30)]
    gaps = np.array([smooth(*problem).energy / brute_force(*problem, 4) - 1 for problem in problems])
    assert gaps.min() > -1e-6
    assert gaps.mean() < 0.01
    assert gaps.max() < 0.1


@pytest.mark.parametrize(("row", "column"), [(0, 1), (2, 1), (1, 0), (1, 2)])
def test_messages_travel_in_all_four_directions_and_counts_have_no_cap(row, column):
    counts = np.full((3, 3), 400.0)
    counts[row, column] = 409
    unlike = np.full((2, 3, 3), 50.0)
    unlike[int(row == 1), min(row, 1), min(column, 1)] = 0  # the only link left joins it to the middle
    result = smooth(grid_of(counts, unlike), Smoothing(1, 200, 200, contrast=1)).counts
    assert (result[row, column], result[1, 1]) == (406, 403)


@pytest.mark.parametrize("log_scale", [False, True])
def test_a_sparse_scene_keeps_its_people(log_scale):
    grid = grid_of(np.full((10, 10), 0.3))
    assert smooth(grid, Smoothing(1, 200, 105, log_scale)).counts.sum() == pytest.approx(30)
    assert smooth(grid, Smoothing(1, 200, 105, whole_counts=True)).counts.sum() == 0


def test_smoothing_is_chosen_only_if_it_clearly_helps():
    assert _best(np.array([[10, 10, 10, 10], [1, 18, 1, 18]])) == 0
    assert _best(np.array([[10, 10, 10, 10], [1, 18, 1, 18], [9, 10, 9, 10]])) == 2
