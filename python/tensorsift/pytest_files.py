"""Finds the case files that a run of pytest was asked to test."""

from __future__ import annotations

import os
import pathlib
import re
from collections.abc import Iterator

import pytest

NO_CASES = ("known_issues.json", "capture.json")
STORED_FILES = ("finding.json", "campaign.json")
CASE_KEYS = (re.compile(rb'"format"\s*:\s*\d'), re.compile(rb'"(tensors|ops)"\s*:\s*\['))


def _json_files(path: pathlib.Path) -> Iterator[pathlib.Path]:
    """Yields the files below a folder that may be cases, through links too."""
    if not path.is_dir():
        yield from [path] if path.suffix.lower() in (".json", ".jsonc") else []
        return
    visited = {path.resolve()}
    for folder, below, names in os.walk(path, followlinks=True):
        real = {name: pathlib.Path(folder, name).resolve() for name in below if name[0] != "."}
        below[:] = [name for name in sorted(real) if real[name] not in visited]
        visited.update(real.values())
        # The other files of a finding or a campaign are not cases to run.
        if any(name in names for name in STORED_FILES):
            names = [name for name in names if name == "case.json"]
        for name in sorted(names):
            if name[0] != "." and name not in NO_CASES:
                yield from _json_files(pathlib.Path(folder, name))


def _reads_as_case(file: pathlib.Path) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        # Without its NULs, UTF-16 matches too.
        start = stream.read(1 << 16).replace(b"\0", b"")
    return all(key.search(start) for key in CASE_KEYS)


def _cases_in_named(path: pathlib.Path, has_flags: bool) -> list[pathlib.Path]:
    """A folder with one case is a folder of cases, so that a damaged one beside it fails."""
    files = list(_json_files(path))
    if has_flags and not any(path.rglob("*.py")):
        return files
    folders = {file.parent for file in files if _reads_as_case(file)}
    return [file for file in files if file.parent in folders]


def _cases_in_configured(folder: pathlib.Path) -> list[pathlib.Path]:
    files = list(_json_files(folder)) if folder.exists() else []
    if not files:
        problem = "holds no cases" if folder.exists() else "does not exist"
        raise pytest.UsageError(f"tensorsift_cases names {folder}, which {problem}")
    return files


def find_cases(config: pytest.Config) -> list[pathlib.Path]:
    """Returns the cases in the paths on the command line, or else in the configured folders."""
    base = config.inipath.parent if config.inipath else config.rootpath
    configured = [
        file
        for name in config.getini("tensorsift_cases")
        for file in _cases_in_configured(pathlib.Path(os.path.abspath(base / name)))
    ]
    named = [
        pathlib.Path(os.path.abspath(config.invocation_params.dir / word.partition("::")[0]))
        for word in config.option.file_or_dir
    ]
    if not named:
        return configured
    files = [file for file in configured if any(file.is_relative_to(path) for path in named)]
    for path in named:
        files += _cases_in_named(path, bool(config.getoption("tensorsift_flags")))
    return list(dict.fromkeys(files))
