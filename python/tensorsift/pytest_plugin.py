"""The options of the pytest plugin, and its capture and gate of what a test suite runs in cuDNN.

pytest loads this module into every suite of the environment, so it must work with any release of
pytest, and do nothing unless it is asked.
"""

from __future__ import annotations

import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

import pytest

from tensorsift import program, pytest_cases, pytest_files

# In a run under `tensorsift capture` or `gate`, the file that gets pytest's own exit code.
EXIT_CODE_FILE = "TENSORSIFT_PYTEST_EXIT_CODE"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensorsift")
    group.addoption(
        "--tensorsift-capture",
        metavar="DIR",
        help="write the cuDNN graphs that the tests run into DIR, as cases",
    )
    group.addoption(
        "--tensorsift-values",
        choices=["all", "nan"],
        help="also keep the tests' tensors, as `tensorsift capture --values` does",
    )
    group.addoption(
        "--tensorsift-gate",
        metavar="FLAGS",
        help="run the tests under `tensorsift gate` with these options, "
        "such as '--baseline 9.19 --cudnn 9.29'",
    )
    group.addoption(
        "--tensorsift-flags",
        metavar="FLAGS",
        default="",
        help="options of `tensorsift replay` for each case, such as '--cudnn 9.19 --plans used'",
    )
    parser.addini("tensorsift_cases", "folders whose JSON files are cases", type="args")


def _command_around_pytest(config: pytest.Config) -> list[str]:
    """Returns the command of tensorsift that the options ask for, or an empty list."""
    out, gate, values = (
        config.getoption(f"tensorsift_{name}") for name in ("capture", "gate", "values")
    )
    if out is None and gate is None:
        if values is not None:
            raise pytest.UsageError(
                "--tensorsift-values needs --tensorsift-capture or --tensorsift-gate"
            )
        return []
    command = ["capture"] if gate is None else ["gate", *shlex.split(gate)]
    options = {"out": out, "values": values}
    return command + [f"--{name}={value}" for name, value in options.items() if value is not None]


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """The recorder must be loaded before cuDNN, so pytest starts anew."""
    command = _command_around_pytest(config)
    if not command or EXIT_CODE_FILE in os.environ:
        return None
    with tempfile.NamedTemporaryFile("r") as exit_code:
        again = [sys.executable, "-m", "pytest", *config.invocation_params.args]
        recorded = subprocess.run(
            [program.PATH, *command, "--", *again],
            env=program.environment() | {EXIT_CODE_FILE: exit_code.name},
        )
        own = int(exit_code.read() or 0) if command[0] == "capture" else 0
        return own or recorded.returncode


def pytest_configure(config: pytest.Config) -> None:
    files = pytest_files.find_cases(config)
    if not files:
        return
    if int(pytest.__version__.partition(".")[0]) < 7:
        raise pytest.UsageError("tensorsift needs pytest 7 or later to run cases as tests")
    config.pluginmanager.register(pytest_cases.CaseRun(files), pytest_cases.CaseRun.NAME)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    if _command_around_pytest(session.config) and EXIT_CODE_FILE in os.environ:
        pathlib.Path(os.environ[EXIT_CODE_FILE]).write_text(str(int(session.exitstatus)))
