"""Trains a small LSTM to tell a bad request by its entity's latest events, and exports it as ONNX."""

import argparse
import hashlib
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from ..aliases import Json
from ..manifest import read_manifest
from ..report import JobError, quality, run_job
from ..yaml_file import write_yaml
from .candidate import with_model
from .tuning import best_threshold, periods

DAY_MS = 86_400_000


def _whole_number(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and 1 <= int(text) <= most:
            return int(text)
        raise argparse.ArgumentTypeError(f"Give a whole number from 1 to {most}.")

    return parse


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="troika-lstm", description=__doc__)
    parser.add_argument("export", type=Path, help="the folder that `troika export` wrote")
    parser.add_argument("--entity", required=True, help="whose events are read, such as user")
    parser.add_argument("--project", type=Path, required=True, help="the project's folder, whose models/ gets the file")
    parser.add_argument("--out", type=Path, required=True, help="where the candidate subgraph is written")
    parser.add_argument("--events", type=_whole_number(200), default=16, help="how many (default: %(default)s)")
    parser.add_argument("--days", type=_whole_number(3650), default=30, help="how far back (default: %(default)s)")
    parser.add_argument("--epochs", type=_whole_number(1000), default=20, help="(default: %(default)s)")
    return parser.parse_args()


def _job(arguments: argparse.Namespace) -> Json:
    manifest = read_manifest(arguments.export)
    entity = arguments.entity
    if entity not in manifest["entities"]:
        raise JobError(f'"{entity}" is not among the export\'s entities: {", ".join(manifest["entities"]) or "none"}.')
    for folder in (arguments.project, arguments.out.parent):
        if not folder.is_dir():
            raise JobError(f'The folder "{folder}" does not exist.')
    if not all(map(find_spec, ("torch", "onnx", "pyarrow"))):
        raise JobError("PyTorch, ONNX or Arrow is not installed. Run `pip install './jobs[lstm]'` in Troika's folder.")
    from .network import save, scores_of, train
    from .sequences import read_events

    events = read_events(arguments.export, manifest, entity)
    training, tuning, later = periods(events.times, events.is_bad, manifest["labels"])
    sequences = partial(events.sequences, length=arguments.events, window_ms=arguments.days * DAY_MS)
    network = train(sequences, training, events.is_bad, arguments.epochs)
    threshold = best_threshold(scores_of(network, sequences, tuning), events.is_bad[tuning])
    flagged, is_bad = scores_of(network, sequences, later) >= threshold, events.is_bad[later]

    # A name with the hash in it leaves the live version's model, and a rollback's, where they are.
    draft = arguments.project / "models" / f"{entity}.partial"
    draft.parent.mkdir(exist_ok=True)
    save(network, sequences(later[:1]), draft)
    sha256 = hashlib.sha256(draft.read_bytes()).hexdigest()
    file = f"models/{entity}-{sha256[:12]}.onnx"
    draft.replace(arguments.project / file)

    key = f"{entity}.anomaly"
    model = {"file": file, "sha256": sha256, "inputs": events.inputs, "events": arguments.events}
    feature = {"model": model, "window": f"{arguments.days}d"}
    write_yaml(arguments.out, with_model(manifest["live"], key, feature, threshold))
    print(f"Wrote {arguments.project / file} and {arguments.out}.", file=sys.stderr)
    return {
        "feature": key,
        "model": model,
        "threshold": threshold,
        "requests": {"trained_on": len(training), "threshold_on": len(tuning), "reported_on": len(later)},
        **quality(int((flagged & is_bad).sum()), int(flagged.sum()), int(is_bad.sum())),
        "out": str(arguments.out),
    }


def main() -> None:
    run_job(lambda: _job(_arguments()))


if __name__ == "__main__":
    main()
