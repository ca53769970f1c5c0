"""Run clang-format and clang-tidy on all the C. The arguments are configured build folders."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("bench", "cli", "examples", "include", "src", "tests")
# For programs that CMake does not build. The benchmark's take their vector type from macros.
STANDALONE = f"cc -std=c11 -fopenmp -I{shlex.quote(str(ROOT / 'include'))} -DREAL=float -DBYTES=32"


def sources(*suffixes: str) -> list[Path]:
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in paths if path.suffix in suffixes)


def variant(entry: dict[str, str]) -> tuple[str, ...]:
    compiler, *flags = shlex.split(entry["command"])
    return (compiler, *(flag for flag in flags if flag.startswith(("-D", "-m"))))


def one_command_each(builds: list[str]) -> list[dict[str, str]]:
    """A kernel is compiled once for each instruction set and precision, too often to analyse each.

    Such files take turns among their variants, which reaches every instruction set's header.
    """
    known = defaultdict(list)
    for build in builds:
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            known[Path(entry["file"]).resolve()].append(entry)
    uses: Counter[tuple[str, ...]] = Counter()
    chosen = []
    for path in sources(".c"):
        if path in known:
            entry = min(known[path], key=lambda entry: uses[variant(entry)])
            uses[variant(entry)] += 1
            chosen.append(entry)
        elif path.is_relative_to(ROOT / "src"):
            print(f"not analysed, since this machine does not build it: {path.relative_to(ROOT)}")
        else:
            command = f"{STANDALONE} -c {shlex.quote(str(path))}"
            chosen.append({"directory": str(ROOT), "file": str(path), "command": command})
    return chosen


def tidy(database: str, file: str) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, file]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        print(done.stdout, flush=True)
    return done.returncode == 0


def main() -> int:
    files = sources(".c", ".h", ".cl", ".cu", ".cuh")
    formatted = subprocess.run(["clang-format", "--dry-run", "--Werror", *files]).returncode == 0
    entries = one_command_each(sys.argv[1:])
    with (
        tempfile.TemporaryDirectory() as database,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        Path(database, "compile_commands.json").write_text(json.dumps(entries))
        passed = list(pool.map(lambda entry: tidy(database, entry["file"]), entries))
    print(f"clang-format: {len(files)} files; clang-tidy: {sum(passed)} of {len(passed)} passed")
    return 0 if formatted and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
