"""The gallery: a page for each example, with what it draws and prints."""

import ast
import os
import subprocess
import sys
from pathlib import Path

FOLDER = "docs/examples"


def _fenced(language: str, text: str) -> str:
    return f"````{language}\n{text.rstrip()}\n````"


def _run(example: Path, picture: Path) -> subprocess.CompletedProcess[str]:
    print(f"Running {example.name}", flush=True)
    environment = os.environ | {"MPLBACKEND": "Agg"}
    command = [sys.executable, str(example), str(picture)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def write(examples: Path, stage: Path, run: bool) -> list[str]:
    """An example's docstring starts with its title, and its argument is the picture to draw.

    Returns the faults.
    """
    folder = stage / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    faults, cards, stems = [], [], []
    for example in sorted(examples.glob("*.py")):
        source = example.read_text("utf-8")
        doc = ast.get_docstring(ast.parse(source))
        if not doc:
            faults.append(f"{example.name} has no docstring")
        title, _, text = (doc or example.name).partition("\n")
        title = title.removesuffix(".")
        text, _, usage = text.partition("Usage: ")
        parts, image = [f"# {title}", text], ""
        if run:
            picture = folder / f"example_{example.stem}.png"
            done = _run(example, picture)
            if done.returncode != 0:
                faults.append(f"{example.name} failed:\n{done.stderr}")
            elif not picture.exists():
                faults.append(f"{example.name} drew no picture")
            else:
                image = f"![{title}]({picture.name})"
                parts += [image, "## Output", _fenced("text", done.stdout)]
        command = _fenced("sh", f"python {FOLDER}/{usage or example.name}")
        parts += ["## Source", command, _fenced("python", source)]
        (folder / f"{example.stem}.md").write_text("\n\n".join(parts), "utf-8")
        cards.append(f"- [{image}{title}]({example.stem}.md)")
        stems.append(example.stem)
    index = ["# Gallery", _fenced("{container} gallery", "\n".join(cards))]
    index.append(_fenced("{toctree}", "\n".join([":hidden:", *stems])))
    (folder / "index.md").write_text("\n\n".join(index), "utf-8")
    return faults
