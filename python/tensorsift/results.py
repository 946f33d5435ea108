"""The program's JSON as dataclasses. Each keeps all of it under `json`."""

import dataclasses
import pathlib
from collections.abc import Mapping
from typing import Any, Literal, TypeVar


@dataclasses.dataclass(frozen=True, kw_only=True)
class Result:
    json: Mapping[str, Any] = dataclasses.field(repr=False, compare=False)


T = TypeVar("T", bound=Result)


def read(kind: type[T], json: Mapping[str, Any], **nested: Any) -> T:
    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**{key: json[key] for key in json.keys() & names} | nested | {"json": json})


@dataclasses.dataclass(frozen=True)
class Environment(Result):
    gpu: str  # Empty without one.
    cudnn: str
    cudnn_config: str
    cudnn_path: str
    frontend: str


@dataclasses.dataclass(frozen=True)
class Issue(Result):
    id: str
    title: str
    exposure: Literal["used", "default", "offered", "not_offered", "unknown"]
    certainty: Literal["seen", "assumed"]  # Whether it was seen on that very library.
    remedy: str
    link: str


@dataclasses.dataclass(frozen=True)
class CheckResult(Result):
    case: str
    verdict: Literal["valid", "invalid", "known_issue"]
    reason: str
    issues: list[Issue]
    cudnn: str  # The release that the answer is for. Empty for any.
    documented: str | None = None  # None for an invalid graph.


@dataclasses.dataclass(frozen=True)
class Plan(Result):
    name: str
    verdict: str
    reason: str
    default: bool
    runs: int
    microseconds: float | None = None  # With `timing`.


@dataclasses.dataclass(frozen=True)
class ReplayResult(Result):
    case: str
    verdict: str
    reason: str
    signature: str  # Empty unless it is a finding.
    plans: list[Plan]
    environment: Environment
    known_issue: str  # An id. Empty unless known issues explain it.
    not_checked: str  # Why nothing shows whether cuDNN gets it right. Empty if something does.
    match: Literal["same", "likely"] | None = None
    # For a call that `values="nan"` kept: `blame` is "cudnn", "inputs", "unused" or "unknown".
    non_finite: Mapping[str, str] | None = None

    @property
    def passed(self) -> bool:
        """Whether it was executed and was right. One that was only planned has not passed."""
        return self.verdict == "pass"

    @property
    def is_finding(self) -> bool:
        return bool(self.signature)


@dataclasses.dataclass(frozen=True)
class Cause(Result):
    title: str
    impact: str
    cases: list[str]
    folder: str  # That of its reduced finding. Empty if it was not reduced.


@dataclasses.dataclass(frozen=True)
class Change(Result):
    case: str
    verdict: str
    reason: str
    plans: list[str]
    why: str
    description: str  # The case's ops, type and shapes.
    only_tried: bool  # Whether the program's autotuner dropped all of `plans`.


@dataclasses.dataclass(frozen=True)
class ProgramSide(Result):
    graphs: int
    built_plans: int
    build_seconds: float
    kernel_seconds: float


@dataclasses.dataclass(frozen=True)
class GateResult(Result):
    gate: Literal["green", "red"]
    reason: str
    cases: int
    executed: int
    plan_runs: int
    causes: list[Cause]  # What makes the gate red, the worst first.
    new: list[Change]
    lost_support: list[Change]
    fixed: list[Change]
    known: list[Change]
    program: Mapping[str, ProgramSide]  # By "baseline" and "candidate", if it was observed.
    environment: Environment
    coverage: Mapping[str, Any]

    @property
    def green(self) -> bool:
        return self.gate == "green"


@dataclasses.dataclass(frozen=True)
class CapturedCase(Result):
    case: pathlib.Path
    used: list[str]  # The plans that the program executed.
    executions: int
    description: str
    kept: Mapping[str, int]  # The plans whose results it used, with their runs.
    non_finite: str  # The output in which this call made NaN or infinity. Otherwise empty.


@dataclasses.dataclass(frozen=True)
class CaptureResult(Result):
    graphs: int
    cases: list[CapturedCase]
    skipped: list[Mapping[str, Any]]
    warnings: list[str]
