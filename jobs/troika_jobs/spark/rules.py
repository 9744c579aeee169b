"""Rules that flag the requests with a bad label, from the paths of MLlib's random forests."""

import math
import operator
from datetime import UTC, datetime
from functools import reduce

import numpy as np
from pyspark.ml.classification import RandomForestClassificationModel, RandomForestClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f

from ..aliases import Floats, Json, Mask
from ..manifest import Manifest, Predictor
from ..names import free_names
from ..report import JobError, quality
from .predictors import predictor_table
from .selection import FIRST_GUESS_OF_F1, MAX_TESTS, Rule, Sample, paths_of
from .totals import totals

BAD_ROWS, GOOD_ROWS = 20_000, 40_000
LATER_SHARE, MAX_LATER_BAD = 0.2, 300
TREES, MAX_ROUNDS = 16, 3
MAX_CORRELATION_WITH_TIME = 0.5
# MLlib's trees take no missing values.
MISSING = -1e30


def _fires(rule: Rule) -> Column:
    tests = (f.col(f"p{at}") >= cut if reaches else f.col(f"p{at}") < cut for at, reaches, cut in rule)
    return f.coalesce(reduce(operator.and_, tests), f.lit(False))


def _any_fires(rules: list[Rule]) -> Column:
    return reduce(operator.or_, map(_fires, rules), f.lit(False))


def _condition_of(rule: Rule, predictors: list[Predictor]) -> str:
    """CEL that is false, not unknown, where a value is missing or a divisor is 0."""
    parts = []
    for at, reaches, cut in sorted(rule):
        predictor = predictors[at]
        parts += predictor["guards"]
        if "tests" not in predictor:
            parts.append(f"{predictor['source']} {'>=' if reaches else '<'} {cut:.15g}")
        elif 0 < cut <= 1:
            parts.append(predictor["tests"]["yes" if reaches else "no"])
    return " && ".join(dict.fromkeys(parts))


def _drawn(frame: DataFrame, chance: Column, seed: int) -> DataFrame:
    """By a hash, so that the sample is the same however the rows are partitioned."""
    roll = f.pmod(f.xxhash64("arrival", f.lit(seed)), f.lit(2**30)) / 2**30
    kept = frame.withColumn("weight", 1 / f.least(chance, f.lit(1.0))).where(roll * f.col("weight") < 1)
    return kept.repartition(2, "arrival").sortWithinPartitions("arrival").localCheckpoint()


def _collected(frame: DataFrame, count: int) -> tuple[Floats, dict[str, Floats]]:
    table = frame.toArrow()
    columns = {name: np.asarray(table[name].to_numpy(), dtype=np.float64) for name in table.column_names}
    return np.stack([columns.pop(f"p{at}") for at in range(count)]), columns


def _is_usable(values: Floats, times: Floats) -> bool:
    """Not what follows the time, as a serial number does, or a window that is still filling."""
    known = np.isfinite(values)
    _, ranks, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return False
    middles = (np.cumsum(counts) - counts / 2)[ranks]
    return bool(np.ptp(times[known]) == 0 or abs(np.corrcoef(middles, times[known])[0, 1]) <= MAX_CORRELATION_WITH_TIME)


def _is_rare(values: Floats, is_good: Mask) -> bool:
    """It has one value among the good requests, and others among the bad."""
    known = np.isfinite(values)
    return len(np.unique(values[known & is_good])) <= 1 < len(np.unique(values[known]))


def _assembled(frame: DataFrame, usable: list[int]) -> DataFrame:
    filled = {f"x{at}": f.coalesce(f.col(f"p{at}"), f.lit(MISSING)) for at in usable}
    return VectorAssembler(inputCols=list(filled), outputCol="features").transform(frame.withColumns(filled))


def _forest(sample: DataFrame, usable: list[int], seed: int) -> RandomForestClassificationModel:
    rows = _assembled(sample, usable).select("features", f.col("is_bad").cast("double").alias("label"))
    trainer = RandomForestClassifier(numTrees=TREES, maxDepth=MAX_TESTS, featureSubsetStrategy="onethird", seed=seed)
    forest: RandomForestClassificationModel = trainer.fit(rows)
    return forest


