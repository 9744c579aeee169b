"""The job's parts, each from the export's tables to one file."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from ..aliases import Json
from ..manifest import Manifest
from ..report import JobError
from ..yaml_file import write_yaml
from .patterns import mine_patterns
from .risk import risk_patterns
from .rules import mine_rules


class Tables(NamedTuple):
    requests: DataFrame
    links: DataFrame
    marks: DataFrame


def read_tables(spark: SparkSession, export: Path, copy: str | None) -> Tables:
    # Spark takes a path for a glob.
    url = copy or "file://" + re.sub(r"([\\*?\[\]{}])", r"\\\1", str(export.resolve()))
    try:
        requests, links, marks = (spark.read.parquet(f"{url}/{name}") for name in Tables._fields)
    except AnalysisException as error:
        raise JobError(f"{copy or export} does not hold a whole export: {error}") from error
    return Tables(requests.withColumn("ms", f.unix_millis("time")), links, marks)


def write_part(part: str, tables: Tables, manifest: Manifest, out: Path) -> Json:
    """Gives its figures."""
    if part == "risk-patterns":
        now_ms = manifest["exported_at"]
        found = (risk_patterns(tables.links, tables.marks, search, now_ms) for search in manifest["searches"])
        lines = dict.fromkeys(f"{json.dumps(row)}\n" for rows in found for row in rows)
        out.write_text("".join(lines), encoding="utf-8")
        return {"patterns": len(lines)}
    candidate, figures = (mine_rules if part == "rules" else mine_patterns)(tables.requests, manifest)
    write_yaml(out, candidate)
    return {**figures, "is_new": candidate != manifest["live"]}
