"""The examples run as they are, and draw something."""

import subprocess
import sys
from pathlib import Path

import pytest
import skimage.io

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize(
    ("script", "says"), [("segment_photograph.py", "of the pixels"), ("find_outliers.py", "Gentoo")]
)
def test_example(script, says, tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "picture.png"
    assert says in subprocess.check_output([sys.executable, EXAMPLES / script, picture], text=True)
    assert skimage.io.imread(picture).std() > 10
