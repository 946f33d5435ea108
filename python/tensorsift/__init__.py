"""Checks, replays and gates cuDNN graphs. Every answer comes from the tensorsift program."""

from tensorsift.case import Case, Op, Tensor
from tensorsift.commands import capture, check, gate, replay
from tensorsift.program import BadInputError, Error, MachineError
from tensorsift.results import (
    CapturedCase,
    CaptureResult,
    Cause,
    Change,
    CheckResult,
    Environment,
    GateResult,
    Issue,
    Plan,
    ProgramSide,
    ReplayResult,
)

__all__ = [
    "BadInputError",
    "CaptureResult",
    "CapturedCase",
    "Case",
    "Cause",
    "Change",
    "CheckResult",
    "Environment",
    "Error",
    "GateResult",
    "Issue",
    "MachineError",
    "Op",
    "Plan",
    "ProgramSide",
    "ReplayResult",
    "Tensor",
    "capture",
    "check",
    "gate",
    "replay",
]
