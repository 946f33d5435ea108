import json
import os
import pathlib
import shutil

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("TENSORSIFT_BUILD", ROOT / "build"))


@pytest.fixture
def corpus():
    return ROOT / "corpus"


@pytest.fixture
def fake_worker():
    return BUILD / "bin/fake_worker"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Makes a cuDNN that both the fake worker and a program of stand_in_program.py can load."""

    def make(version, fault=""):
        folder = tmp_path / version
        shutil.copytree(BUILD / "stand_ins/cudnn", folder, dirs_exist_ok=True)
        settings = {"FAKE_VERSION": version, "FAKE_FAULT": fault}
        (folder / "settings.json").write_text(json.dumps(settings))
        return folder

    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/commands"))
    monkeypatch.setenv("STAND_IN_DRIVER", str(BUILD / "stand_ins/driver/libcuda.so.1"))
    monkeypatch.setenv("STAND_IN_CUDNN", str(make("9.1.0") / "libcudnn.so.9"))
    return make
