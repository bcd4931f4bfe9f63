"""Trains a network by Adam, on any loss, with a learning rate that has always wound down by the deadline."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tcr_automl.boosting.losses import Loss
from tcr_automl.boosting.rows import Rows
from tcr_automl.clock import Deadline, now
from tcr_automl.networks.network import Layer, Network, forward
from tcr_automl.networks.ramps import Ramps

FIRST_RATE, FURTHER_RATE = 8e-3, 4e-3  # A trained network goes on at the gentler rate.
WARM_UP = 0.05  # The rate rises over this share of the training, while Adam learns the size of the gradients.
MOST_DECAY = 3
MOMENTUM, SQUARES_MOMENTUM, EPSILON = 0.9, 0.99, 1e-8
SMALLEST_BATCH, LARGEST_BATCH, BATCHES = 64, 256, 16
CHECKS = 12  # The validation rows are scored this many times.
LEAST_SPREAD = 0.1  # A ramp that few rows climb is not magnified beyond this.


@dataclass(frozen=True)
class Design:
    steps: int  # Each number gets up to this many ramps.
    hidden: tuple[int, ...]
    decay_rows: float  # The weight decay is this over the number of rows, since fewer rows need more of it.


@dataclass(frozen=True)
class NetworkFit:
    network: Network
    epochs: float  # The network had been through the rows this often when it was at its best.
    seconds_per_row: float
    overfits: bool  # It was at its best well before the end.


@dataclass(frozen=True)
class _Standardiser:
    """Training sees inputs and targets of unit spread. A `Network` holds that scaling within its outer layers."""

    centre: np.ndarray
    spread: np.ndarray
    y_centre: float
    y_spread: float

    def into(self, layers: list[Layer]) -> list[Layer]:
        (first, first_bias), *middle, (last, last_bias) = layers
        start = (first * self.spread[:, None], first_bias + self.centre @ first)
        return [start, *middle, (last / self.y_spread, (last_bias - self.y_centre) / self.y_spread)]

    def out_of(self, layers: list[Layer]) -> list[Layer]:
        (first, first_bias), *middle, (last, last_bias) = [
            (one.astype(float), bias.astype(float)) for one, bias in layers
        ]
        first = first / self.spread[:, None]
        end = (last * self.y_spread, last_bias * self.y_spread + self.y_centre)
        return [(first, first_bias - self.centre @ first), *middle, end]


def _random_layers(inputs: int, hidden: tuple[int, ...], generator: np.random.Generator) -> list[Layer]:
    sizes = pairwise((inputs, *hidden, 1))
    return [(generator.normal(0, (3 * before) ** -0.5, (before, after)), np.zeros(after)) for before, after in sizes]


def _views(flat: np.ndarray, like: list[Layer]) -> list[Layer]:
    arrays = [array for layer in like for array in layer]
    pieces = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
    shaped = [piece.reshape(array.shape) for piece, array in zip(pieces, arrays, strict=True)]
    return list(zip(shaped[::2], shaped[1::2], strict=True))


class _Adam:
    """All parameters lie in one array, so that a step takes a few calls however many layers there are."""

    def __init__(self, layers: list[Layer], decay: float) -> None:
        self.values = np.concatenate([array.ravel() for layer in layers for array in layer], dtype=np.float32)
        self.gradient, self.mean, self.square = np.zeros((3, len(self.values)), dtype=np.float32)
        self.layers, self.gradients = _views(self.values, layers), _views(self.gradient, layers)
        self.decay, self.steps = decay, 0

    def _back_propagate(self, outputs: list[np.ndarray], slope: np.ndarray) -> None:
        for number in reversed(range(len(self.layers))):
            np.matmul(outputs[number].T, slope, out=self.gradients[number][0])
            slope.sum(axis=0, out=self.gradients[number][1])
            if number:
                slope = np.dot(slope, self.layers[number][0].T)
                slope *= outputs[number] > 0

    def step(self, outputs: list[np.ndarray], slope: np.ndarray, rate: float) -> None:
        self._back_propagate(outputs, slope)
        self.steps += 1
        # The small constant keeps the moments of a dead unit out of the subnormal numbers, which are very slow.
        self.gradient += EPSILON**2
        self.mean += (1 - MOMENTUM) * (self.gradient - self.mean)
        self.square += (1 - SQUARES_MOMENTUM) * (np.square(self.gradient) - self.square)
        unbiased = math.sqrt(1 - SQUARES_MOMENTUM**self.steps) / (1 - MOMENTUM**self.steps)
        self.values *= 1 - rate * self.decay
        self.values -= rate * unbiased * self.mean / (np.sqrt(self.square) + EPSILON)


def _rate(progress: float, peak: float) -> float:
    return peak * min((progress + WARM_UP / 10) / WARM_UP, 1) * (1 - progress)


def train_network(
    start: Ramps | Network,
    design: Design,
    rows: Rows,
    loss: Loss,
    *,
    epochs: float,
    seed: int,
    deadline: Deadline,
    stop_by: Callable[[Network], float] | None = None,
) -> NetworkFit:
    """Trains a new network on these ramps, or trains a network further. With `stop_by` it keeps the best."""
    began, seconds, generator = now(), deadline.left, np.random.default_rng(seed)
    ramps = start.ramps if isinstance(start, Network) else start
    inputs = ramps.apply(rows.features)
    per_column = np.repeat([column.width for column in ramps.columns], [column.width for column in ramps.columns])
    spread = np.maximum(inputs.std(axis=0), LEAST_SPREAD) * np.sqrt(per_column)
    scaling = _Standardiser(inputs.mean(axis=0), spread, float(rows.y.mean()), float(rows.y.std()) or 1.0)
    inputs = ((inputs - scaling.centre) / scaling.spread).astype(np.float32)
    y, weights = rows.y - scaling.y_centre, rows.weights / rows.weights.mean()
    unit = float(np.abs(loss.slope(y)).mean()) or 1.0

    if isinstance(start, Network):
        layers, peak = scaling.into(start.layers), FURTHER_RATE
    else:
        layers, peak = _random_layers(ramps.width, design.hidden, generator), FIRST_RATE
    adam = _Adam(layers, min(design.decay_rows / len(rows), MOST_DECAY))
    size = int(np.clip(len(rows) // BATCHES, SMALLEST_BATCH, LARGEST_BATCH))
    seen, progress, checked = 0, 0.0, 0
    best: tuple[float, float, int, Network] | None = None
    while progress < 1:
        for batch in np.array_split(generator.permutation(len(rows)), math.ceil(len(rows) / size)):
            outputs = forward(adam.layers, inputs[batch])
            errors = outputs[-1][:, 0].astype(float) * scaling.y_spread - y[batch]
            slope = loss.slope(errors) * weights[batch] / (unit * len(batch))
            adam.step(outputs, slope.astype(np.float32)[:, None], _rate(progress, peak))
            seen += len(batch)
            progress = max(seen / (epochs * len(rows)), (now() - began) / seconds) if deadline.left else 1
            if progress >= 1 or (stop_by and progress * CHECKS >= checked + 1):
                checked, network = int(progress * CHECKS), Network(ramps, scaling.out_of(adam.layers))
                score = stop_by(network) if stop_by else 0.0
                if best is None or score < best[0]:
                    best = (score, progress, seen, network)
            if progress >= 1:
                break
    assert best
    return NetworkFit(best[3], best[2] / len(rows), (now() - began) / seen, overfits=best[1] < 0.5)
