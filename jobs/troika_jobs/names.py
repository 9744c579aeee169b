import itertools
from collections.abc import Iterator

from .aliases import Json


def free_names(config: Json, prefix: str) -> Iterator[str]:
    """Names that no rule or pattern of the subgraph has."""
    taken = {each["name"] for each in [*config.get("rules", []), *config.get("patterns", [])]}
    return (name for number in itertools.count(1) if (name := f"{prefix}_{number}") not in taken)
