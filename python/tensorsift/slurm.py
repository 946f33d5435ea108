"""The command `tensorsift-slurm`."""

import os
import sys
from typing import NoReturn

from tensorsift import program


def main() -> NoReturn:
    # The jobs inherit the environment, which says where this installation's cuDNN is.
    script = str(program.PATH.with_name("tensorsift-slurm"))
    os.execve(script, [script, *sys.argv[1:]], program.environment())
