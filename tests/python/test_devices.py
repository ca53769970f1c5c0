"""bellmix.devices() against the command."""

import csv
import subprocess
from pathlib import Path

import pytest

import bellmix

COMMAND = Path(__file__).resolve().parents[2] / "build" / "bellmix"


def test_it_lists_what_the_command_prints():
    _, *lines = csv.reader(subprocess.check_output([COMMAND, "devices"], text=True).splitlines())
    devices = bellmix.devices()
    assert [(device.name, device.available) for device in devices] == [
        (name, available == "yes") for name, available, _ in lines
    ]
    assert devices[0] == bellmix.Device("cpu", True, lines[0][2])


def test_a_device_fits_if_it_is_available(blobs):
    for device in bellmix.devices():
        model = bellmix.GaussianMixture(device=device.name)
        if device.available:
            assert model.fit(blobs).converged_
        else:
            with pytest.raises(RuntimeError, match=device.name):
                model.fit(blobs)
