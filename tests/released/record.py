"""Writes the stored files, with the release that is installed. It overwrites none."""

import contextlib
import json
import pickle
import struct
import tempfile
import warnings
from pathlib import Path
from typing import Any

import cases

import sower

# How many reports before its last each solve is killed.
REPORTS_LEFT = {"multiscale": 0, "sgd": 1, "draws": 0, "likelihood": 1}


def number_in(path: Path, name: str) -> float:
    """See the format in docs/checkpoints.md."""
    stored, label = path.read_bytes(), struct.pack("<Q", len(name)) + name.encode()
    return float(struct.unpack_from("<d", stored, stored.index(label) + len(label) + 8)[0])


def stop_in_scaling(name: str, path: Path) -> None:
    """Nothing is reported until the scaling ends, so only the clock can stop it."""
    solve, options = cases.CHECKPOINTS[name]
    for attempt in range(1, 2000):
        path.unlink(missing_ok=True)
        fit = solve(**options, device="cpu", checkpoint=path, max_seconds=1e-5 * attempt)
        if path.exists() and 1 < number_in(path, "sinkhorn.epsilon") / fit.epsilon < 2.5:
            return
    raise RuntimeError("no solve stopped in its last stage of scaling")


def kill_near_the_end(name: str, path: Path) -> None:
    """An exception leaves the file as a kill would, with no last save."""
    solve, options = cases.CHECKPOINTS[name]
    heard: list[sower.Progress] = []
    solve(**options, device="cpu", progress=heard.append)
    reports = [progress for progress in heard if not progress.heartbeat]
    fatal = reports[-1 - REPORTS_LEFT.get(name, len(reports) // 4)]

    def kill(now: sower.Progress) -> None:
        if not now.heartbeat and now.pair_evaluations >= fatal.pair_evaluations:
            raise InterruptedError

    with contextlib.suppress(InterruptedError):
        solve(**options, device="cpu", checkpoint=path, checkpoint_every=1e-9, progress=kill)


def record_checkpoint(name: str) -> dict[str, Any]:
    path = cases.checkpoint_file(name)
    if not path.exists():
        (stop_in_scaling if name == "scaling" else kill_near_the_end)(name, path)
    return {
        "objective": cases.answer(name).objective,
        "samples": int(number_in(path, "samples")) if name == "sgd" else 0,
    }


def main() -> None:
    warnings.simplefilter("ignore", sower.ConvergenceWarning)
    if not cases.PICKLE.exists():
        cases.PICKLE.write_bytes(pickle.dumps(cases.results(), protocol=4))
    with tempfile.TemporaryDirectory() as folder:
        interface = {
            "python": cases.python_interface(),
            "torch": cases.torch_interface(),
            "command": cases.command_interface(Path(folder)),
            "checkpoints": {name: record_checkpoint(name) for name in cases.CHECKPOINTS},
        }
    if not cases.INTERFACE.exists():
        cases.INTERFACE.write_text(as_json(interface) + "\n")


def as_json(value: Any, indent: str = "") -> str:
    """With a line for each innermost object, which keeps the file short."""
    if not isinstance(value, dict) or len(indent) >= 4:
        return json.dumps(value)
    lines = (f"{indent} {json.dumps(key)}: {as_json(value[key], indent + ' ')}" for key in value)
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


if __name__ == "__main__":
    main()
