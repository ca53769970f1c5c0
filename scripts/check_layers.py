"""Check that the library's calls go one way. The argument is a folder where it has been built."""

import graphlib
import re
import subprocess
import sys
from pathlib import Path

SRC = Path(__file__).resolve().parents[1] / "src"
# Each may use only itself and those before it.
MIXTURE = ("model", "rows", "m_step", "em", "use", "init", "search", "fit", "select", "bootstrap")
UPPER = ("tensor", "fixed", "formats", "display")
LAYERS = ("core", "backend", *(f"mixture/{name}" for name in MIXTURE), *UPPER)


def layer_of(path: str) -> int:
    return next(rank for rank, layer in enumerate(LAYERS) if path.startswith(f"{layer}/"))


def symbols(option: str, unit: Path) -> list[str]:
    command = ["nm", "--extern-only", "--just-symbols", option, str(unit)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def find_calls(build: Path) -> dict[str, set[str]]:
    """For each source, the others whose symbols it names."""
    folder = build / "src/CMakeFiles/bellmix_objects.dir"
    built = {str(path.relative_to(folder).with_suffix("")): path for path in folder.rglob("*.c.o")}
    units = {name: path for name, path in built.items() if (SRC / name).exists()}
    homes = {
        symbol: name for name, path in units.items() for symbol in symbols("--defined-only", path)
    }
    return {
        name: {homes[symbol] for symbol in symbols("--undefined-only", path) if symbol in homes}
        for name, path in units.items()
    }


def find_includes() -> dict[str, set[str]]:
    pattern = re.compile(rf'^#include "((?:{"|".join(LAYERS)})/.*)"', re.MULTILINE)
    return {
        str(path.relative_to(SRC)): set(pattern.findall(path.read_text()))
        for path in SRC.rglob("*.[ch]")
    }


def main() -> int:
    calls = find_calls(Path(sys.argv[1]))
    faults = [
        f"{user} uses {used}, which lies above it"
        for uses in (calls, find_includes())
        for user in uses
        for used in uses[user]
        if layer_of(used) > layer_of(user)
    ]
    mixture = {name: used for name, used in calls.items() if name.startswith("mixture/")}
    if len(mixture) < len(list(SRC.glob("mixture/**/*.c"))):
        faults.append(f"{sys.argv[1]} does not hold all of src/mixture; build it first")
    try:
        graphlib.TopologicalSorter(mixture).prepare()
    except graphlib.CycleError as error:
        faults.append(f"a circle of calls: {' <- '.join(error.args[1])}")
    print("\n".join(faults) or f"layers: {len(calls)} sources call one way")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
