import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypedDict

import pytest

from docs.site import build, command_reference, cpp_reference, gallery, pages, python_reference
from docs.site.__main__ import main
from docs.site.descriptions import undescribed


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def lacking(names):
    return sorted(fault.split()[-4] for fault in undescribed(names))


def test_the_site_has_every_description_and_no_broken_link(root, tmp_path):
    # A process of its own, since it imports the losses against stand-ins for torch and JAX.
    command = [sys.executable, "-m", "docs.site", "--out", tmp_path, "--skip-examples"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = {
        "reference/cpp/problems.html": "free_support",
        "reference/cpp/custom_cost.html": "gpu_only",
        "reference/python/function-estimate.html": "cost_matrix",
        "reference/python/class-Result.html": 'id="sower.Result.objective_error"',
        "reference/python/sower.jax.html": 'id="sower.jax.divergence_loss"',
        "reference/command/deconvolve.html": "--log-likelihoods",
        "searchindex.js": "sinkhorn_divergence",
    }
    for example in (root / "docs/examples").glob("*.py"):
        expected[f"docs/examples/{example.stem}.html"] = "highlight-python"
    for page, text in expected.items():
        assert text in (tmp_path / page).read_text(), page


def test_a_fault_fails_the_command(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["site", "--out", str(tmp_path), "--skip-examples"])
    monkeypatch.setattr(cpp_reference, "write", lambda *_: [("a.hpp:1", "bare", "")])
    monkeypatch.setattr(python_reference, "write", lambda *_: [("sower", "nameless", "")])
    monkeypatch.setattr(command_reference, "write", lambda *_: [("sower", "--mute", "")])
    monkeypatch.setattr(build, "render", lambda *_: ["a broken link"])
    with pytest.raises(SystemExit, match=r"(?s)bare.*nameless.*--mute.*a broken link"):
        main()


HEADER = """
#define BARE_MACRO 1
namespace sower {
namespace detail {
struct Hidden { int inner; };
void hidden();
}
struct BareType {};
/// Has words.
class SOWER_API Box {
 public:
  int bare_field;
  /// The echo.
  int echo;
  void bare_method();
  /// Has words.
  void twice(int);
  void twice(double);
  enum class BareNested { told /**< Has words. */ };
 private:
  int secret_;
};
/// Has words.
enum class Colour {
  red,  ///< has words
  bare_value,
};
using BareAlias = int;
// An ordinary comment is not in the reference.
void bare_function();
}
"""


def test_cpp_names_without_a_description_are_found(tmp_path):
    headers = plant(tmp_path / "include", {"box.hpp": HEADER})
    assert lacking(cpp_reference.write(headers, tmp_path)) == [
        *("BARE_MACRO", "BareAlias", "BareNested", "BareType", "bare_field", "bare_function"),
        *("bare_method", "bare_value", "echo", "twice"),
    ]


def test_python_names_without_a_description_are_found():
    def solve(first, second, bare_argument, *, empty, wrapped, **bare_options):
        """Has words, and names bare_argument in passing.

        Args:
            first, second: have words.
            empty:
            wrapped:
                has words.
        """

    @dataclass
    class BareData:
        bare_field: int
        _secret: int

    class BareTuple(NamedTuple):
        bare_item: int

    class Keys(TypedDict):
        """Has words.

        Attributes:
            told: has words.
        """

        told: int
        bare_key: int

    class Box:
        """Has words."""

        def bare_method(self): ...
        def _secret(self): ...

        def method(self, bare_parameter):
            """Has words."""

        @property
        def bare_property(self): ...

        @cached_property
        def bare_cache(self): ...

    things = (solve, BareData, BareTuple, Keys, Box)
    names = [name for one in things for name in python_reference.names_in("m", one.__name__, one)]
    assert lacking(names) == [
        *("BareData", "BareTuple", "bare_argument", "bare_cache", "bare_field", "bare_item"),
        *("bare_key", "bare_method", "bare_options", "bare_parameter", "bare_property", "empty"),
    ]


HELP = """Solves
Usage: sower [OPTIONS]

Options:
  -h,--help                   Has words
  --bare FILE
  --bare-and-long first|second|third
  --told-and-long first|second|third
                              Has words
  --seed N                    The seed

Subcommands:
  told                        Has words
  mute

Exit status: 0.
"""


def test_flags_without_a_description_are_found():
    names = command_reference.names_in("sower", command_reference.parse(HELP)[1])
    assert len(names) == 7
    assert lacking(names) == ["--bare", "--bare-and-long", "--seed", "mute"]


GOOD_LINKS = """# Front
[page](docs/a.md), [anchor](docs/a.md#what-error-is), [own](#front), [file](code/x.hpp#L1),
[folder](code), [out](https://example.org), ![picture](docs/there.svg), `code[0](x)`
"""
BROKEN_LINKS = {
    "no-page.md": "[x](no-page.md)",
    "no-anchor": "[x](../README.md#no-anchor)",
    "no-own-anchor": "[x](#no-own-anchor)",
    "no-picture.png": "![x](no-picture.png)",
    "no-file.hpp": "[x](../code/no-file.hpp)",
    "suffixless": "[x](suffixless)",
    "no-folder": "[x](../no-folder)",
    "outside.txt": "[x](../../outside.txt)",
    "no-raw.html": '<a href="no-raw.html">x</a>',
    "no-raw-anchor": '<a href="a.html#no-raw-anchor">x</a>',
    "no-raw.png": '<img src="no-raw.png">',
    "remote.png": "![x](https://example.org/remote.png)",
}


@pytest.mark.filterwarnings("ignore:.*myst_parser.*is deprecated")
def test_broken_links_and_pages_left_out_are_found(tmp_path):
    files = {
        "README.md": GOOD_LINKS,
        "code/x.hpp": "int shown;",
        "docs/there.svg": "<svg/>",
        "docs/a.md": "# A\n## What `error` is\n[back](../README.md#front)",
        "docs/bad.md": "\n\n".join(["# Bad", *BROKEN_LINKS.values()]),
        "docs/suffixless.md": "---\norphan: true\n---\n# There",
        "docs/left-out.md": "# Left out",
        "../outside.txt": "",
    }
    root, stage, out = plant(tmp_path / "root", files), tmp_path / "in/stage", tmp_path / "out"
    faults = pages.write(root, stage, {"All": ["docs/a", "docs/bad", "docs/never-written"]})
    faults += build.render(stage, out)
    planted = [*BROKEN_LINKS, "left-out", "never-written"]
    assert [name for name in planted if not any(name in fault for fault in faults)] == []
    assert [fault for fault in faults if not any(name in fault for name in planted)] == []
    assert "shown" in (out / "source/code/x.hpp.html").read_text()


def test_the_gallery_shows_a_run_and_reports_a_bad_example(tmp_path):
    draws = "import sys\nopen(sys.argv[1], 'w').close()\n"
    examples = {
        "good.py": f'"""A title.\n\nSome text.\n"""\n{draws}print(6 * 7)',
        "blank.py": '"""Draws nothing."""',
        "failing.py": '"""Fails."""\nraise SystemExit("on purpose")',
        "untitled.py": draws,
    }
    faults = gallery.write(plant(tmp_path / "examples", examples), tmp_path, run=True)
    assert faults == [
        "blank.py drew no picture",
        "failing.py failed:\non purpose\n",
        "untitled.py has no docstring",
    ]
    page = (tmp_path / gallery.FOLDER / "good.md").read_text()
    assert page.startswith("# A title\n")
    assert all(part in page for part in ("Some text.", "(example_good.png)", "42", "6 * 7"))


def test_only_an_earlier_site_is_replaced(tmp_path):
    site = plant(tmp_path / "site", {build.MARKER: "", "stale.html": ""})
    build.clear(site)
    assert not (site / "stale.html").exists()
    other = plant(tmp_path / "other", {"thesis.tex": ""})
    with pytest.raises(SystemExit, match="holds other files"):
        build.clear(other)
    assert (other / "thesis.tex").exists()