def _learn(earlier: DataFrame, count: int, bad: int, good: int) -> list[Rule]:
    is_bad = f.col("is_bad")
    first = _drawn(earlier, f.when(is_bad, BAD_ROWS / bad).otherwise(GOOD_ROWS / 2 / good), 0)
    values, rows = _collected(first, count)
    is_good = rows["is_bad"] == 0
    usable = [
        at
        for at in range(count)
        if _is_usable(values[at][is_good], rows["ms"][is_good]) or _is_rare(values[at], is_good)
    ]
    if not usable:
        return []
    forest = _forest(first, usable, 0)
    paths = paths_of(forest.toDebugString, usable)

    # The good requests that look bad decide where a threshold lies, so the forest picks those out of all of history.
    def scored(frame: DataFrame) -> DataFrame:
        suspicion = 1 - vector_to_array(f.col("probability"))[0] + 0.01
        return forest.transform(_assembled(frame, usable)).select(*earlier.columns, (suspicion**2).alias("suspicion"))

    usual = totals(scored(first.where(~is_bad)), f.avg("suspicion"))[0]
    chance = GOOD_ROWS / good * (0.2 + 0.8 * f.col("suspicion") / usual)
    second = _drawn(scored(earlier), f.when(is_bad, BAD_ROWS / bad).otherwise(chance), 1)
    values, rows = _collected(second, count)
    # The rules are for what comes next, so a newer request weighs more.
    recency = 2 * (rows["ms"] - rows["ms"].min() + 1) / (np.ptp(rows["ms"]) + 1)
    sample = Sample(values, usable, rows["is_bad"] == 1, rows["is_flagged"] == 1, rows["weight"] * recency)

    rules: list[Rule] = []
    for seed in range(1, MAX_ROUNDS + 1):
        missed = second.where(~f.col("is_flagged") & ~_any_fires(rules))
        if missed.where(is_bad).isEmpty():
            break
        paths |= paths_of(_forest(missed, usable, seed).toDebugString, usable)
        before = sample.f1(rules)
        chosen = sample.choose(paths, before if rules else FIRST_GUESS_OF_F1 / seed)
        if sample.f1(chosen) > before:
            rules = chosen
        if rules and sample.f1(rules) < before + 0.005:
            break
    return rules


def _period(frame: DataFrame) -> tuple[Json, int, int]:
    first, last, requests, bad = totals(frame, f.min("ms"), f.max("ms"), f.count("*"), f.count_if("is_bad"))
    if bad in (0, requests):
        raise JobError("The labelled requests cannot be split by time into two periods with good and bad ones.")
    start, end = (datetime.fromtimestamp(ms / 1000, UTC).isoformat() for ms in (first, last))
    return {"from": start, "to": end, "requests": requests}, bad, requests - bad


def mine_rules(requests: DataFrame, manifest: Manifest) -> tuple[Json, Json]:
    """Gives the candidate, and its figures on a later period than the one that its rules were chosen on."""
    labels, bands, predictors = manifest["labels"], manifest["bands"], manifest["predictors"]
    if labels is None:
        raise JobError("Rules need 10 requests with a bad label, and some without.")
    if bands is None:
        raise JobError(f'Rules flag through `decide`, and "{manifest["subgraph"]}" has none.')
    is_judged = f.col("ms").between(labels["from"], labels["to"])
    table = predictor_table(requests, manifest).where(is_judged).localCheckpoint()
    bad_times = table.where("is_bad").select("ms")
    later_bad = min(MAX_LATER_BAD, math.ceil(LATER_SHARE * bad_times.count()))
    split = totals(bad_times.orderBy(f.desc("ms")).limit(later_bad), f.min("ms"))[0]
    earlier, later = table.where(f.col("ms") < split), table.where(f.col("ms") >= split)
    chosen_on, bad, good = _period(earlier)
    reported_on, later_bad, _ = _period(later)
    rules = _learn(earlier, len(predictors), bad, good)

    flags = [_any_fires(rules), _any_fires(rules) | f.col("is_flagged"), *map(_fires, rules)]
    counts = totals(later, *(f.count_if(rows) for flag in flags for rows in (flag & f.col("is_bad"), flag)))
    mined, together, *each = (quality(counts[at], counts[at + 1], later_bad) for at in range(0, len(counts), 2))
    base = manifest["without_mined"]
    named = [
        {"name": name, "condition": _condition_of(rule, predictors)}
        for rule, name in zip(rules, free_names(base, "mined"), strict=False)
    ]
    used = {key for rule in rules for test in rule for key in predictors[test.predictor]["features"]}
    tried = {key: feature["config"] for key, feature in manifest["tried_features"].items() if key in used}
    candidate = {
        **base,
        **({"features": {**base.get("features", {}), **tried}} if tried else {}),
        "rules": [*base.get("rules", []), *({**rule, "action": "mined_score += 1"} for rule in named)],
        "decide": bands,
    }
    report = {
        "chosen_on": chosen_on,
        "reported_on": reported_on,
        "mined": mined,
        "candidate": together,
        "rules": [{**rule, **figures} for rule, figures in zip(named, each, strict=True)],
    }
    return candidate if rules else manifest["live"], report
