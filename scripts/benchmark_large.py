#!/usr/bin/env python3
"""Times tensorsift on graphs of real sizes, beside another build of it.

Each row is one whole command, from its start to its exit, with an empty compiler cache.
A build that has no `--plans used` gates all plans in its place.
"""

import argparse
import collections
import json
import os
import pathlib
import signal
import subprocess
import tempfile
import threading
import time

from campaign_timing import ROOT, Campaigns, Result, with_cache


def timed(command: list[str], limit: float, folder: pathlib.Path) -> tuple[Result, list[Result]]:
    """Returns the figures, and the lines of JSON that the command printed."""
    output = folder / "output.jsonl"
    env = with_cache(folder / "cache")
    with output.open("w") as out, (folder / "errors.txt").open("w") as errors:
        start = time.monotonic()
        child = subprocess.Popen(command, env=env, stdout=out, stderr=errors, process_group=0)
        timer = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    figures = {
        "seconds": time.monotonic() - start,
        "exit_code": child.returncode if child.returncode >= 0 else None,
        "largest_process_gib": usage.ru_maxrss / 2**20,
    }
    lines = output.read_text().splitlines(keepends=True)
    return figures, [json.loads(line) for line in lines if line.endswith("\n")]


def describe(kind: str, lines: list[Result], folder: pathlib.Path) -> str:
    saved = folder / "saved.json"
    if kind != "first":
        lines = json.loads(saved.read_text())["cases"] if saved.exists() else []
    counts = collections.Counter(line["verdict"] for line in lines)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def common_options(arguments: argparse.Namespace) -> list[str]:
    library = ["--cudnn", arguments.cudnn] if arguments.cudnn else []
    return ["--jobs", str(arguments.jobs), *library]


def without_usage(work: str, copy: pathlib.Path) -> str:
    """Copies the cases for a build that refuses the keys about what a program used."""
    copy.mkdir()
    for number, path in enumerate(sorted(pathlib.Path(work).rglob("*.json"))):
        case = json.loads(path.read_text())
        for key in ("used", "used_on", "executions"):
            case.pop(key, None)
        (copy / f"{number}-{path.name}").write_text(json.dumps(case))
    return str(copy)


def command_of(
    program: pathlib.Path, kind: str, work: str, arguments: argparse.Namespace, folder: pathlib.Path
) -> list[str]:
    options = ["--json", *common_options(arguments)]
    if kind == "first":
        return [str(program), "replay", "--plans", "first", work, *options]
    if arguments.baseline:
        options += ["--baseline", arguments.baseline]
    usage = subprocess.run([program, "gate", "--help"], capture_output=True, text=True, check=True)
    if "--plans" in usage.stdout:
        options += ["--plans", kind]
    else:
        work = without_usage(work, folder / "cases")
    return [str(program), "gate", "--only", work, "--save", str(folder / "saved.json"), *options]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--program", type=pathlib.Path, default=ROOT / "build/bin/tensorsift")
    parser.add_argument("--beside", type=pathlib.Path, metavar="PROGRAM", help="the other build")
    parser.add_argument("--cudnn", metavar="DIR")
    parser.add_argument("--baseline", metavar="DIR", help="the gates' other cuDNN")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--limit", type=float, default=300, metavar="SECONDS", help="of a row")
    parser.add_argument("--beside-limit", type=float, metavar="SECONDS", help="of the other's")
    parser.add_argument("--keep", type=pathlib.Path, metavar="DIR", help="for the results")
    for kind, metavar, text in (
        ("first", "DIR", "replay these cases on their first plan"),
        ("used", "DIR", "gate these cases on the plans that their program used"),
        ("all", "DIR", "gate these cases on all plans"),
    ):
        parser.add_argument(f"--{kind}", action="append", default=[], metavar=metavar, help=text)
    parser.add_argument("--conv", type=float, metavar="SECONDS", help="fuzz small convolutions")
    arguments = parser.parse_args()
    if not (arguments.first or arguments.used or arguments.all or arguments.conv):
        parser.error("there is nothing to time: give --first, --used, --all or --conv")
    for program in filter(None, (arguments.program, arguments.beside)):
        if not program.is_file():
            parser.error(f"there is no file {program}")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists, and its rows would not start cold")
    return arguments


def main() -> None:
    arguments = parse()
    builds = [("this", arguments.program, arguments.limit)]
    if arguments.beside:
        builds.append(("beside", arguments.beside, arguments.beside_limit or arguments.limit))
    kinds = ("first", "used", "all")
    rows = [(kind, work) for kind in kinds for work in getattr(arguments, kind)]
    print(f"{'work':24}{'build':8}{'seconds':>9}{'exit':>6}{'GiB':>6}  result")
    with tempfile.TemporaryDirectory() as scratch:
        for number, (kind, work) in enumerate(rows):
            for build, program, limit in builds:
                folder = (arguments.keep or pathlib.Path(scratch)) / f"{number}-{kind}-{build}"
                folder.mkdir(parents=True)
                command = command_of(program, kind, work, arguments, folder)
                figures, lines = timed(command, limit, folder)
                finished = figures["exit_code"] is not None
                seconds = f"{figures['seconds']:.1f}" if finished else f"> {limit:.0f}"
                code = figures["exit_code"] if finished else "-"
                memory = f"{figures['largest_process_gib']:.2f}" if finished else "-"
                name = f"{kind} {pathlib.Path(work).name}"
                result = describe(kind, lines, folder)
                print(f"{name:24}{build:8}{seconds:>9}{code:>6}{memory:>6}  {result}", flush=True)
        for build, program, _ in builds if arguments.conv else []:
            folder = (arguments.keep or pathlib.Path(scratch)) / f"conv-{build}"
            campaigns = Campaigns(program, common_options(arguments), folder)
            found = campaigns.measure("conv", 1, arguments.conv, 0)
            rate = found["distinct_plans"] / found["seconds"]
            print(f"{'--focus conv':24}{build:8}{found['seconds']:9.1f}{'':12}", end="")
            print(f"  {rate:.0f} distinct plans a second", flush=True)


if __name__ == "__main__":
    main()
