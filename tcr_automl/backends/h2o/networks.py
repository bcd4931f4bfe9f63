"""Registers a network that we trained as an H2O deep learning model, through its initial weights and no epochs."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.clock import Deadline
from tcr_automl.networks.network import Layer, Network
from tcr_automl.problem.models import Term

# H2O scores a sample when it builds the model, and that score is of no use to us.
UNTRAINED = {"epochs": 0, "ignore_const_cols": False, "score_training_samples": 100, "seed": 1}


def _ramp_layer(network: Network, output: dict[str, Any]) -> tuple[Layer, np.ndarray]:
    """A rectified layer on H2O's own inputs, and the matrix that turns its units into our ramps.

    A ramp is the difference of two rectified units, one at each of its knots. H2O's inputs are the one-hot levels, with
    one more for a missing level, and then the standardised numbers.
    """
    names, offsets = output["names"][:-1], output["catoffsets"] or [0]
    categories = len(offsets) - 1
    inputs = offsets[-1] + len(names) - categories
    units = sum(len(column.levels) or len(column.knots) for column in network.ramps.columns)
    weights, biases, to_ramps = np.zeros((inputs, units)), np.zeros(units), np.zeros((units, network.ramps.width))
    unit = ramp = 0
    for column in network.ramps.columns:
        place, own = names.index(column.name), np.arange(column.width)
        if column.levels:
            for number, level in enumerate(output["domains"][place]):
                if level in column.levels:
                    weights[offsets[place] + number, unit + column.levels.index(level)] = 1
            to_ramps[unit + own, ramp + own] = 1
        else:
            number = place - categories
            knots = (np.array(column.knots) - output["normsub"][number]) * output["normmul"][number]
            weights[offsets[-1] + number, unit : unit + len(knots)] = 1
            biases[unit : unit + len(knots)] = -knots
            to_ramps[unit + own, ramp + own] = 1 / np.diff(knots)
            to_ramps[unit + own + 1, ramp + own] = -1 / np.diff(knots)
        unit, ramp = unit + (len(column.levels) or len(column.knots)), ramp + column.width
    return (weights, biases), to_ramps


def _h2o_layers(network: Network, output: dict[str, Any]) -> list[Layer]:
    """The network in the terms of an H2O model with this output, which standardises its inputs and its target."""
    first, to_ramps = _ramp_layer(network, output)
    layers = [first, (to_ramps @ network.layers[0][0], network.layers[0][1]), *network.layers[1:]]
    (weights, biases), scale = layers[-1], output["normrespmul"][0]
    return [*layers[:-1], (weights * scale, (biases - output["normrespsub"][0]) * scale)]


def _upload(matrices: list[np.ndarray], cleanup: ExitStack) -> list[str]:
    """A frame for each matrix. They travel as one table, since each upload waits for a parsing job."""
    whole, uploaded, start = cleanup.enter_context(rest.temporary("layers")), [], 0
    height = max(len(matrix) for matrix in matrices)
    padded = [np.pad(matrix, ((0, height - len(matrix)), (0, 0))) for matrix in matrices]
    frames.upload(pl.DataFrame(np.hstack(padded), orient="row"), whole)
    for matrix in matrices:
        key = cleanup.enter_context(rest.temporary("layer"))
        rest.assign(key, f"(rows (cols_py {whole} [{start}:{matrix.shape[1]}]) [0:{len(matrix)}])")
        uploaded.append(key)
        start += matrix.shape[1]
    return uploaded


def register(network: Network, name: str, frame: str, target: str, workshop: Workshop, deadline: Deadline) -> Term:
    """`frame` holds the training rows, from which H2O takes the levels, and the means that stand in for gaps."""
    columns = [column.name for column in network.ramps.columns]
    params = UNTRAINED | {"model_id": rest.new_key("layout"), "hidden": [1], "export_weights_and_biases": True}
    layout = workshop.train("deeplearning", params, frame, columns, target, deadline)
    layers = _h2o_layers(network, layout._model_json["output"])
    workshop.discard(layout)
    with ExitStack() as cleanup:
        matrices = _upload([*(weights.T for weights, _ in layers), *(biases[:, None] for _, biases in layers)], cleanup)
        params = UNTRAINED | {"model_id": name, "hidden": [len(biases) for _, biases in layers[:-1]]}
        params |= {"initial_weights": matrices[: len(layers)], "initial_biases": matrices[len(layers) :]}
        model = workshop.train("deeplearning", params, frame, columns, target, deadline)
    return Term(name, "network", model, initial_layers=layers)
