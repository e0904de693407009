"""Shows that structure.py finds each fault when it is planted in a small tree."""

import json
import tempfile
import unittest
from pathlib import Path

from structure import Tree, find_faults, starting_headers

SOUND = {
    "include/sower/api.hpp": "#pragma once\n#include <initializer_list>\n",
    "host/low/low.hpp": "#pragma once\n#include <sower/api.hpp>\n",
    "host/low/inner/inner.hpp": '#pragma once\n#include "host/low/low.hpp"\n',
    "host/high/high.cpp": '#include "host/low/inner/inner.hpp"\nint x = GIVEN;\n',
    "host/python/sower/__init__.py": "from sower import _a\n",
    "host/python/sower/_a.py": "from sower import _b\n",
    "host/python/sower/_b.py": "",
}


class Structure(unittest.TestCase):
    def faults(self, planted: dict[str, str]) -> list[str]:
        """The first line of each. The sources are joined in one file, as in the real build."""
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = root = Path(scratch.name).resolve()
        files = SOUND | planted
        joined = root / "build/Unity/all.cxx"
        command = f"c++ -DGIVEN=1 -I{root} -I{root}/include -c {joined}"
        files |= {
            str(joined): "".join(f'#include "{root}/{f}"\n' for f in files if f.endswith(".cpp")),
            "build/compile_commands.json": json.dumps([{"file": str(joined), "command": command}]),
        }
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        return [fault.splitlines()[0] for fault in find_faults(root, root / "build", [])]

    def test_a_sound_tree_passes(self) -> None:
        self.assertEqual(self.faults({}), [])

    def test_a_call_of_linux_outside_its_file(self) -> None:
        call = '#pragma once\nconst char* const own = "/proc/self/exe";\n'
        self.assertEqual(
            self.faults({"host/low/own.hpp": call, "kernels/platform.hpp": call}),
            ['host/low/own.hpp has "/proc/, which belongs in kernels/platform.hpp'],
        )

    def test_a_circle_of_includes(self) -> None:
        a, b = "host/low/a.hpp", "host/low/b.hpp"
        planted = {a: f'#pragma once\n#include "{b}"\n', b: '#pragma once\n#include "a.hpp"\n'}
        self.assertEqual(self.faults(planted), [f"a circle of includes: {a} -> {b} -> {a}"])

    def test_a_circle_of_folders_whose_files_have_none(self) -> None:
        self.assertEqual(
            self.faults({"host/low/low.cpp": '#include "host/low/inner/inner.hpp"\n'}),
            ["a circle of folders: host/low -> host/low/inner -> host/low"],
        )

    def test_a_circle_of_imports_however_hidden(self) -> None:
        for hidden in ("def f():\n from . import _a\n", "if TYPE_CHECKING:\n import sower._a\n"):
            self.assertEqual(
                self.faults({"host/python/sower/_b.py": hidden}),
                ["a circle of imports: sower._a -> sower._b -> sower._a"],
            )

    def test_an_include_that_only_a_neighbour_has(self) -> None:
        header, fine = "host/high/bytes.hpp", "host/high/fine.cpp"
        neighbours = {
            header: "#pragma once\n#include <cstddef>\nstruct Bytes { std::byte first; };\n",
            fine: f'#include "{header}"\nBytes bytes;\n',
        }
        planted = {
            "host/high/needy.cpp": f'#if 0\n#include "{header}"\n#endif\nstd::byte b;\n',
            "host/high/needy.hpp": "template <class T> void g() { std::byte b; }\n",
        }
        self.assertEqual(
            self.faults(neighbours | planted), [f"{f} does not compile alone:" for f in planted]
        )
        # The neighbours' header was precompiled, and did not hide the fault.
        tree = Tree(self.root)
        self.assertEqual(starting_headers(tree, tree.files)[fine], header)

    def test_a_header_that_needs_what_its_user_includes_first(self) -> None:
        header, user = "host/high/needy.hpp", "host/high/user.cpp"
        planted = {
            header: "#pragma once\ninline std::byte b;\n",
            user: f'#include <cstddef>\n#include "{header}"\n',
        }
        self.assertEqual(self.faults(planted), [f"{header} does not compile alone:"])


if __name__ == "__main__":
    unittest.main()
