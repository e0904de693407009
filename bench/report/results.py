"""A results file, as `python -m bench` writes it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from bench.report.cells import Row, table

RowsOf = Callable[..., Iterable[Row]]
"""Takes a case's figures, then the groups of the pattern that its name matched."""


def _in_natural_order(name: str) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class Results:
    def __init__(self, path: Path) -> None:
        run = json.loads(path.read_text("utf-8"))
        self.date: str = run["date"]
        self.machine: dict[str, Any] = run["machine"]
        self.minutes: float = sum(run["seconds"].values()) / 60
        self.figures: dict[str, Any] = run["results"]
        self.failed: dict[str, str] = run["failed"]
        self.not_run = sorted(set(run["cases"]) - run["seconds"].keys(), key=_in_natural_order)

    def matching(self, pattern: str) -> Iterator[tuple[Any, ...]]:
        """Each case's figures, then the pattern's groups."""
        for name in sorted(self.figures, key=_in_natural_order):
            if found := re.fullmatch(pattern, name):
                yield self.figures[name], *found.groups()

    def table(self, caption: str, header: str, cases: dict[str, RowsOf]) -> str:
        """Nothing, if none of its cases ran."""
        rows = (
            row
            for pattern, rows_of in cases.items()
            for found in self.matching(pattern)
            for row in rows_of(*found)
        )
        body = table(header, rows)
        return f"{caption}\n\n{body}".strip() if body else ""
