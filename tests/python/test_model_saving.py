"""Saving destroys nothing, whether of a model or of a checkpoint."""

import json
import os
import subprocess
import sys

import pytest

import bellmix
from bellmix import GaussianMixture


@pytest.fixture(params=["model", "checkpoint"])
def write(request, blobs):
    model = GaussianMixture(random_state=0).fit(blobs)
    if request.param == "model":
        return model.save
    return lambda path: model.fit(blobs, checkpoint=path)


@pytest.mark.parametrize("dangling", [True, False])
def test_a_link_is_followed(dangling, write, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to(target.name)
    if not dangling:
        target.touch()
    write(link)
    assert link.is_symlink()
    assert target.stat().st_size > 0
    assert sorted(tmp_path.iterdir()) == [link, target]


def test_the_mode_and_the_owner_are_kept(write, tmp_path):
    path = tmp_path / "file"
    path.touch()
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    before = path.stat()
    write(path)
    after = path.stat()
    assert after.st_size > 0
    assert after[:1] + after[4:6] == before[:1] + before[4:6]  # the mode, the user and the group


def test_a_read_only_file_is_respected(write, tmp_path):
    path = tmp_path / "file"
    path.touch(0o444)
    with pytest.raises(PermissionError, match="file"):
        write(path)
    assert path.read_bytes() == b""


def test_standard_output_is_written_to_and_not_replaced(tmp_path):
    script = """if True:
        import bellmix
        bellmix.GaussianMixture.from_parameters([1], [[7]], [[[1]]]).save("/dev/stdout", "json")
        print("later")
    """
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as output:
        subprocess.run([sys.executable, "-c", script], stdout=output, check=True)
    first, *model, last = log.read_text().splitlines()
    assert (first, last, json.loads("".join(model))["means"]) == ("earlier", "later", [[7]])


def test_a_pipe_gets_a_whole_model(blobs):
    model, (reader, writer) = GaussianMixture().fit(blobs), os.pipe()
    model.save(f"/dev/fd/{writer}")
    os.close(writer)
    assert bellmix.load(f"/dev/fd/{reader}").score(blobs) == model.score(blobs)
    os.close(reader)
