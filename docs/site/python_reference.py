"""The Python reference: a page for each name of the installed package, from its docstrings."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from sphinx.ext.autodoc.mock import mock

from docs.site.descriptions import Name

INDEX = """\
Python API
==========

:doc:`/docs/python` says which arrays go in and come out, and what is raised.

.. autosummary::
   :signatures: none
"""


def _entries(doc: str, section: str) -> dict[str, str]:
    """The lines `a, b: text` under a heading such as `Args:`."""
    block = re.search(rf"^{section}:\n((?: .*\n?)+)", doc, re.MULTILINE)
    listed = re.findall(r"^ {4}(\w[\w, ]*):(.*(?:\n {5}.*)*)", block[1] if block else "", re.M)
    return {name.strip(): text for names, text in listed for name in names.split(",")}


def _members(kind: type) -> dict[str, Any]:
    """Its own public methods and properties."""
    callers = (property, cached_property, classmethod, staticmethod)
    return {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, callers))
    }


def names_in(where: str, name: str, thing: Any) -> Iterator[Name]:
    """Its own name, and those of its arguments, fields and members."""
    doc = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass or a named tuple with no docstring is given its signature as one.
    lead = "" if doc.startswith(f"{name}(") else re.split(r"(?m)^(?:Args|Attributes):", doc)[0]
    yield Name(where, name, lead)
    where = f"{where}.{name}"
    parts, section = [], "Args"
    if inspect.isclass(thing):
        parts, section = list(inspect.get_annotations(thing)), "Attributes"
        for key, member in _members(thing).items():
            yield from names_in(where, key, getattr(member, "__func__", member))
    elif callable(thing):
        parts = [key for key in inspect.signature(thing).parameters if key not in ("self", "cls")]
    described = _entries(doc, section)
    yield from (Name(where, key, described.get(key, "")) for key in parts if key[0] != "_")


def _directive(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return f".. autofunction:: {name}\n"
    lines = [f".. autoclass:: {name}"]
    if members := _members(thing):
        lines.append(f"   :members: {', '.join(members)}")
    if thing.__base__ not in (object, tuple, dict):
        lines.append("   :show-inheritance:")
    return "\n".join(lines) + "\n"


def _page(title: str, module: str, body: str) -> str:
    return f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: {module}\n\n{body}"


def _modules() -> list[ModuleType]:
    # The losses' docstrings need neither library, and each takes seconds to import.
    with mock(["torch", "jax"]):
        return [import_module(name) for name in ("sower", "sower.torch", "sower.jax")]


def write(stage: Path) -> list[Name]:
    """Returns the public names."""
    folder = stage / "reference/python"
    folder.mkdir(parents=True)
    package, *losses = modules = _modules()
    # Functions first. Some differ from a class only in case, which some file systems ignore.
    things = {name: getattr(package, name) for name in sorted(package.__all__, key=str.swapcase)}
    pages = {}
    for name, thing in things.items():
        stem = f"{'class' if inspect.isclass(thing) else 'function'}-{name}"
        pages[stem] = _page(name, "sower", _directive(name, thing))
    for module in losses:
        functions = [_directive(name, getattr(module, name)) for name in module.__all__]
        body = "\n".join([f".. automodule:: {module.__name__}\n", *functions])
        pages[module.__name__] = _page(module.__name__, module.__name__, body)

    summary = "".join(f"   ~sower.{name}\n" for name in things)
    summary += "".join(f"   {module.__name__}\n" for module in losses)
    contents = "".join(f"   {stem}\n" for stem in pages)
    pages["index"] = f"{INDEX}\n{summary}\n.. toctree::\n   :hidden:\n\n{contents}"
    for stem, text in pages.items():
        (folder / f"{stem}.rst").write_text(text, "utf-8")
    return [
        found
        for module in modules
        for name in module.__all__
        for found in names_in(module.__name__, name, getattr(module, name))
    ]
