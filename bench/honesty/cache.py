"""Dense answers on disk, so that a second run costs only the library's solves."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from bench.honesty import dense


def answer(seed: int, problem: dense.Dense, folder: Path | None) -> dense.Answer:
    if folder is None:
        return dense.solve(problem)
    # The costs stand for the support, and the solver's source for the answers' meaning.
    digest = hashlib.sha256(Path(dense.__file__).read_bytes())
    mixing = () if problem.mixing is None else problem.mixing
    numbers = (problem.epsilon, problem.eta)
    for values in (numbers, problem.theta, problem.prior, mixing, *problem.sources, *problem.costs):
        digest.update(np.asarray(values, float).tobytes())
    path = folder / f"{seed}-{digest.hexdigest()[:20]}.npz"
    if path.exists():
        with np.load(path) as stored:
            return dense.Answer(**{name: stored[name][()] for name in stored})
    found = dense.solve(problem)
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part.npz")
    np.savez(unfinished, **asdict(found))
    unfinished.replace(path)
    return found
