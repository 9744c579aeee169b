"""Turns the paths of trees into a few short rules. It runs on the driver, over a weighted sample."""

import itertools
import math
import re
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..aliases import Floats, Mask

MAX_RULES = 12
MAX_TESTS = 4
PATHS_REFINED = 6
FIRST_GUESS_OF_F1 = 0.7
MIN_TEST_COST = 1.5
TEST_COST_SHARE = 0.004


class Test(NamedTuple):
    """It is false where the value is missing."""

    predictor: int
    reaches: bool
    cut: float


Rule: TypeAlias = frozenset[Test]


def paths_of(forest: str, predictors: list[int]) -> set[Rule]:
    """Each part of each path. MLlib shows its trees to Python only as text, with a space of indent for each level."""
    rules: set[Rule] = set()
    path: list[tuple[int, Test]] = []
    for indent, feature, sign, cut in re.findall(r"^( +)(?:If|Else) \(feature (\d+) (<=|>) (\S+)\)$", forest, re.M):
        test = Test(predictors[int(feature)], sign == ">", float(cut))
        path = [*(step for step in path if step[0] < len(indent)), (len(indent), test)]
        above = [each for _, each in path[:-1]]
        for size in range(MAX_TESTS):
            rules.update(frozenset([*some, test]) for some in itertools.combinations(above, size))
    return rules


def round_between(low: float, high: float) -> float:
    """The number in (low, high] with the fewest digits, near the middle."""
    if low.is_integer() and high == low + 1:
        return high
    cuts = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 16))
    return next((cut for cut in cuts if low < cut < high), high)


class Sample:
    """`values` has a row for each predictor. A request that today's rules flag is `taken`: no rule wins or loses it."""

    def __init__(self, values: Floats, predictors: list[int], is_bad: Mask, taken: Mask, weights: Floats) -> None:
        self._values, self._is_bad, self._taken, self._weights = values, is_bad, taken, weights
        self._orders = {at: np.argsort(values[at])[: np.isfinite(values[at]).sum()] for at in predictors}
        self._test_cost = max(MIN_TEST_COST, TEST_COST_SHARE * weights[is_bad].sum())

    def fires(self, rule: Iterable[Test]) -> Mask:
        mask = np.ones(len(self._weights), dtype=np.bool_)
        for predictor, reaches, cut in rule:
            mask &= self._values[predictor] >= cut if reaches else self._values[predictor] < cut
        return mask

    def _flagged(self, rules: list[Rule]) -> Mask:
        flagged = self._taken.copy()
        for rule in rules:
            flagged |= self.fires(rule)
        return flagged

    def f1(self, rules: list[Rule]) -> float:
        flagged = self._flagged(rules) & (self._is_bad | ~self._taken)
        caught, everything, bad = (
            self._weights[rows].sum() for rows in (flagged & self._is_bad, flagged, self._is_bad)
        )
        return float(2 * caught / (everything + bad))

    def _net(self, rule: Rule, worth: Floats) -> float:
        return float(worth[self.fires(rule)].sum() - self._test_cost * len(rule))

    def _with_best_test(self, rule: Rule, worth: Floats) -> Rule:
        inside = self.fires(rule) & (worth != 0)
        best: tuple[float, Rule] = (0, rule)
        for predictor, order in self._orders.items():
            rows = order[inside[order]]
            values, below = self._values[predictor][rows], np.cumsum(worth[rows])
            # Values that differ only by rounding are one value.
            gaps = np.flatnonzero(np.diff(values) > 1e-9 * np.abs(values[1:]))
            if len(gaps) == 0:
                continue
            for reaches, gains in ((False, below[gaps]), (True, below[-1] - below[gaps])):
                if gains.max() > best[0]:
                    at = gaps[gains.argmax()]
                    cut = round_between(float(values[at]), float(values[at + 1]))
                    best = (gains.max(), rule | {Test(predictor, reaches, cut)})
        return best[1]

    def _refined(self, rule: Rule, worth: Floats) -> Rule:
        """A tree cuts at quantiles, and chose each test without the later ones. So each is chosen again, or dropped."""
        while True:
            shorter = [rule - {test} for test in sorted(rule)]
            longer = (self._with_best_test(each, worth) for each in [*shorter, rule] if len(each) < MAX_TESTS)
            best = max(filter(None, [*longer, *shorter]), key=lambda each: self._net(each, worth), default=rule)
            if self._net(best, worth) <= self._net(rule, worth) + 1e-9:
                return rule
            rule = best

    def _rounded(self, rule: Rule) -> Rule:
        """The same rows by the plainest numbers. A test that only asks for a value to be there stays as it is."""
        tests = []
        for test in rule:
            values = self._values[test.predictor]
            low, high = values[values < test.cut], values[values >= test.cut]
            is_inside = len(low) > 0 and len(high) > 0
            tests.append(test._replace(cut=round_between(float(low.max()), float(high.min()))) if is_inside else test)
        return frozenset(tests)

    def _beats_chance(self, rule: Rule) -> bool:
        """Among so many tests, some fit any labels. A rule must be less likely by chance than one in all of them."""
        flagged = self.fires(rule)
        caught = int((flagged & self._is_bad).sum())
        expected = self._is_bad.sum() * self._weights[flagged].sum() / self._weights.sum()
        if caught <= expected:
            return False
        surprise = caught * math.log(caught / expected) - caught + expected
        return bool(surprise > len(rule) * math.log(200 * len(self._orders)))

    def choose(self, paths: set[Rule], f1: float) -> list[Rule]:
        """Rules for the highest F1, given a guess of it."""
        # Flagging more rows raises F1 just when their precision is over half of it.
        worth = np.where(self._is_bad, 1, -f1 / (2 - f1)) * self._weights
        # A path that flags mostly good rows is no start, and its rows would be the most to keep.
        hopeful = {}
        for path in sorted(paths, key=sorted):
            gains = worth[rows := np.flatnonzero(self.fires(path) & ~self._taken)]
            if (won := gains[gains > 0].sum()) > self._test_cost and -gains.sum() < 20 * won:
                hopeful[path] = rows.astype(np.int32)

        def promise(gains: Floats) -> float:
            won = gains[gains > 0].sum()
            return float(won * won / (2 * won - gains.sum())) if won > 0 else 0

        def best_beside(others: list[Rule], rivals: list[Rule]) -> list[Rule]:
            left = np.where(self._flagged(others), 0, worth)
            by_promise: dict[float, Rule] = {}
            # Paths of equal promise almost surely take the same rows.
            for path, rows in hopeful.items():
                by_promise.setdefault(promise(left[rows]), path)
            starts = [by_promise[key] for key in sorted(by_promise, reverse=True)[:PATHS_REFINED]]
            refined = [self._refined(start, left) for start in [*rivals, *starts]]
            gaining = [rule for rule in refined if self._net(rule, left) > 0]
            return sorted(gaining, key=lambda rule: -self._net(rule, left))[:1]

        rules: list[Rule] = []
        while len(rules) < MAX_RULES and (found := best_beside(rules, [])):
            rules += found
        for rule in list(rules):
            at = rules.index(rule)
            rules[at : at + 1] = best_beside(rules[:at] + rules[at + 1 :], [rule])
        return [self._rounded(rule) for rule in rules if self._beats_chance(rule)]
