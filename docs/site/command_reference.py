"""The command's reference: a page for each subcommand, from the installed program's --help."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import sower
from docs.site.descriptions import Name

#: Where CLI11 starts a description. After a longer flag, it starts there on the next line.
COLUMN = 30


class Entry(NamedTuple):
    heading: str
    usage: str
    description: str


def parse(text: str) -> tuple[list[str], list[Entry]]:
    """The lines of prose in a help text, and its flags and subcommands."""
    prose, heading = [], ""
    entries: list[Entry] = []
    for line in filter(None, map(str.rstrip, text.splitlines())):
        if not line.startswith(" ") and line.endswith(":"):
            heading = line[:-1].capitalize()
        elif not line.startswith(" ") or not heading:
            prose.append(line)
        elif line[:COLUMN].isspace():
            last = entries.pop()
            entries.append(last._replace(description=f"{last.description} {line.strip()}".strip()))
        else:
            end = COLUMN if line[COLUMN - 1 : COLUMN] == " " else len(line)
            entries.append(Entry(heading, " ".join(line[:end].split()), line[end:].strip()))
    return prose, entries


def names_in(command: str, entries: list[Entry]) -> list[Name]:
    return [Name(command, re.split("[ ,]", one.usage)[0], one.description) for one in entries]


def _plain(text: str) -> str:
    return re.sub(r"([\\*`|_:])", r"\\\1", text)


def _page(command: str, prose: list[str], entries: list[Entry]) -> str:
    parts = [f"{command}\n{'=' * len(command)}", f".. program:: {command}"]
    parts += [f"``{line}``" if line.startswith("Usage") else _plain(line) for line in prose]
    heading = ""
    for entry in entries:
        if entry.heading != heading:
            heading = entry.heading
            parts.append(f"{heading}\n{'-' * len(heading)}")
        if entry.usage.startswith("-"):
            usage, _, excluded = re.sub(", ?", ", ", entry.usage).partition(" Excludes: ")
            note = f". Not with {excluded}" if excluded else ""
            parts.append(f".. option:: {usage}\n\n   {_plain(entry.description + note)}")
        else:
            parts.append(f":doc:`{entry.usage}`\n   {_plain(entry.description)}")
    return "\n\n".join(parts) + "\n"


def write(stage: Path) -> list[Name]:
    """Returns the subcommands and the flags."""
    folder = stage / "reference/command"
    folder.mkdir(parents=True)
    program = Path(sower.__file__).parent / "bin/sower"
    names = []

    def describe(*words: str) -> list[str]:
        text = subprocess.check_output([program, *words, "--help"], text=True)
        command = " ".join(["sower", *words])
        prose, entries = parse(text)
        names.extend(names_in(command, entries))
        subcommands = [entry.usage for entry in entries if not entry.usage.startswith("-")]
        page = _page(command, prose, entries)
        if subcommands:
            page += "\n.. toctree::\n   :hidden:\n\n" + "".join(f"   {w}\n" for w in subcommands)
        (folder / f"{words[0] if words else 'index'}.rst").write_text(page, "utf-8")
        return subcommands

    for subcommand in describe():
        describe(subcommand)
    return names
