import os
import pathlib

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]


@pytest.fixture
def corpus():
    return ROOT / "corpus"


@pytest.fixture
def fake_worker():
    return pathlib.Path(os.environ.get("TENSORSIFT_BUILD", ROOT / "build"), "bin/fake_worker")
