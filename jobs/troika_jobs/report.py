"""What a job prints: its figures, or its fault."""

import json
import sys
from collections.abc import Callable

from .aliases import Json


class JobError(Exception):
    """A fault that the user can mend, told without a traceback."""


def share(part: float, whole: float) -> float | None:
    return float(f"{part / whole:.4g}") if whole > 0 else None


def quality(caught: float, flagged: float, bad: float) -> Json:
    return {
        "flagged": round(flagged),
        "precision": share(caught, flagged),
        "recall": share(caught, bad),
        "f1": share(2 * caught, flagged + bad),
    }


def run_job(job: Callable[[], Json]) -> None:
    """Prints the job's report as one JSON object, or its fault, with the exit code of a bad call."""
    try:
        print(json.dumps(job()))
    except (JobError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
