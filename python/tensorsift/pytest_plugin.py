"""Collects cases as tests, and records the cuDNN graphs that a test suite runs."""

import os
import pathlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import pytest

from tensorsift import commands, program

# In a run under `tensorsift capture`, the file that gets pytest's own exit code.
EXIT_CODE_FILE = "TENSORSIFT_PYTEST_EXIT_CODE"
STORED_FILES = ("finding.json", "campaign.json")
FOLDERS = pytest.StashKey[list[pathlib.Path]]()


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
    parser.addini("tensorsift_cases", "folders whose JSON files are cases", type="paths")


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


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    if session.config.getoption("tensorsift_capture") and EXIT_CODE_FILE in os.environ:
        pathlib.Path(os.environ[EXIT_CODE_FILE]).write_text(str(int(exitstatus)))


def pytest_sessionstart(session: pytest.Session) -> None:
    """Besides the configured folders, what is named and holds no Python can only be cases."""
    config = session.config
    named = [config.invocation_params.dir / word.partition("::")[0] for word in config.args]
    config.stash[FOLDERS] = [
        pathlib.Path(os.path.abspath(path))
        for path in config.getini("tensorsift_cases")
        + [path for path in named if not any(path.rglob("*.py"))]
    ]


def pytest_collect_file(file_path: pathlib.Path, parent: pytest.Collector) -> "CaseFile | None":
    if file_path.suffix != ".json" or file_path.name == "known_issues.json":
        return None
    if not any(file_path.is_relative_to(folder) for folder in parent.config.stash[FOLDERS]):
        return None
    # The other files of a finding or a campaign are not cases to run.
    is_stored = any(file_path.with_name(name).exists() for name in STORED_FILES)
    if is_stored and file_path.name != "case.json":
        return None
    return CaseFile.from_parent(parent, path=file_path)


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseTest.from_parent(self, name=self.path.stem)


class CaseTest(pytest.Item):
    def runtest(self) -> None:
        flags = shlex.split(self.config.getoption("tensorsift_flags"))
        try:
            (result,) = commands.replay(self.path, flags=flags)
        except program.Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        words = f"{result.verdict}: {result.reason}"
        if result.known_issue:
            pytest.xfail(f"known issue {result.known_issue} ({result.match}); {words}")
        if result.is_finding:
            pytest.fail(f"{words}\nsignature: {result.signature}", pytrace=False)
        if not result.passed:
            pytest.skip(words)

    def reportinfo(self) -> tuple[pathlib.Path, int, str]:
        return self.path, 0, self.name
