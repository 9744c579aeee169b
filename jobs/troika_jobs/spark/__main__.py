"""Mines rules and patterns, and computes risk patterns, from a folder that `troika export` wrote."""

import argparse
import sys
import time
from importlib.util import find_spec
from pathlib import Path

from ..aliases import Json
from ..manifest import read_manifest
from ..report import JobError, run_job

PARTS = {"rules": "rules.yaml", "patterns": "patterns.yaml", "risk-patterns": "risk-patterns.jsonl"}


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("Give a key and a value, as in spark.executor.memory=4g.")
    return key, value


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="troika-spark", description=__doc__)
    parser.add_argument("export", type=Path, help="the folder that `troika export` wrote")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the candidates and the risk patterns")
    parser.add_argument("--master", default="local[*]", help="Spark's master URL (default: %(default)s)")
    parser.add_argument("--tables", metavar="URL", help="a copy of the export, if workers cannot read its own path")
    parser.add_argument("--only", choices=PARTS, action="append", help="do only this part; can be repeated")
    parser.add_argument("--conf", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="for Spark")
    return parser.parse_args()


def _job(arguments: argparse.Namespace) -> Json:
    manifest = read_manifest(arguments.export)
    if not find_spec("pyspark"):
        raise JobError("PySpark is not installed. Run `pip install './jobs[spark]'` in Troika's folder.")
    from .parts import read_tables, write_part
    from .session import session

    arguments.out.mkdir(parents=True, exist_ok=True)
    report: Json = {key: manifest.get(key) for key in ("agent", "subgraph", "base", "rows")}
    with session(arguments.master, max(manifest["rows"].values()), dict(arguments.conf)) as spark:
        tables = read_tables(spark, arguments.export, arguments.tables)
        for part in arguments.only or PARTS:
            began, out = time.monotonic(), arguments.out / PARTS[part]
            out.unlink(missing_ok=True)
            try:
                figures = write_part(part, tables, manifest, out)
            except JobError as error:
                if arguments.only:
                    raise
                print(f"Skipped {part}: {error}", file=sys.stderr)
                report[part] = {"skipped": str(error)}
            else:
                print(f"Wrote {out}.", file=sys.stderr)
                report[part] = {**figures, "out": str(out), "seconds": round(time.monotonic() - began, 1)}
    return report


def main() -> None:
    run_job(lambda: _job(_arguments()))


if __name__ == "__main__":
    main()
