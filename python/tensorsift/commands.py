"""The program's commands as functions. `flags` passes on any of their other options."""

import json
import os
import pathlib
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from tensorsift import program, results
from tensorsift.case import Case
from tensorsift.program import StrPath
from tensorsift.results import read

Source = Case | StrPath  # A path is a case's file, or a folder of them.
Values = Literal["all", "nan"]  # Which of a program's tensors to keep.


def _options(flags: Sequence[StrPath], **values: Any) -> list[StrPath]:
    """`host_only=True` gives --host-only, and a list repeats its option."""
    words = list(flags)
    for key, value in values.items():
        option = "--" + key.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if item is True:
                words.append(option)
            elif item is not None and item is not False:
                words.append(f"{option}={item}")
    return words


def _program(command: Sequence[StrPath]) -> list[StrPath]:
    if isinstance(command, str):
        raise TypeError("the command must be a list of words")
    return ["--", *command]


def _run(command: str, cases: Iterable[Source], options: Sequence[StrPath]) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        paths: list[StrPath] = []
        for index, case in enumerate(cases):
            if isinstance(case, Case):
                paths.append(pathlib.Path(folder, f"case{index}.json"))
                case.save(paths[-1])
            else:
                paths.append(os.path.join(".", case) if os.fspath(case).startswith("-") else case)
        output = program.run(
            [command, *paths, "--json", *options], reports_unchecked=command == "replay"
        )
    return [json.loads(line) for line in output.split("\n") if line]


def check(
    *cases: Source,
    cudnn_version: str | None = None,
    gpu: str | None = None,
    known_issues: Sequence[StrPath] = (),
    flags: Sequence[StrPath] = (),
) -> list[results.CheckResult]:
    """Says whether graphs are valid and free of known issues, without running them."""
    options = _options(flags, cudnn_version=cudnn_version, gpu=gpu, known_issues=[*known_issues])
    return [
        read(
            results.CheckResult,
            line,
            issues=[read(results.Issue, issue) for issue in line.get("issues", [])],
        )
        for line in _run("check", cases, options)
    ]


def replay(
    *cases: Source,
    plans: str | None = None,
    cudnn: StrPath | None = None,
    known_issues: Sequence[StrPath] = (),
    require_gpu: bool = False,
    timing: bool = False,
    host_only: bool = False,
    flags: Sequence[StrPath] = (),
) -> list[results.ReplayResult]:
    """Runs cases against the oracle. Without a GPU they are only planned."""
    options = _options(
        flags,
        plans=plans,
        cudnn=cudnn,
        known_issues=[*known_issues],
        require_gpu=require_gpu,
        timing=timing,
        host_only=host_only,
    )
    return [
        read(
            results.ReplayResult,
            line,
            plans=[read(results.Plan, plan) for plan in line["plans"]],
            environment=read(results.Environment, line["environment"]),
        )
        for line in _run("replay", cases, options)
    ]


def gate(
    *cases: Source,
    command: Sequence[StrPath] | None = None,
    out: StrPath | None = None,
    values: Values | None = None,
    baseline: StrPath | None = None,
    cudnn: StrPath | None = None,
    only: bool = False,
    plans: str | None = None,
    max_slowdown: float | None = None,
    host_only: bool = False,
    allow_unchecked: bool = False,
    rerun_baseline: bool = False,
    known_issues: Sequence[StrPath] = (),
    flags: Sequence[StrPath] = (),
) -> results.GateResult:
    """Passes or fails a cuDNN release, on the cases or on the program that `command` runs.

    A gate that cannot decide raises MachineError.
    """
    options = _options(
        flags,
        out=out,
        values=values,
        baseline=baseline,
        cudnn=cudnn,
        only=only,
        plans=plans,
        max_slowdown=max_slowdown,
        host_only=host_only,
        allow_unchecked=allow_unchecked,
        rerun_baseline=rerun_baseline,
        known_issues=[*known_issues],
    )
    (line,) = _run("gate", cases, options if command is None else options + _program(command))
    changes = {
        key: [read(results.Change, change) for change in line[key]]
        for key in ("new", "lost_support", "fixed", "known")
    }
    environment = read(results.Environment, line["environment"])
    sides = {
        role: read(results.ProgramSide, totals)
        for role in ("baseline", "candidate")
        if (totals := line.get("program", {}).get(role))
    }
    causes = [read(results.Cause, cause) for cause in line["causes"]]
    return read(
        results.GateResult, line, causes=causes, environment=environment, program=sides, **changes
    )


def capture(
    command: Sequence[StrPath], out: StrPath, values: Values | None = None
) -> results.CaptureResult:
    """Runs a program, and writes its calls into cuDNN into `out` as cases."""
    options = _options([], out=out, values=values)
    report = json.loads(program.run(["capture", "--json", *options, *_program(command)]))
    cases = [
        read(results.CapturedCase, case, case=pathlib.Path(case["case"]))
        for case in report["cases"]
    ]
    return read(results.CaptureResult, report, cases=cases)
