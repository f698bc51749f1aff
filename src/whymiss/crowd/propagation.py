"""Min-sum belief propagation on a 4-connected grid, coarse to fine, with a truncated quadratic between neighbours."""

import numpy as np
from numba import njit

# A message's direction of travel is down, up, right or left, so `direction ^ 1` is the way back.
_ROW, _COLUMN = (1, -1, 0, 0), (0, 0, 1, -1)


@njit(cache=True, fastmath=True)
def _send(costs: np.ndarray, message: np.ndarray, count: int, reach: int, link: float, cap: float) -> None:
    """message[b] = the least, over a, of costs[a] + link * min((a - b)^2, cap). `costs` has `reach` spare each side."""
    least = costs[reach]
    for label in range(count):
        least = min(least, costs[reach + label])
    message[:] = least + np.float32(link * cap)
    # Beyond `reach` labels away the cap is cheaper, so only a band is tried.
    for step in range(reach + 1):
        penalty = np.float32(link * step * step)
        lower, upper = costs[reach - step :], costs[reach + step :]
        for label in range(count):
            message[label] = min(message[label], min(lower[label], upper[label]) + penalty)
    for label in range(count):
        message[label] -= least


@njit(cache=True, fastmath=True)
def _sweep(data: np.ndarray, links: np.ndarray, inbox: np.ndarray, cap: float, iterations: int) -> None:
    """Each iteration, the nodes of one colour of a chessboard send to those of the other."""
    rows, columns, count = data.shape
    reach = min(int(cap**0.5), count - 1)
    costs = np.full(count + 2 * reach, np.float32(1e30))
    belief = np.empty(count, np.float32)
    for iteration in range(iterations):
        for row in range(rows):
            for column in range((row + iteration) % 2, columns, 2):
                own, received = data[row, column], inbox[row, column]
                for label in range(count):
                    belief[label] = own[label] + received[0, label] + received[1, label]
                    belief[label] += received[2, label] + received[3, label]
                for direction in range(4):
                    to_row, to_column = row + _ROW[direction], column + _COLUMN[direction]
                    if 0 <= to_row < rows and 0 <= to_column < columns:
                        echo, middle = received[direction ^ 1], costs[reach:]
                        for label in range(count):
                            middle[label] = belief[label] - echo[label]
                        link = links[direction // 2, min(row, to_row), min(column, to_column)]
                        _send(costs, inbox[to_row, to_column, direction], count, reach, link, cap)


@njit(cache=True)
def _coarser(data: np.ndarray) -> np.ndarray:
    rows, columns, count = data.shape
    summed = np.zeros(((rows + 1) // 2, (columns + 1) // 2, count), np.float32)
    for row in range(rows):
        for column in range(columns):
            for label in range(count):
                summed[row // 2, column // 2, label] += data[row, column, label]
    return summed


def propagate(data: np.ndarray, links: np.ndarray, cap: float, levels: int, iterations: int) -> np.ndarray:
    """The labels [H, W] of least belief.

    `data` [H, W, L] is each label's cost at each node. `links` [2, H, W] weigh the edges down and to the right.
    """
    pyramid = [(data.astype(np.float32), links.astype(np.float32))]
    while len(pyramid) < levels and max(pyramid[-1][0].shape[:2]) > 2:
        coarse = _coarser(pyramid[-1][0])
        pyramid.append((coarse, np.full((2, *coarse.shape[:2]), links.mean(), np.float32)))
    inbox = np.zeros((*pyramid[-1][0].shape[:2], 4, data.shape[2]), np.float32)
    for level, (costs, weights) in enumerate(reversed(pyramid)):
        if level:
            rows, columns = (np.arange(side) // 2 for side in costs.shape[:2])
            inbox = inbox[rows[:, None], columns]
        _sweep(costs, weights, inbox, float(cap), iterations)
    return (pyramid[0][0] + inbox.sum(axis=2)).argmin(axis=2)
