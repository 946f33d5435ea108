#!/usr/bin/env python3
"""Times each command on small and large inputs, beside another build and the floor.

Each row is one whole command, from its start to its exit, with empty caches unless its name
says "again". The floor is the time inside cuDNN, NVRTC and CUDA, divided by the jobs.
The inputs are drawn from --seed. Rows that need an option which is not given are left out.
"""

import argparse
import collections
import dataclasses
import json
import os
import pathlib
import random
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator

from campaign_timing import ROOT, Result, with_cache

Words = list[str | pathlib.Path]
CORPUS = ROOT / "corpus"
COUNTS = {"small": 8, "large": 400}


@dataclasses.dataclass
class Row:
    name: str
    words: Words
    in_python: bool = False  # Whether the words are for a Python that has the package.


@dataclasses.dataclass
class Build:
    name: str
    program: pathlib.Path
    python: pathlib.Path | None
    limit: float


def rows_of_generated_cases(size: str, inputs: pathlib.Path, library: Words) -> Iterator[Row]:
    cases, legacy = inputs / size, inputs / f"{size}-legacy"
    yield Row(f"generate {size}", ["generate", "--count", str(COUNTS[size]), "--out", "cases"])
    yield Row(f"check {size}", ["check", cases])
    first = ["replay", "--json", "--plans", "first", *library]
    yield Row(f"replay {size}", [*first, cases])
    yield Row(f"replay legacy {size}", [*first, legacy])
    for call in ("check(folder)", "replay(folder, plans='first', flags=sys.argv[2:])"):
        code = f"import sys, tensorsift; folder = sys.argv[1]; tensorsift.{call}"
        yield Row(f"Python {call.partition('(')[0]} {size}", ["-c", code, cases, *library], True)
    flags = "--tensorsift-flags=" + shlex.join(["--plans", "first", *map(str, library)])
    yield Row(f"pytest {size}", ["-m", "pytest", "-q", cases, flags], True)


def rows_of_one_case(library: Words) -> Iterator[Row]:
    yield Row("doctor", ["doctor", *library])
    yield Row("schema", ["schema"])
    yield Row("support", ["support", *library])
    yield Row("compile", ["compile", "--out", "kernels"])
    for size, name in (("small", "matmul_f16"), ("large", "sdpa_backward_bias")):
        case = CORPUS / f"{name}.json"
        yield Row(f"format {size}", ["format", case])
        yield Row(f"oracle {size}", ["oracle", case])
        yield Row(f"export {size}", ["export", case, "--as", "cpp", *library])
    yield Row("reduce", ["reduce", CORPUS / "reduce_deterministic.json", *library])


def rows_of_gates(arguments: argparse.Namespace, library: Words) -> Iterator[Row]:
    gate: Words = ["gate", "--json", "--baseline", arguments.baseline, *library]
    for folder in arguments.cases:
        for plans in ("used", "all"):
            yield Row(f"gate {plans} {folder.name}", [*gate, "--only", folder, "--plans", plans])
    if arguments.user_program:
        yield Row("gate program", [*gate, "--", *shlex.split(arguments.user_program)])
    yield Row("gate default", gate)
    yield Row("gate default again", gate)


def rows_of(arguments: argparse.Namespace, inputs: pathlib.Path) -> Iterator[Row]:
    library: Words = ["--cudnn", arguments.cudnn] if arguments.cudnn else []
    for size in COUNTS:
        yield from rows_of_generated_cases(size, inputs, library)
    yield from rows_of_one_case(library)
    for folder in arguments.cases:
        replay: Words = ["replay", "--json", "--plans", "first", folder, *library]
        yield Row(f"replay {folder.name}", replay)
        yield Row(f"replay timing {folder.name}", [*replay, "--timing"])
        yield Row(f"errata {folder.name}", ["errata", folder, "--out", "errata.json", *library])
    if arguments.logs:
        yield Row("import", ["import", *arguments.logs, "--out", "cases"])
    if arguments.user_program:
        command = shlex.split(arguments.user_program)
        yield Row("capture", ["capture", "--out", "cases", "--", *command])
    if arguments.campaign:
        # The copy that `merge` makes is the one that the next two rows change.
        yield Row("merge", ["merge", "copy", arguments.campaign])
        yield Row("report again", ["report", "copy"])
        yield Row("mark again", ["mark", "copy", "all", "wontfix"])
    if arguments.bisect:
        releases = ["--from", arguments.bisect[0], "--to", arguments.bisect[1]]
        yield Row("bisect", ["bisect", CORPUS / "reduce_deterministic.json", *releases])
    if arguments.baseline:
        yield from rows_of_gates(arguments, library)


