"""The values that a rule may read, computed on the cluster for every request."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as f
from pyspark.sql.types import DoubleType, StructField, StructType

from ..aliases import Floats
from ..manifest import Formula, Manifest, TriedFeature
from .windows import Timelines

# A bucket holds whole entities, and must fit one worker's memory.
ROWS_A_BUCKET = 100_000


def _window_adder(
    entity: str, features: dict[str, TriedFeature], sources: dict[str, str], labels: dict[str, str]
) -> Callable[[pa.Table], pa.Table]:
    def add_windows(unsorted: pa.Table) -> pa.Table:
        table = unsorted.sort_by([(name, "ascending") for name in (entity, "ms", "arrival")])

        @cache
        def numbers(name: str) -> Floats:
            column = table[name].combine_chunks()
            if not pa.types.is_floating(column.type) and not pa.types.is_integer(column.type):
                column = pc.dictionary_encode(column).indices
            return np.asarray(column.cast(pa.float64()).to_numpy(zero_copy_only=False))

        ids = numbers(entity)
        has_no_id = np.isnan(ids)
        codes = np.where(has_no_id, np.nanmax(ids, initial=0) + 1, ids).astype(np.int64)
        timelines = Timelines(codes, table["ms"].to_numpy(), max(each["window_ms"] for each in features.values()))
        for name, feature in features.items():
            values = timelines.feature(feature, lambda cel: numbers(sources[cel]), lambda label: numbers(labels[label]))
            table = table.append_column(name, pa.array(values, mask=has_no_id | np.isnan(values)))
        return table

    return add_windows


def _with_tried_features(requests: DataFrame, manifest: Manifest, names: dict[str, str]) -> DataFrame:
    tried = manifest["tried_features"]
    used_labels = sorted({each["config"]["label"] for each in tried.values() if "label" in each["config"]})
    labels = {label: f"label_{at}" for at, label in enumerate(used_labels)}
    sources = {**manifest["values"], **manifest["entities"]}
    frame = requests.select(
        "ms",
        "arrival",
        "is_bad",
        "is_flagged",
        *sources.values(),
        *(
            f.unix_millis(f.get("label_times", (f.array_position("labels", label) - 1).cast("int"))).alias(name)
            for label, name in labels.items()
        ),
    )
    buckets = math.ceil(manifest["rows"]["requests"] / ROWS_A_BUCKET)
    for entity, column in manifest["entities"].items():
        features = {names[key]: feature for key, feature in tried.items() if key.startswith(f"{entity}.")}
        if not features:
            continue
        owner = f.coalesce(f.col(column), f.col("arrival").cast("string"))
        frame = frame.withColumn("bucket", f.pmod(f.hash(owner), f.lit(buckets)))
        schema = StructType([*frame.schema, *(StructField(name, DoubleType()) for name in features)])
        frame = frame.groupBy("bucket").applyInArrow(_window_adder(column, features, sources, labels), schema)
    return frame


def _expression(formula: Formula, names: dict[str, str]) -> Column:
    if isinstance(formula, str):
        return f.col(names[formula])
    operator, left, right = formula
    if operator == "==":
        text: str = right
        return (f.col(names[left]) == text).cast("double")
    first, second = _expression(left, names), _expression(right, names)
    return first - second if operator == "-" else f.when(second > 0, first / second)


def predictor_table(requests: DataFrame, manifest: Manifest) -> DataFrame:
    """Predictor n of the manifest is the column `pn`. It is null where the rule's guards would be false."""
    names = {**manifest["values"], **{key: f"tried_{at}" for at, key in enumerate(manifest["tried_features"])}}
    return _with_tried_features(requests, manifest, names).select(
        "ms",
        "arrival",
        "is_bad",
        "is_flagged",
        *(_expression(each["formula"], names).alias(f"p{at}") for at, each in enumerate(manifest["predictors"])),
    )
