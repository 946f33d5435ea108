"""Runs case files as tests, and makes pytest's exit code account for each of them."""

from __future__ import annotations

import pathlib
import shlex
from collections.abc import Iterator

import pytest

from tensorsift import commands, program, results

# The property of a test's report that says why its case was not checked.
NOT_CHECKED = "tensorsift_not_checked"
# The exit code of tensorsift for anything that was not checked.
NOT_CHECKED_EXIT_CODE = 3


class CaseRun:
    """The plugin that a run with cases gets."""

    def __init__(self, files: list[pathlib.Path]) -> None:
        self.files = dict.fromkeys(files)
        self.not_checked: list[str] = []

    def pytest_collect_file(
        self, file_path: pathlib.Path, parent: pytest.Collector
    ) -> CaseFile | None:
        return CaseFile.from_parent(parent, path=file_path) if file_path in self.files else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Adds the cases that pytest passed over, such as those outside `testpaths`."""
        collected = {item.path for item in items}
        for file in self.files:
            if file not in collected:
                items.extend(CaseFile.from_parent(session, path=file).collect())

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and NOT_CHECKED in dict(report.user_properties):
            self.not_checked.append(f"{report.nodeid}: {dict(report.user_properties)[NOT_CHECKED]}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.not_checked and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = NOT_CHECKED_EXIT_CODE

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self.not_checked:
            terminalreporter.write_line(
                f"tensorsift: cases that were not checked: {len(self.not_checked)}. "
                f"The first is {self.not_checked[0]}",
                yellow=True,
            )


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseTest.from_parent(self, name=self.path.stem)


class CaseTest(pytest.Item):
    def _replay(self) -> results.ReplayResult:
        flags = shlex.split(self.config.getoption("tensorsift_flags"))
        (result,) = commands.replay(self.path, flags=flags)
        if result.verdict != "inconclusive":
            return result
        # Attention with dropout is checked through its twin, which dumps the mask.
        twins = [
            file
            for file in self.path.parent.glob("*.json")
            if file != self.path and b"mask_dump" in file.read_bytes()
        ]
        return commands.replay(self.path, *twins, flags=flags)[0] if twins else result

    def runtest(self) -> None:
        try:
            result = self._replay()
        except program.Error as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        words = f"{result.verdict}: {result.reason}"
        if result.known_issue:
            pytest.xfail(f"known issue {result.known_issue} ({result.match}); {words}")
        if result.is_finding:
            pytest.fail(f"{words}\nsignature: {result.signature}", pytrace=False)
        if result.not_checked:
            self.user_properties.append((NOT_CHECKED, result.not_checked))
        if result.not_checked or not result.passed:
            pytest.skip(words)

    def reportinfo(self) -> tuple[pathlib.Path, int, str]:
        return self.path, 0, self.name