def draw_inputs(builds: list[Build], seed: int, inputs: pathlib.Path) -> None:
    """The other build draws the graphs, so that both can read them. It may lack legacy calls."""
    for size, count in COUNTS.items():
        options: Words = ["generate", "--count", str(count), "--seed", str(seed), "--out"]
        for command in (
            [builds[-1].program, *options, inputs / size],
            [builds[0].program, *options, inputs / f"{size}-legacy", "--focus", "legacy"],
        ):
            subprocess.run(command, check=True, capture_output=True)


def run_timed(command: Words, limit: float, folder: pathlib.Path) -> tuple[Result, list[Result]]:
    """Returns the figures, and the lines of JSON that the command printed."""
    # The kernels are compiled anew even where a gate finds its baseline's results in the cache.
    kernels = pathlib.Path(tempfile.mkdtemp(dir=folder))
    env = with_cache(kernels) | {"TENSORSIFT_CACHE": str(folder / "cache")}
    output = kernels.with_suffix(".out")
    with output.open("w") as out, kernels.with_suffix(".err").open("w") as errors:
        start = time.monotonic()
        child = subprocess.Popen(
            command, env=env, cwd=folder, stdout=out, stderr=errors, process_group=0
        )
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    figures = {
        "seconds": time.monotonic() - start,
        "exit_code": child.returncode,
        "largest_process_gib": usage.ru_maxrss / 2**20,
    }
    has_json = "--json" in command and child.returncode >= 0
    lines = output.read_text().splitlines() if has_json else []
    return figures, [json.loads(line) for line in lines]


def describe(figures: Result, lines: list[Result]) -> str:
    if figures["exit_code"] < 0:
        return "it did not finish"
    if figures["exit_code"] == 2:
        return "this build refuses it"
    if not lines:
        return ""
    if "gate" in lines[0]:
        gate = lines[0]
        steps = gate.get("seconds", {})
        timing = f", {steps['timing'] / figures['seconds']:.0%} timing" if "timing" in steps else ""
        return f"{gate['gate']}, {gate['cases']} cases, {gate['plan_runs']} plan runs{timing}"
    jobs = min(len(os.sched_getaffinity(0)), len(lines))
    floor = max(sum(line["library_seconds"] for line in lines) / jobs, 1e-3)
    verdicts = collections.Counter(line["verdict"] for line in lines).most_common()
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
    return f"{figures['seconds'] / floor:.2f} times its floor of {floor:.1f} s; {counts}"


def parse() -> argparse.Namespace:
    def path(text: str) -> pathlib.Path:
        if not os.path.exists(text):
            raise argparse.ArgumentTypeError(f"there is no {text}")
        return pathlib.Path(text).absolute()

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--program", type=path, default=str(ROOT / "build/bin/tensorsift"))
    add("--python", type=path, help="a Python that has this build's wheel, and pytest")
    add("--beside", type=path, metavar="PROGRAM", help="the other build")
    add("--beside-python", type=path, metavar="PYTHON", help="the same for the other build")
    add("--cudnn", help="an absolute folder, or an installed release")
    add("--baseline", metavar="CUDNN", help="the gates' other cuDNN, named in the same way")
    add("--cases", type=path, action="append", default=[], metavar="DIR", help="real graphs")
    add("--logs", type=path, nargs="+", metavar="LOG", help="cuDNN's logs, to import")
    add("--user-program", metavar="COMMAND", help="a program to capture and to gate")
    add("--campaign", type=path, metavar="DIR", help="a campaign to merge, report and mark")
    add("--bisect", nargs=2, metavar=("FROM", "TO"), help="releases to fetch and bisect")
    add("--rows", type=re.compile, default="", metavar="REGEX", help="the names of the rows to run")
    add("--seed", type=int, default=random.randrange(10**6))
    add("--limit", type=float, default=600, metavar="SECONDS", help="of a row")
    add("--beside-limit", type=float, metavar="SECONDS", help="of a row of the other build")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    builds = [Build("this", arguments.program, arguments.python, arguments.limit)]
    if arguments.beside:
        limit = arguments.beside_limit or arguments.limit
        builds.append(Build("beside", arguments.beside, arguments.beside_python, limit))
    print(f"{f'seed {arguments.seed}':26}{'build':8}{'seconds':>8}{'exit':>6}{'GiB':>6}  result")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = pathlib.Path(scratch) / "inputs"
        draw_inputs(builds, arguments.seed, inputs)
        folders: dict[str, pathlib.Path] = {}
        for row in rows_of(arguments, inputs):
            for build in builds:
                program = build.python if row.in_python else build.program
                if program is None or not arguments.rows.search(row.name):
                    continue
                if not row.name.endswith(" again") or build.name not in folders:
                    folders[build.name] = pathlib.Path(tempfile.mkdtemp(dir=scratch))
                figures, lines = run_timed([program, *row.words], build.limit, folders[build.name])
                print(
                    f"{row.name:26}{build.name:8}{figures['seconds']:8.2f}{figures['exit_code']:6}"
                    f"{figures['largest_process_gib']:6.2f}  {describe(figures, lines)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
