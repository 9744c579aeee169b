"""The network, with its scaling inside, so that a server needs only the one file."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from ..aliases import Floats, Ints, Json, Mask

HIDDEN, BATCH, LEARNING_RATE = 24, 256, 0.01
GOOD_PER_BAD, MAX_BAD_AN_EPOCH, MIN_STEPS_AN_EPOCH = 10, 10_000, 20

Sequences = Callable[[Ints], NDArray[np.float32]]


def _squashed(values: torch.Tensor) -> torch.Tensor:
    return torch.sign(values) * torch.log(1 + values.abs())


class Network(torch.nn.Module):
    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, examples: torch.Tensor) -> None:
        super().__init__()
        squashed = _squashed(examples.flatten(0, 1))
        mean = squashed.nanmean(0).nan_to_num()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", (squashed - mean).square().nanmean(0).nan_to_num().sqrt().clamp(min=0.01))
        self.lstm = torch.nn.LSTM(3 * len(mean), HIDDEN, batch_first=True)
        self.head = torch.nn.Linear(HIDDEN, 1)

    def logits(self, events: torch.Tensor) -> torch.Tensor:
        is_missing = events.isnan()
        scaled = (_squashed(events) - self.mean) / self.spread
        # An anomaly is a break with the past, so each event is also given as its difference from the last.
        parts = [torch.where(each.isnan(), 0.0, each) for each in (scaled, scaled[:, -1:] - scaled)]
        states, _ = self.lstm(torch.cat([*parts, is_missing.float()], 2))
        logits: torch.Tensor = self.head(states[:, -1])
        return logits

    def forward(self, events: torch.Tensor) -> torch.Tensor:
        return self.logits(events).sigmoid()


def train(sequences: Sequences, rows: Ints, is_bad: Mask, epochs: int) -> Network:
    """Each epoch has the bad rows, and a fresh draw of ten times as many good ones."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    dice = np.random.default_rng(0)
    bad, good = rows[is_bad[rows]], rows[~is_bad[rows]]
    network = Network(torch.from_numpy(sequences(dice.choice(rows, 5000))))
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    for _ in range(epochs):
        some_bad = dice.permutation(bad)[:MAX_BAD_AN_EPOCH]
        drawn = dice.permutation(np.concatenate([some_bad, dice.choice(good, GOOD_PER_BAD * len(some_bad))]))
        for batch in np.array_split(drawn, max(MIN_STEPS_AN_EPOCH, math.ceil(len(drawn) / BATCH))):
            logits = network.logits(torch.from_numpy(sequences(batch)))[:, 0]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(is_bad[batch]).float())
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
        schedule.step()
    network.eval()
    return network


def scores_of(network: Network, sequences: Sequences, rows: Ints) -> Floats:
    with torch.no_grad():
        batches = np.array_split(rows, math.ceil(len(rows) / 4096))
        return np.concatenate([network(torch.from_numpy(sequences(batch)))[:, 0].double().numpy() for batch in batches])


def save(network: Network, example: NDArray[np.float32], path: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        # The older exporter needs no more packages, and writes the weights into the one file.
        names: Json = {"input_names": ["events"], "output_names": ["score"]}
        torch.onnx.export(network, (torch.from_numpy(example),), path, opset_version=17, dynamo=False, **names)
