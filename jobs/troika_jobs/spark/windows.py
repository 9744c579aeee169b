"""Features over time windows, for many entities at once. The cost of a window does not grow with its length."""

from collections.abc import Callable

import numpy as np

from ..aliases import Floats, Ints
from ..manifest import TriedFeature


class Timelines:
    """Events that are sorted by entity, time and arrival. Each sees those before it, as it would in Troika."""

    def __init__(self, entities: Ints, times: Ints, longest_window_ms: int) -> None:
        self._times = times
        # The entities lie so far apart on one axis that no window reaches from one into the next.
        span = int(times.max() - times.min()) + longest_window_ms + 1
        self._places: Ints = entities * span + (times - times.min())
        self._positions = np.arange(len(times))

    def feature(
        self, feature: TriedFeature, values_of: Callable[[str], Floats], label_times_of: Callable[[str], Floats]
    ) -> Floats:
        """NaN stands for a missing value, and for the mean of no rows."""
        config, window_ms = feature["config"], feature["window_ms"]
        if "distinct" in config:
            return self._distinct(values_of(config["distinct"]), window_ms)
        if "label" in config:
            rows, places, ends = self._labelled(label_times_of(config["label"]))
        else:
            rows, places = self._positions, self._places
            ends = self._positions + (0 if config.get("exclude_current") else 1)
        starts = np.searchsorted(places, self._places - window_ms, "right")
        if "count" in config:
            return (ends - starts).astype(np.float64)

        def total(terms: Floats) -> Floats:
            running = np.concatenate([[0], np.cumsum(terms, dtype=np.longdouble)])
            return np.asarray(running[ends] - running[starts], dtype=np.float64)

        values = values_of(config.get("sum") or config["avg"])[rows]
        sums = total(np.nan_to_num(values))
        if "sum" in config:
            return sums
        counts = total((~np.isnan(values)).astype(np.float64))
        return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)

    def _labelled(self, label_times: Floats) -> tuple[Ints, Ints, Ints]:
        """The labelled rows in the order of their labels, the labels' places, and how many precede each event."""
        rows = np.flatnonzero(label_times <= self._times.max())
        places = self._places[rows] + np.maximum(0, label_times[rows].astype(np.int64) - self._times[rows])
        # At one instant, a label follows its own event and precedes the later ones.
        ties = np.concatenate([2 * self._positions, 2 * rows + 1])
        order = np.lexsort((ties, np.concatenate([self._places, places])))
        is_label = order >= len(self._places)
        labels = order[is_label] - len(self._places)
        return rows[labels], places[labels], np.cumsum(is_label, dtype=np.int64)[~is_label]

    def _distinct(self, codes: Floats, window_ms: int) -> Floats:
        """A value counts from its event until the window has passed it, or until it comes again."""
        rows = np.flatnonzero(~np.isnan(codes))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        stops = np.searchsorted(self._places, self._places[rows] + window_ms, "left")
        comes_again = codes[rows[1:]] == codes[rows[:-1]]
        stops[:-1] = np.where(comes_again, np.minimum(stops[:-1], rows[1:]), stops[:-1])
        size = len(codes) + 1
        changes = np.bincount(rows, minlength=size) - np.bincount(stops, minlength=size)
        return np.cumsum(changes)[:-1].astype(np.float64)
