"""Time the command's reading of CSV files beside pandas.read_csv, each on one thread."""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from measure import Record, print_table, seconds

COMMAND = Path(__file__).resolve().parents[1] / "build/bellmix"
FIT = ["-k", "1", "--covariance", "diag", "--max-iter", "0", "--threads", "1"]


def tables(cells: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """A name, a table, and how it is written."""
    random = np.random.default_rng(0)

    def normal(width: int) -> pd.DataFrame:
        return pd.DataFrame(random.normal(0, 100, (cells // width, width))).add_prefix("c")

    exact = normal(8)
    short = exact.round(3)

    def with_text(words: list[str]) -> pd.DataFrame:
        return short.assign(**{f"c{c}": random.choice(words, len(short)) for c in (0, 3, 6)})

    yield "17 digits", exact, {}
    yield "3 decimals", short, {}
    yield "exponents", exact, {"float_format": "%.18e"}
    yield "whole numbers", exact.abs().astype(int), {}
    yield "2 columns", normal(2).round(3), {}
    yield "500 columns", normal(500).round(3), {}
    yield "semicolons", short, {"sep": ";", "decimal": ","}
    yield "every cell quoted", short, {"quoting": csv.QUOTE_ALL}
    yield "mixed with words", with_text(["Adelie", "Torgersen", "female"]), {}
    yield "mixed with quoted text", with_text(["Paris, Texas", 'a 5" pipe', "two\nlines"]), {}
    yield "a tenth NA", short.mask(random.random(short.shape) < 0.1), {"na_rep": "NA"}


def compare(path: Path, style: dict[str, Any], repeats: int) -> Record:
    """The command's time includes starting it and making one Gaussian of what it read."""
    line = [COMMAND, "fit", path, *FIT, "--missing", "drop"]
    dialect = {key: style[key] for key in ("sep", "decimal") if key in style}
    calls = (
        partial(subprocess.run, line, check=True, capture_output=True),
        partial(pd.read_csv, path, **dialect),
    )
    ours, theirs = np.min([[seconds(call) for call in calls] for _ in range(repeats)], axis=0)
    size = path.stat().st_size / 1e6
    speeds = {"bellmix MB/s": size / ours, "pandas MB/s": size / theirs}
    return {"MB": size, **speeds, "ratio": theirs / ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=4_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    records = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, style in tables(arguments.cells // 20):
            header, body = table.to_csv(index=False, **style).split("\n", 1)
            path.write_text(f"{header}\n{body * 20}")  # writing takes far longer than reading
            records.append({"file": name} | compare(path, style, arguments.repeats))
    print(f"pandas {pd.__version__}\n")
    print_table(records)


if __name__ == "__main__":
    main()
