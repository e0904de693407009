"""The C++ reference: a page for each public header, from Doxygen's XML."""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from docs.site.descriptions import Name

XML = ".doxygen"
#: These come first, in the order that a newcomer needs them. Any other header follows.
LEADING = ("problems", "solution", "summary", "options", "arrays", "cost", "custom_cost", "plan")
INDEX = """\
C++ API
=======

``<sower/sower.hpp>`` includes all of these but ``custom_cost.hpp`` and ``mpi.hpp``.
:doc:`/docs/cpp` says how to build against them, and who owns what.
A solver may throw ``InvalidInput`` or ``DeviceError``.
Separate solves may run on separate threads.

.. toctree::
   :titlesonly:

"""


def _text(node: Element, *tags: str) -> str:
    return " ".join("".join(part.itertext()) for tag in tags for part in node.findall(tag)).strip()


def _place(node: Element) -> tuple[str, int]:
    (location,) = node.findall("location")
    return Path(location.attrib["file"]).name, int(location.get("line", 0))


def _name_of(node: Element) -> str:
    return _text(node, "compoundname") or _text(node, "qualifiedname") or _text(node, "name")


def _run_doxygen(headers: Path, xml: Path) -> list[Element]:
    settings = Path(__file__).with_name("Doxyfile").read_text()
    settings += f'INPUT = "{headers}"\nXML_OUTPUT = "{xml}"\n'
    try:
        done = subprocess.run(["doxygen", "-"], input=settings, text=True, capture_output=True)
    except FileNotFoundError:
        raise SystemExit("the C++ reference needs doxygen on the PATH") from None
    if done.returncode != 0 or done.stderr:
        raise SystemExit(f"doxygen: {done.stderr}")
    return [one for file in sorted(xml.glob("*.xml")) for one in parse(file).findall("compounddef")]


def _declarations(compounds: list[Element]) -> Iterator[tuple[Element, bool]]:
    """Each with whether it stands outside any class."""
    nested = {
        inner.get("refid"): inner.get("prot")
        for outer in compounds
        if outer.get("kind") in ("class", "struct", "union")
        for inner in outer.findall("innerclass")
    }
    for compound in compounds:
        is_type = compound.get("kind") in ("class", "struct", "union")
        if is_type:
            yield compound, compound.get("id") not in nested
        for member in compound.iter("memberdef"):
            if member.get("prot") != "private" and member.get("kind") != "friend":
                yield member, not is_type


def _directive(node: Element) -> str:
    kind, name = node.attrib["kind"], _name_of(node)
    if kind == "function":
        name += f"({', '.join(_text(one, 'type') for one in node.findall('param'))})"
    members = "\n   :members:" if kind in ("class", "struct") else ""
    return f".. doxygen{kind}:: {name}{members}\n"


def write(headers: Path, stage: Path) -> list[Name]:
    """Returns the public names."""
    names = []
    pages: dict[str, list[str]] = {}
    found = _declarations(_run_doxygen(headers, stage / XML))
    for node, is_outermost in sorted(found, key=lambda pair: _place(pair[0])):
        header, line = _place(node)
        for one in (node, *node.findall("enumvalue")):
            description = _text(one, "briefdescription", "detaileddescription")
            names.append(Name(f"{header}:{line}", _name_of(one).split("::")[-1], description))
        if is_outermost:
            pages.setdefault(Path(header).stem, []).append(_directive(node))

    folder = stage / "reference/cpp"
    folder.mkdir(parents=True)
    for stem, directives in pages.items():
        title = f"<sower/{stem}.hpp>"
        text = "\n".join([title, "=" * len(title), "", *directives])
        (folder / f"{stem}.rst").write_text(text, "utf-8")
    order = [stem for stem in dict.fromkeys([*LEADING, *pages]) if stem in pages]
    (folder / "index.rst").write_text(INDEX + "".join(f"   {stem}\n" for stem in order), "utf-8")
    return names
