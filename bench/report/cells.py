"""Numbers as the page writes them."""

import math
from collections.abc import Iterable, Sequence

Row = Sequence[str]
PROJECTED = "†"


def number(value: float, digits: int = 2) -> str:
    """The machines are too noisy for more digits."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    if not -3 <= int(power) < 6:
        return f"{mantissa}e{int(power)}"
    return f"{float(f'{mantissa}e{power}'):,.{max(0, digits - 1 - int(power))}f}"


def seconds(value: float) -> str:
    return f"{number(1000 * value)} ms" if value < 0.1 else f"{number(value)} s"


def missed(text: str) -> str:
    return f"**{text}**"


def against(value: float, target: float, met: bool, unit: str) -> str:
    """With enough digits to tell a miss from its target."""
    digits = 2
    while not met and digits < 6 and number(value, digits) == number(target, digits):
        digits += 1
    text = number(value, digits) + unit
    return text if met else missed(text)


def at_least(value: float, target: float, unit: str = "") -> str:
    return against(value, target, value >= target, unit)


def at_most(value: float, target: float, unit: str = "") -> str:
    return against(value, target, value <= target, unit)


def table(header: str, rows: Iterable[Row]) -> str:
    """`header` has a bar between its columns. Without rows there is no table."""
    names = header.split(" | ")
    lines = []
    for row in rows:
        if len(row) != len(names):
            raise ValueError(f"{row} does not fit under {names}")
        lines.append(f"| {' | '.join(row)} |")
    return "\n".join([f"| {header} |", "|---" * len(names) + "|", *lines]) if lines else ""
