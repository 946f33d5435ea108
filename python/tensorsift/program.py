"""Runs the tensorsift program on the cuDNN of this Python environment."""

import os
import pathlib
import re
import subprocess
import sys
from collections.abc import Sequence

PATH = pathlib.Path(__file__).parent / "installation/bin/tensorsift"
# Where NVIDIA's wheels put what a worker loads.
WHEEL_FOLDERS = ("cudnn", "cudnn_jit", "cu13", "cublas", "cuda_cupti", "cuda_nvrtc", "cuda_runtime")

StrPath = str | os.PathLike[str]


class Error(Exception):
    """The program could not do what it was asked."""


class BadInputError(Error, ValueError):
    """An argument or a file is wrong."""


class MachineError(Error, RuntimeError):
    """This machine cannot do it, as when it lacks cuDNN or a GPU."""


def environment() -> dict[str, str]:
    """Only workers load from these folders, so a captured program keeps its own libraries."""
    folders = [
        pathlib.Path(entry, "nvidia", name, "lib").absolute()
        for entry in sys.path
        for name in WHEEL_FOLDERS
    ]
    if pathlib.Path(sys.prefix, "conda-meta").is_dir():
        folders.append(pathlib.Path(sys.prefix, "lib"))
    found = os.pathsep.join(str(folder) for folder in folders if folder.is_dir())
    return {"TENSORSIFT_LIBRARY_PATH": found, **os.environ}


def run(arguments: Sequence[StrPath], *, reports_unchecked: bool = False) -> str:
    """Returns the standard output. Findings are results, and so no error.

    With `reports_unchecked`, the output itself says what was not checked, so that is none either.
    """
    result = subprocess.run(
        [PATH, *arguments], env=environment(), capture_output=True, text=True, errors="replace"
    )
    if result.returncode in (0, 1):
        return result.stdout
    # A message may go on in indented lines, as one that quotes the user's program does.
    causes = re.findall(r"^tensorsift: (?!warning)(.*(?:\n  .*)*)", result.stderr, re.MULTILINE)
    only_unchecked = bool(causes) and all(cause.startswith("not checked: ") for cause in causes)
    if result.returncode == 3 and reports_unchecked and only_unchecked:
        return result.stdout
    kind = BadInputError if result.returncode == 2 else MachineError
    raise kind("\n".join(causes) or (result.stderr + result.stdout).strip())
