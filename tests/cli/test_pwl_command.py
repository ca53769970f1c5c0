"""bellmix pwl, and the four things that it writes."""

import ctypes
import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from pwl_rules import (
    GNA_INPUTS,
    GNA_OUTPUTS,
    GNA_SEGMENTS,
    SEGMENT,
    curve,
    evaluate,
    random_segments,
    telling_inputs,
)

SVG = "{http://www.w3.org/2000/svg}"


def as_bytes(segments):
    return np.array([tuple(segment.values()) for segment in segments], SEGMENT).tobytes()


def test_it_prints_the_table_and_its_error(bellmix):
    frame = bellmix.csv("pwl", "sigmoid", "--max-error", 0.002)
    data = as_bytes(frame[["x_base", "y_base", "slope"]].to_dict("records"))
    x = np.arange(-50_000, 50_000)
    error = abs(evaluate(data, x) - curve("sigmoid", x, 2048, 2048)).max() / 2048
    assert frame.max_error.max() == pytest.approx(error)
    assert error <= 0.002
    assert f"{len(frame)} segments; max error {error:.6g}" in bellmix.notes
    assert (frame.y * 2048 == frame.y_base).all()


def test_raw_segments_and_json_hold_the_same_table(bellmix):
    arguments = [
        "pwl",
        "Leaky-ReLU",
        "--negative-slope",
        0.2,
        "--scale-in",
        "2^12",
        "--domain",
        "-3..",
    ]
    printed = bellmix.json(*arguments, "-o", "table.bin")
    bellmix(*arguments, "-o", "table.json")
    assert json.loads((bellmix.folder / "table.json").read_text()) == printed
    data = (bellmix.folder / "table.bin").read_bytes()
    assert (
        data == as_bytes(printed["segments"]) == bellmix.attempt(*arguments, "--to", "raw").stdout
    )
    assert (printed["scale_in"], printed["domain"], printed["negative_slope"]) == (
        4096,
        [-3, None],
        0.2,
    )
    assert bellmix.json(*arguments, "--table", "table.bin") == printed


def test_each_mode(bellmix):
    assert bellmix.json("pwl", "tanh")["max_error_percent"] <= 1
    assert bellmix.json("pwl", "tanh", "--max-error-percent", 0.2)["max_error"] <= 0.002
    best, uniform = (bellmix.json("pwl", "tanh", "--segments", 16, *u) for u in ([], ["--uniform"]))
    assert best["n_segments"] == uniform["n_segments"] == 16
    assert best["max_error"] < uniform["max_error"]


def compiled(bellmix, name, *arguments):
    """The header's evaluator, built with no library and no floating-point register."""
    bellmix("pwl", *arguments, "-o", "table.h")
    body = f'#include "table.h"\n#include "table.h"\nint f(int x) {{ return {name}_apply(x); }}\n'
    flags = "-std=c99 -O2 -ffreestanding -nostdlib -mgeneral-regs-only -shared -fPIC -Wl,-z,defs"
    flags += " -Wall -Wextra -Wconversion -pedantic -Werror"
    library = bellmix.folder / f"{name}.so"
    subprocess.run(["cc", *flags.split(), bellmix.write(body, "use.c"), "-o", library], check=True)
    return ctypes.CDLL(library).f


def test_the_header_compiles_freestanding_and_gives_the_same_bits(bellmix):
    gna = compiled(bellmix, "int", "tanh", "--table", bellmix.write(GNA_SEGMENTS), "--name", "int")
    assert list(map(gna, GNA_INPUTS)) == GNA_OUTPUTS
    wild = bellmix.write(random_segments(0, 101))
    for name, arguments in [("tanh", ["--segments", 30]), ("relu", ["--table", wild])]:
        data = as_bytes(bellmix.json("pwl", name, *arguments)["segments"])
        x = telling_inputs(data).tolist()
        function = compiled(bellmix, f"pwl_{name}", name, *arguments)
        assert list(map(function, x)) == evaluate(data, x).tolist()


@pytest.mark.parametrize(
    "arguments",
    [
        ["sigmoid"],
        ["log", "--domain", "0.01..100"],
        ["leaky_relu"],
        ["tanh", "--domain", "1..1", "--segments", 3],
    ],
)
def test_the_error_curve_touches_the_greatest_error(bellmix, arguments):
    max_error = bellmix.json("pwl", *arguments, "-o", "error.svg")["max_error"]
    root = ElementTree.parse(bellmix.folder / "error.svg").getroot()
    assert f"greatest error {max_error:.4g}" in "".join(root.itertext())
    dashed = [path.get("d") for path in root.iter(f"{SVG}path") if path.get("stroke-dasharray")]
    limits = [float(line.split()[1].split("h")[0]) for line in dashed]
    (curve,) = root.iter(f"{SVG}polygon")
    heights = np.array([float(point.split(",")[1]) for point in curve.get("points").split()])
    assert abs(heights - np.mean(limits)).max() == pytest.approx(np.ptp(limits) / 2, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("gelu", 2, 'no function "gelu"'),
        ("log", 2, "log needs --domain"),
        ("tanh --domain 5", 2, "LOW..HIGH"),
        ("tanh --domain 5..1", 1, "from low to high"),
        ("tanh --scale-in 2^", 2, "must be a number"),
        ("tanh --scale-out 0", 1, "output scale must be positive"),
        ("tanh --clip 0..1", 2, "for the function clip"),
        ("tanh --segments 129", 1, "at most 128"),
        ("tanh -o table.txt", 2, "needs --to"),
        ("tanh -o table.h --name a*/b", 2, "C identifier"),
        ("tanh --json --to c", 2, "cannot both print"),
        ("tanh -o missing/table.h", 1, "No such file"),
        ("tanh --table missing.bin", 1, "cannot read missing.bin"),
        ("tanh --table old.bin", 1, "old.bin: 3 bytes are not a whole number"),
        ("tanh --table old.bin -o old.bin", 1, "would overwrite"),
        ("tanh --table old.bin --segments 3", 2, "measured as it is"),
        ("tanh --max-error 1e-6 -o old.bin", 1, "the best with at most 128 segments is 0.000"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(bellmix, arguments, status, cause):
    old = bellmix.write(b"old", "old.bin")
    assert cause in bellmix.error("pwl", *arguments.split(), status=status)
    assert list(bellmix.folder.iterdir()) == [old]
    assert old.read_bytes() == b"old"
