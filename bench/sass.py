"""What can be checked of the CUDA kernels without a GPU. Usage: sass.py build/lib/libsower.so

Needs cuobjdump and nvdisasm on the PATH. For each pass kernel in floats it prints the instructions
that the usual path of its innermost loop issues for each pair.
"""

import re
import subprocess
import sys


def dump(library: str, option: str) -> str:
    command = ["cuobjdump", "-arch", "sm_90", option, library]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return subprocess.run(
        ["c++filt"], input=listing, capture_output=True, text=True, check=True
    ).stdout


def usual_path(code: dict[int, str], start: int, end: int) -> list[str]:
    """A branch within the loop jumps over a rare case: raising a reference, or flushing a sum."""
    path, address = [], start
    while address <= end:
        path.append(code[address])
        jump = re.search(r"BRA.* (0x[0-9a-f]+)", code[address])
        target = int(jump[1], 16) if jump else 0
        address = target if address < target <= end else address + 16
    return path


def per_pair(body: str) -> float:
    code = {int(at, 16): text for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", body)}
    loops = [
        (int(jump[1], 16), address)
        for address, text in code.items()
        if (jump := re.search(r"BRA.* (0x[0-9a-f]+)", text)) and int(jump[1], 16) < address
    ]
    paths = [usual_path(code, *loop) for loop in loops]
    counts = [(len(path), sum("MUFU.EX2" in text for text in path)) for path in paths]
    return min(length / pairs for length, pairs in counts if pairs >= 16)


def main() -> None:
    usage = re.findall(r"Function (.*):\n\s*REG:(\d+) STACK:(\d+)", dump(sys.argv[1], "-res-usage"))
    for name, registers, stack in usage:
        if re.search(r"sum_pairs|cross_draws|take_steps<|sum_along", name) and stack != "0":
            print(f"{stack} bytes of stack and {registers} registers: {name}")
    for name, body in re.findall(
        r"Function : (.*?)\n(.*?)\.{10}", dump(sys.argv[1], "-sass"), re.DOTALL
    ):
        if form := re.search(
            r"sum_pairs<float, \S*NarrowTiles<float, \S*Form\)([013]), 128>, 0>", name
        ):
            label = {"0": "product", "1": "squared", "3": "manhattan"}[form[1]]
            print(f"d <= 3, {label} form: {per_pair(body):.2f} instructions a pair")
        if re.search(r"cross_draws<float, \S*NarrowTiles<float, \S*Form\)0,", name):
            print(f"d <= 3, crossed draws: {per_pair(body):.2f} instructions a pair")


if __name__ == "__main__":
    main()
