"""Each request with its entity's latest events, as a feature of kind `model` gives them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..aliases import Floats, Ints, Mask
from ..manifest import Manifest

# A feature takes 200, of which one is the age.
MAX_INPUTS = 199


@dataclass
class Events:
    """Sorted by entity, time and arrival."""

    inputs: list[str]
    values: Floats
    entities: Ints
    times: Ints
    is_bad: Mask

    def sequences(self, rows: Ints, length: int, window_ms: int) -> NDArray[np.float32]:
        """Oldest first, with `age_s` last in each event. NaN fills the front when events are few."""
        places = rows[:, None] - np.arange(length)[::-1]
        at = np.maximum(places, 0)
        ages_ms = self.times[rows, None] - self.times[at]
        sequences = np.concatenate([self.values[at], ages_ms[..., None] / 1000], axis=2).astype(np.float32)
        sequences[(places < 0) | (self.entities[at] != self.entities[rows, None]) | (ages_ms >= window_ms)] = np.nan
        return sequences


def read_events(folder: Path, manifest: Manifest, entity: str) -> Events:
    """With the input's numbers, and its common values as 0 or 1. Features would need the store for each event."""
    owner = manifest["entities"][entity]
    fields: list[tuple[str, str, str | None]] = []
    for predictor in manifest["predictors"]:
        formula = predictor["formula"]
        if isinstance(formula, list) and formula[0] == "==":
            fields.append((predictor["tests"]["yes"], manifest["values"][formula[1]], formula[2]))
        elif isinstance(formula, str) and manifest["values"].get(formula, "").startswith("input"):
            fields.append((formula, manifest["values"][formula], None))
    fields = fields[:MAX_INPUTS]
    columns = [owner, "time", "arrival", "is_bad", *dict.fromkeys(column for _, column, _ in fields)]
    table = pq.read_table(folder / "requests", columns=columns, filters=pc.field(owner).is_valid())
    table = table.sort_by([(name, "ascending") for name in columns[:3]])
    values = np.empty((len(table), len(fields)))
    for at, (_, column, text) in enumerate(fields):
        values[:, at] = (table[column] if text is None else pc.equal(table[column], text)).cast("float64").to_numpy()
    return Events(
        inputs=[*(cel for cel, _, _ in fields), "age_s"],
        values=values,
        entities=pc.dictionary_encode(table[owner].combine_chunks()).indices.to_numpy(),
        times=table["time"].cast("int64").to_numpy(),
        is_bad=table["is_bad"].to_numpy(),
    )
