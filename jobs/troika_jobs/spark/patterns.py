"""Patterns for the runs of requests that recur in sessions and entities, by MLlib's PrefixSpan."""

import itertools
import math
import operator
from functools import reduce
from typing import NamedTuple

from pyspark.ml.fpm import PrefixSpan
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as f

from ..aliases import Json
from ..manifest import Manifest
from ..names import free_names
from ..report import share
from .totals import totals

LENGTH, STEPS_A_REQUEST, MAX_PATTERNS, MAX_RUNS_READ = 4, 3, 12, 100_000
MIN_OWNERS, MIN_LIFT, MIN_SURPRISE, MIN_SUPPORT = 5, 2, 12, 0.0005
LATER_SHARE = 0.25
SPANS = {"1m": 60, "10m": 600, "1h": 3600, "6h": 21_600, "1d": 86_400, "7d": 604_800, "30d": 2_592_000}


class Run(NamedTuple):
    steps: tuple[int, ...]
    lift: float
    surprise: float


def _trails(requests: DataFrame, owner: str) -> DataFrame:
    """Each request with the next few of its owner, so that a sequence is short however long the owner's history is."""
    order = Window.partitionBy(owner).orderBy("ms", "arrival")
    ahead = [
        f.lead(name, at).over(order).alias(f"{name}{at}") for at in range(LENGTH) for name in ("steps", "ms", "is_bad")
    ]
    return requests.where(f.col(owner).isNotNull()).select(f.col(owner).alias("owner"), *ahead).localCheckpoint()


def _frequent_runs(trails: DataFrame, total: int) -> list[Run]:
    """Runs whose last step follows the others far more often than it comes at all."""

    # PrefixSpan allows gaps. An item that holds its place in the trail tells the runs without any.
    def items(at: int) -> Column:
        rarest = f.slice(f"steps{at}", 1, STEPS_A_REQUEST)
        return f.coalesce(f.transform(rarest, lambda step: step * LENGTH + at), f.array().cast("array<long>"))

    sequences = trails.select(f.array(*map(items, range(LENGTH))).alias("sequence"))
    support = min(1, max(MIN_SUPPORT, MIN_OWNERS / total))
    found = PrefixSpan(minSupport=support, maxPatternLength=LENGTH).findFrequentSequentialPatterns(sequences)
    places = f.transform(f.flatten("sequence"), lambda item: (item % LENGTH).cast("int"))
    in_a_row = found.where(places == f.sequence(f.lit(0), f.size("sequence") - 1))
    counts = {
        tuple(item // LENGTH for (item,) in sequence): count
        for sequence, count in in_a_row.orderBy(f.desc("freq")).limit(MAX_RUNS_READ).collect()
    }
    runs = []
    for steps, count in counts.items():
        if steps[:-1] not in counts or steps[-1:] not in counts:
            continue
        expected = counts[steps[:-1]] * counts[steps[-1:]] / total
        surprise = count * math.log(count / expected) - count + expected
        if count >= MIN_LIFT * expected and surprise >= MIN_SURPRISE:
            runs.append(Run(steps, count / expected, surprise))
    return runs


def _overlaps(steps: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """It shares two of its steps with the other, which is mostly the same requests told again."""
    return sum(step in other for step in steps) >= 2


def _measured(trails: DataFrame, run: Run, until: int) -> tuple[str | None, Json]:
    """The span that holds nine in ten of its matches, and the matches within it in each period."""
    last = len(run.steps) - 1
    fits = reduce(operator.and_, (f.array_contains(f"steps{at}", step) for at, step in enumerate(run.steps)))
    seconds = (f.col(f"ms{last}") - f.col("ms0")) / 1000
    matches, is_earlier = trails.where(fits), f.col(f"ms{last}") <= until
    usual = totals(matches.where(is_earlier), f.percentile_approx(seconds, 0.9))[0] or 0
    within = next((span for span, length in SPANS.items() if length > usual), None)
    periods = matches.where(seconds < SPANS[within] if within else f.lit(True)).groupBy(is_earlier)
    counted = periods.agg(f.count("*"), f.count_distinct("owner"), f.count_if(f"is_bad{last}")).collect()
    figures: Json = {period: {"matches": 0, "owners": 0, "bad_label_rate": None} for period in ("earlier", "later")}
    for earlier, count, owners, bad in counted:
        period = "earlier" if earlier else "later"
        figures[period] = {"matches": count, "owners": owners, "bad_label_rate": share(bad, count)}
    return within, figures


def mine_patterns(requests: DataFrame, manifest: Manifest) -> tuple[Json, Json]:
    """Gives the candidate, and each pattern's matches in the period that it was chosen on, and in a later one."""
    live = manifest["live"]
    until = totals(requests, f.percentile_approx("ms", 1 - LATER_SHARE))[0] or 0
    found = []
    for per, owner in {"session": "session_id", **manifest["entities"]}.items():
        trails = _trails(requests, owner)
        earlier = trails.where(f.col("ms0") <= until)
        total, followed = totals(earlier, f.count("*"), f.count("ms1"))
        if followed >= MIN_OWNERS and manifest["steps"]:
            found += [(run, per, trails) for run in _frequent_runs(earlier, total)]

    known = [(each.get("per", "session"), each.get("sequence")) for each in live.get("patterns", [])]
    names = free_names(live, "sequence")
    taken: list[tuple[str, Run]] = []
    patterns: list[Json] = []
    reports = []
    # The longest first, since its parts are frequent too, and say nothing more.
    for run, per, trails in sorted(found, key=lambda each: (-each[0].surprise * len(each[0].steps), each[:2])):
        if len(patterns) == MAX_PATTERNS or len(taken) == 3 * MAX_PATTERNS:
            break
        if any(per == whose and _overlaps(run.steps, other.steps) for whose, other in taken):
            continue
        taken.append((per, run))
        repeats = [(step, len(list(same))) for step, same in itertools.groupby(run.steps)]
        sequence = [{**manifest["steps"][step], **({"times": times} if times > 1 else {})} for step, times in repeats]
        within, figures = _measured(trails, run, until)
        if (per, sequence) in known or figures["earlier"]["owners"] < MIN_OWNERS:
            continue
        shape = {"name": next(names), "per": per, "sequence": sequence, **({"within": within} if within else {})}
        patterns.append({**shape, "in_a_row": True, "trigger_action": "sequence_score += 1"})
        reports.append({**shape, "lift": float(f"{run.lift:.3g}"), **figures})
    return {**live, "patterns": [*live.get("patterns", []), *patterns]} if patterns else live, {"patterns": reports}
