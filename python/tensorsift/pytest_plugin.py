"""The options of the pytest plugin, and its capture of the cuDNN graphs that a test suite runs.

pytest loads this module into every suite of the environment, so it must work with any release of
pytest, and do nothing unless it is asked.
"""

from __future__ import annotations

import os
import pathlib
import subprocess
import sys
import tempfile

import pytest

from tensorsift import program, pytest_cases, pytest_files

# In a run under `tensorsift capture`, the file that gets pytest's own exit code.
EXIT_CODE_FILE = "TENSORSIFT_PYTEST_EXIT_CODE"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensorsift")
    group.addoption(
        "--tensorsift-capture",
        metavar="DIR",
        help="write the cuDNN graphs that the tests run into DIR, as cases",
    )
    group.addoption(
        "--tensorsift-flags",
        metavar="FLAGS",
        default="",
        help="options of `tensorsift replay` for each case, such as '--cudnn 9.19 --plans used'",
    )
    parser.addini("tensorsift_cases", "folders whose JSON files are cases", type="args")


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """cuDNN reads its settings for logging when it is loaded, so pytest starts anew."""
    out = config.getoption("tensorsift_capture")
    if out is None or EXIT_CODE_FILE in os.environ:
        return None
    with tempfile.NamedTemporaryFile("r") as exit_code:
        again = [sys.executable, "-m", "pytest", *config.invocation_params.args]
        captured = subprocess.run(
            [program.PATH, "capture", f"--out={out}", "--", *again],
            env=program.environment() | {EXIT_CODE_FILE: exit_code.name},
        )
        return int(exit_code.read() or 0) or captured.returncode


def pytest_configure(config: pytest.Config) -> None:
    files = pytest_files.find_cases(config)
    if not files:
        return
    if int(pytest.__version__.partition(".")[0]) < 7:
        raise pytest.UsageError("tensorsift needs pytest 7 or later to run cases as tests")
    config.pluginmanager.register(pytest_cases.CaseRun(files), "tensorsift-cases")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    if session.config.getoption("tensorsift_capture") and EXIT_CODE_FILE in os.environ:
        pathlib.Path(os.environ[EXIT_CODE_FILE]).write_text(str(int(session.exitstatus)))
