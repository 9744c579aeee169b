"""A Spark session whose workers have the job's code."""

import math
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import IllegalArgumentException, PySparkRuntimeError
from pyspark.sql import SparkSession

from ..report import JobError

ROWS_A_PARTITION = 250_000
ON_THIS_MACHINE = re.compile(r"local(\[.*])?|spark://(127\.0\.0\.1|localhost):\d+")


def _started(master: str, rows: int, given: dict[str, str]) -> SparkSession:
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "2g",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(max(2, math.ceil(rows / ROWS_A_PARTITION))),
    }
    if ON_THIS_MACHINE.fullmatch(master):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    try:
        return SparkSession.builder.appName("troika").master(master).config(map={**settings, **given}).getOrCreate()
    except (PySparkRuntimeError, IllegalArgumentException, Py4JJavaError) as error:
        advice = "It needs Java 17 or later, a --master that runs, and sound --conf settings"
        raise JobError(f'Spark did not start on "{master}". {advice}. Its log is above.') from error


@contextmanager
def session(master: str, rows: int, settings: dict[str, str]) -> Iterator[SparkSession]:
    with tempfile.TemporaryDirectory() as scratch, _started(master, rows, settings) as spark:
        spark.sparkContext.setLogLevel("ERROR")
        package = Path(__file__).parents[1]
        spark.sparkContext.addPyFile(shutil.make_archive(f"{scratch}/jobs", "zip", package.parent, package.name))
        yield spark
