"""Run clang-format and clang-tidy on all the C. The arguments are configured build folders."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("bench", "cli", "examples", "include", "src", "tests")
CHECK_FORMAT = ("clang-format", "--dry-run", "--Werror")
# The analyser's own budget for a function is ten times this, and takes minutes on the kernels.
BUDGET = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=20000")
ANALYSIS = [f"--extra-arg={argument}" for argument in BUDGET]
# For programs outside the main build. The benchmark's take their vector type from macros.
INCLUDES = shlex.join(f"-I{ROOT / folder}" for folder in ("include", "src", "cli"))
STANDALONE = f"cc -std=c11 -fopenmp {INCLUDES} -D_GNU_SOURCE= -DREAL=float -DBYTES=32"


def sources(*suffixes: str) -> list[Path]:
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in paths if path.suffix in suffixes)


def compile_commands(builds: list[str]) -> list[dict[str, str]]:
    """One for each file, but one for each instruction set and precision of a kernel source."""
    known: dict[Path, dict[frozenset[str], dict[str, str]]] = defaultdict(dict)
    for build in builds:
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            variant = frozenset(re.findall(r"-DBMX_(?:SIMD|BITS)=\S+", entry["command"]))
            known[Path(entry["file"]).resolve()].setdefault(variant, entry)
    chosen = []
    for path in sources(".c"):
        if path in known:
            chosen += known[path].values()
        elif path.is_relative_to(ROOT / "src"):
            print(f"not analysed, since this machine does not build it: {path.relative_to(ROOT)}")
        else:
            command = f"{STANDALONE} -c {shlex.quote(str(path))}"
            chosen.append({"directory": str(ROOT), "file": str(path), "command": command})
    return chosen


def tidy(entry: dict[str, str]) -> bool:
    with tempfile.TemporaryDirectory() as database:
        Path(database, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy", "--quiet", *ANALYSIS, "-p", database, entry["file"]]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        print(done.stdout, flush=True)
    return done.returncode == 0


def is_formatted_page(page: Path) -> bool:
    """Checks the C blocks of a Markdown page."""
    blocks = re.findall(r"^```c\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    command = [*CHECK_FORMAT, f"--assume-filename={page}.c"]
    return all(subprocess.run(command, input=code, text=True).returncode == 0 for code in blocks)


def main() -> int:
    files = sources(".c", ".h", ".cl", ".cu", ".cuh")
    formatted = subprocess.run([*CHECK_FORMAT, *files]).returncode == 0
    formatted &= all(map(is_formatted_page, [ROOT / "README.md", *ROOT.glob("docs/*.md")]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(tidy, compile_commands(sys.argv[1:])))
    print(f"clang-format: {len(files)} files; clang-tidy: {sum(passed)} of {len(passed)} passed")
    return 0 if formatted and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
