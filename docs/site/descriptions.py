"""The rule that every public name has a description."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Name(NamedTuple):
    where: str
    name: str
    description: str


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return set(re.findall(r"[a-z0-9]+", spaced.lower())) - {"a", "an", "the"}


def undescribed(names: Iterable[Name]) -> list[str]:
    """A description that only repeats the name is none."""
    return [
        f"{where}: {name} has no description"
        for where, name, description in names
        if _words(description) <= _words(name)
    ]
