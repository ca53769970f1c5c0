"""The examples run as they are, and draw something."""

import subprocess
import sys
from pathlib import Path

import pytest
import skimage.io

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("segment_photograph.py", "of the pixels"),
        ("find_outliers.py", "Gentoo"),
        ("image_patches.py", "with factors"),
    ],
)
def test_example(script, says, tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "picture.png"
    assert says in subprocess.check_output([sys.executable, EXAMPLES / script, picture], text=True)
    assert skimage.io.imread(picture).std() > 10


@pytest.mark.parametrize(
    ("script", "table", "says"),
    [("heavy_tails.py", "gvhd-pos", "Student-t"), ("error_bars.py", "gaia-cluster", "0.062")],
)
def test_example_on_a_table(script, table, says, data_dir, tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "picture.png"
    command = [sys.executable, EXAMPLES / script, data_dir / f"tables/{table}.csv", picture]
    assert says in subprocess.check_output(command, text=True)
    assert skimage.io.imread(picture).std() > 10
