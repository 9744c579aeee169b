import unittest

import numpy as np

from troika_jobs.aliases import Json
from troika_jobs.spark.windows import Timelines

WINDOW_MS = 12
SIZE = 300


class WindowsTest(unittest.TestCase):
    """Against the definitions, on events with many equal times and missing values."""

    def setUp(self) -> None:
        dice = np.random.default_rng(1)
        entities, times = dice.integers(0, 4, SIZE), dice.integers(0, 100, SIZE)
        order = np.lexsort((times, entities))
        self.entities, self.times = entities[order], times[order]
        self.values = np.where(dice.random(SIZE) < 0.2, np.nan, dice.integers(0, 6, SIZE))
        self.known_at = np.where(dice.random(SIZE) < 0.5, np.nan, self.times + dice.integers(0, 3, SIZE) * 5)

    def seen_by(self, row: int, config: Json) -> list[int]:
        times = self.known_at if "label" in config else self.times
        return [
            other
            for other in range(SIZE)
            if self.entities[other] == self.entities[row]
            and self.times[row] - WINDOW_MS < times[other] <= self.times[row]
            and (other < row or (other == row and not config.get("exclude_current")))
        ]

    def expected(self, row: int, config: Json) -> float:
        seen = self.seen_by(row, config)
        values = [float(self.values[other]) for other in seen if not np.isnan(self.values[other])]
        if "count" in config:
            return len(seen)
        if "distinct" in config:
            return len(set(values))
        if "sum" in config:
            return sum(values)
        return sum(values) / len(values) if values else np.nan

    def test_each_kind_of_feature_sees_only_what_was_known(self) -> None:
        timelines = Timelines(self.entities, self.times, WINDOW_MS)
        labelled = {"label": "fraud", "exclude_current": True}
        configs: list[Json] = [
            {"count": True},
            {"distinct": "device"},
            {"sum": "input.amount"},
            {"avg": "input.amount", "exclude_current": True},
            {"count": True, **labelled},
            {"avg": "input.amount", **labelled},
        ]
        for config in configs:
            with self.subTest(config):
                found = timelines.feature(
                    {"config": config, "window_ms": WINDOW_MS}, lambda _: self.values, lambda _: self.known_at
                )
                np.testing.assert_allclose(found, [self.expected(row, config) for row in range(SIZE)])
