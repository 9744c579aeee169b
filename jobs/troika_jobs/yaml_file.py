"""Writes YAML that Troika reads as it was meant."""

import re
from pathlib import Path

import yaml

from .aliases import Json


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    # PyYAML writes YAML 1.1, where 1e3 and 0o17 are text. Troika reads YAML 1.2, where they are numbers.
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if re.match("[A-Za-z]", text) else '"')


_Dumper.add_representer(str, _text)


def _escaped(value: object) -> object:
    """A mined value comes from orders, and where Troika reads the file `${` starts a variable."""
    if isinstance(value, str):
        return value.replace("${", "$${")
    if isinstance(value, dict):
        return {key: _escaped(field) for key, field in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list) else value


def write_yaml(path: Path, config: Json) -> None:
    text = yaml.dump(_escaped(config), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1_000_000)
    path.write_text(text, encoding="utf-8")
