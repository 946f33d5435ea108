"""The command `tensorsift`."""

import os
import signal
import sys
from typing import NoReturn

from tensorsift import program


def main() -> NoReturn:
    # Python ignores this one, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program.PATH, ["tensorsift", *sys.argv[1:]], program.environment())


if __name__ == "__main__":
    main()
