import hashlib
import random

import pytest

from lowshot.core.errors import LowshotError
from lowshot.data.download import download, refusals
from lowshot.data.fetch_model import needed_files
from lowshot.data.settings import Checksum

CONTENT = random.Random(0).randbytes(400_000)
KNOWN = Checksum(sha256=hashlib.sha256(CONTENT).hexdigest(), bytes=len(CONTENT))


@pytest.fixture
def fetch(server, tmp_path):
    server.files["/a.zip"] = CONTENT

    def run(expected=KNOWN, paths=("/a.zip",)):
        target = tmp_path / "coco" / "a.zip"
        download([server.url + path for path in paths], target, expected, first_wait_seconds=0)
        return target

    return run


@pytest.mark.parametrize(
    "faults",
    [
        [],
        ["cut"],
        ["cut", "cut"],
        ["cut", "ignore range"],
        [429, 503],
        ["cut", 500],
        ["cut", *[503] * 7],
    ],
)
def test_the_file_arrives_whole_despite_faults(server, fetch, faults):
    server.faults = [*faults]
    assert fetch().read_bytes() == CONTENT


def test_a_cut_transfer_is_resumed_not_restarted(server, fetch):
    server.faults = ["cut"]
    fetch()
    assert int(server.requests[1][1].removeprefix("bytes=").rstrip("-")) > 100_000


def test_the_next_address_is_tried(fetch):
    assert fetch(paths=["/gone.zip", "/a.zip"]).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("faults", "expected", "cause"),
    [
        ([404], KNOWN, "404"),
        ([503] * 6, KNOWN, "503"),
        (["page"], Checksum(), "a web page"),
        ([], Checksum(sha256="0" * 64), "SHA-256"),
        ([], Checksum(bytes=5), "400,000 bytes, not 5"),
    ],
)
def test_a_failure_names_the_cause_and_both_ways_round(
    server, fetch, tmp_path, faults, expected, cause
):
    server.faults = [*faults]
    with pytest.raises(LowshotError, match=f"(?s)coco/a.zip.*{cause}.*data_root.*mirror"):
        fetch(expected)
    assert not (tmp_path / "coco" / "a.zip").exists()


def test_the_first_checksum_seen_is_enforced(server, fetch):
    fetch(Checksum()).unlink()
    server.files["/a.zip"] = b"something else"
    with pytest.raises(LowshotError, match="first seen"):
        fetch(Checksum())


def test_a_web_page_is_known_by_its_content_too(server, fetch):
    server.files["/a.zip"] = b"\n<!DOCTYPE html><title>Quota exceeded</title>"
    with pytest.raises(LowshotError, match="a web page"):
        fetch(Checksum())


def test_a_source_answers_if_one_of_its_addresses_does(server):
    server.files["/a.zip"], server.faults = CONTENT, [404, 503]
    assert refusals([f"{server.url}/gone.zip", f"{server.url}/a.zip"], len(CONTENT)) == []
    server.faults = ["page"]
    assert "a web page" in refusals([f"{server.url}/a.zip"], None)[0]


def test_too_little_space_is_found_before_any_request(server, fetch):
    with pytest.raises(LowshotError, match="MB free"):
        fetch(Checksum(bytes=10**18))
    assert server.requests == []


def test_one_copy_of_a_models_weights_is_fetched():
    names = ["config.json", "model.safetensors", "pytorch_model.bin", "onnx/config.json"]
    names += ["open_clip_model.safetensors", "1_Pooling/config.json", "tf_model.h5"]
    small = ["1_Pooling/config.json", "config.json"]
    assert needed_files(names, "embedder") == [*small, "model.safetensors"]
    assert needed_files(names, "open_clip") == [*small, "open_clip_model.safetensors"]
    assert needed_files(["pytorch_model.bin"], "language_model") == ["pytorch_model.bin"]
