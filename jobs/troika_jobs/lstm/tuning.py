"""Which requests train, tune and judge a model, and where its threshold lies."""

import math

import numpy as np

from ..aliases import Floats, Ints, Mask
from ..manifest import Labels
from ..report import JobError

# By the bad requests, oldest first: these train, the next set the threshold, and the rest are reported on.
TRAINING_SHARE, THRESHOLD_SHARE = 0.7, 0.15
MIN_BAD = 20


def periods(times: Ints, is_bad: Mask, labels: Labels | None) -> list[Ints]:
    """The rows of the three periods, each with good and bad ones."""
    too_few = JobError(f"Training needs {MIN_BAD} requests with a bad label, spread over time, among some without.")
    if labels is None:
        raise too_few
    judged = np.flatnonzero((times >= labels["from"]) & (times <= labels["to"]))
    bad_times = np.sort(times[judged][is_bad[judged]])
    if len(bad_times) < MIN_BAD:
        raise too_few
    shares = (TRAINING_SHARE, TRAINING_SHARE + THRESHOLD_SHARE)
    places = np.searchsorted([bad_times[math.floor(len(bad_times) * each)] for each in shares], times[judged], "right")
    found = [judged[places == at] for at in range(3)]
    if any(len(np.unique(is_bad[rows])) < 2 for rows in found):
        raise too_few
    return found


def best_threshold(scores: Floats, is_bad: Mask) -> float:
    """For the highest F1, halfway to the next lower score."""
    order = np.argsort(-scores)
    f1 = 2 * np.cumsum(is_bad[order]) / (np.arange(1, len(order) + 1) + is_bad.sum())
    last = int(f1.argmax())
    return float(f"{scores[order[last : last + 2]].mean():.4g}")
