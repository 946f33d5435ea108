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

    NAME = "tensorsift-cases"

    def __init__(self, files: list[pathlib.Path]) -> None:
        self.files = dict.fromkeys(files)
        self.not_checked: list[str] = []
        self.replays: Replays | None = None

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


class Replays:
    """Replays cases in batches, since one command shares its workers and uses every core."""

    # The first results come soon, and `pytest -x` wastes little.
    FIRST_BATCH, LARGEST_BATCH = 32, 1024

    def __init__(self, session: pytest.Session) -> None:
        self.flags = shlex.split(session.config.getoption("tensorsift_flags"))
        # A worker of pytest-xdist sees every test, and does not know which ones it will get.
        is_shared = hasattr(session.config, "workerinput")
        self.waiting = [] if is_shared else [*_cases_of(session)]
        self.batch = self.FIRST_BATCH
        self.done: dict[pathlib.Path, results.ReplayResult | program.Error] = {}

    def _run(self, paths: list[pathlib.Path]) -> None:
        """Halves a batch that fails, so that only the case at fault gets the error."""
        try:
            replayed = commands.replay(*paths, flags=self.flags)
        except program.Error as error:
            if len(paths) == 1:
                self.done[paths[0]] = error
                return
            replayed = []
        if len(replayed) == len(paths) or len(paths) == 1:
            self.done.update(zip(paths, replayed, strict=True))
        else:
            self._run(paths[: len(paths) // 2])
            self._run(paths[len(paths) // 2 :])

    def take(self, path: pathlib.Path) -> results.ReplayResult:
        if path not in self.done:
            start = self.waiting.index(path) if path in self.waiting else len(self.waiting)
            self._run(self.waiting[start : start + self.batch] or [path])
            del self.waiting[start : start + self.batch]
            self.batch = min(4 * self.batch, self.LARGEST_BATCH)
        result = self.done.pop(path)
        if isinstance(result, program.Error):
            raise result
        return result


def _cases_of(session: pytest.Session) -> Iterator[pathlib.Path]:
    return (item.path for item in session.items if isinstance(item, CaseTest))


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield CaseTest.from_parent(self, name=self.path.stem)


class CaseTest(pytest.Item):
    def _replay(self) -> results.ReplayResult:
        run: CaseRun = self.config.pluginmanager.getplugin(CaseRun.NAME)
        run.replays = run.replays or Replays(self.session)
        result = run.replays.take(self.path)
        if result.verdict != "inconclusive":
            return result
        # Attention with dropout is checked through its twin, which dumps the mask.
        twins = [
            file
            for file in self.path.parent.glob("*.json")
            if file != self.path and b"mask_dump" in file.read_bytes()
        ]
        return commands.replay(self.path, *twins, flags=run.replays.flags)[0] if twins else result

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
