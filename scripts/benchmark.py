#!/usr/bin/env python3
"""Times tensorsift on a frozen suite, beside a naive baseline and the floor.

tensorsift  runs the plans and data that a campaign would, in persistent workers.
baseline    runs each case's first plan in a fresh process, as one runs a reproducer.
floor       is the part of tensorsift's time that is spent inside cuDNN, NVRTC and CUDA.

Both start with an empty compiler cache and have the same number of jobs.
--campaigns adds whole campaigns, each with an empty cache too.
"""

import argparse
import collections
import concurrent.futures
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time

from campaign_timing import ROOT, Campaigns, Result, has_failed, print_campaigns, with_cache


def json_lines(command: list[str], cache: pathlib.Path) -> list[Result]:
    env = with_cache(cache)
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if has_failed(done.returncode, done.stderr):
        print(
            f"benchmark: {command[1]} failed:\n{done.stderr}{done.stdout[-1000:]}", file=sys.stderr
        )
        sys.exit(3)
    return [json.loads(line) for line in done.stdout.splitlines()]


def unpack(suite: pathlib.Path, folder: pathlib.Path) -> dict[str, str]:
    """Writes the suite's cases into the folder, and returns each file's family."""
    families = {}
    for index, line in enumerate(suite.read_text().splitlines()):
        path = folder / f"{index:04}.json"
        path.write_text(line)
        families[str(path)] = json.loads(line)["note"]
    return families


def add_up(results: list[Result]) -> Result:
    runs = [plan["runs"] for result in results for plan in result["plans"]]
    return {
        "cases": len(results),
        "plan_runs": sum(runs),
        "distinct_plans": sum(count > 0 for count in runs),
        "worker_seconds": sum(result["seconds"] for result in results),
        "floor_seconds": sum(result["library_seconds"] for result in results),
    }


def summarize(results: list[Result], families: dict[str, str], seconds: float) -> Result:
    by_family = collections.defaultdict(list)
    for result in results:
        by_family[families[result["case"]]].append(result)
    parts = {family: add_up(part) for family, part in sorted(by_family.items())}
    return {"seconds": seconds, **add_up(results), "families": parts}


def measure(arguments: argparse.Namespace, options: list[str], folder: pathlib.Path) -> Result:
    families = unpack(arguments.suite, folder)
    command = [str(arguments.program), "replay", "--json", *options]
    start = time.monotonic()
    flags = ["--plans", "sample", "--jobs", str(arguments.jobs)]
    ours = json_lines([*command, *flags, *families], folder / "ours")
    middle = time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        commands = [[*command, "--plans", "first", case] for case in families]
        naive = [
            part[0] for part in pool.map(json_lines, commands, [folder / "naive"] * len(commands))
        ]
    return {
        "environment": ours[0]["environment"],
        "jobs": arguments.jobs,
        "tensorsift": summarize(ours, families, middle - start),
        "baseline": summarize(naive, families, time.monotonic() - middle),
    }


def run_campaigns(
    arguments: argparse.Namespace, options: list[str], folder: pathlib.Path
) -> list[Result]:
    """Convolutions alone, and then the default mix with feedback and without."""
    runs = [("conv", 1)]
    for seed in range(1, arguments.seeds + 1):
        runs += [("guided", seed), ("unguided", seed)]
    campaigns = Campaigns(arguments.program, [*options, "--jobs", str(arguments.jobs)], folder)
    return [campaigns.measure(*run, arguments.campaigns) for run in runs]


def print_tables(figures: Result) -> None:
    found, ours, naive = figures["environment"], figures["tensorsift"], figures["baseline"]
    print(f"cuDNN {found['cudnn']}, {found['gpu'] or 'no GPU'}, {figures['jobs']} jobs\n")
    floor = {**ours, "seconds": max(ours["floor_seconds"] / figures["jobs"], 1e-9)}
    print(f"{'':12}{'seconds':>9}{'plan runs':>11}{'a second':>10}{'distinct':>10}{'a second':>10}")
    for name, row in (("tensorsift", ours), ("baseline", naive), ("floor", floor)):
        seconds, runs, distinct = row["seconds"], row["plan_runs"], row["distinct_plans"]
        print(f"{name:12}{seconds:9.1f}{runs:11}{runs / seconds:10.0f}", end="")
        print(f"{distinct:10}{distinct / seconds:10.1f}")
    print(f"\n{'family':12}{'cases':>7}{'distinct':>10}{'baseline':>10}{'not floor':>11}")
    for family, row in ours["families"].items():
        share = 1 - row["floor_seconds"] / row["worker_seconds"]
        print(f"{family:12}{row['cases']:7}{row['distinct_plans']:10}", end="")
        print(f"{naive['families'][family]['distinct_plans']:10}{share:11.0%}")
    if "campaigns" in figures:
        print_campaigns(figures["campaigns"])
    if not found["gpu"]:
        print("\nThere is no GPU: only planning was timed.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other options, such as --cudnn DIR, go to tensorsift.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--program", type=pathlib.Path, default=ROOT / "build/bin/tensorsift")
    parser.add_argument("--suite", type=pathlib.Path, default=ROOT / "benchmarks/suite.jsonl")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--campaigns", type=int, metavar="SECONDS", help="the length of each")
    parser.add_argument("--seeds", type=int, default=3, help="of the campaigns")
    parser.add_argument("--keep", type=pathlib.Path, metavar="DIR", help="a new folder for them")
    parser.add_argument("--json", action="store_true")
    arguments, options = parser.parse_known_args()
    for path in (arguments.program, arguments.suite):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists, and its campaigns would not start cold")
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(arguments, options, pathlib.Path(folder))
        if arguments.campaigns:
            kept = arguments.keep or pathlib.Path(folder)
            figures["campaigns"] = run_campaigns(arguments, options, kept)
    if arguments.json:
        print(json.dumps(figures))
    else:
        print_tables(figures)


if __name__ == "__main__":
    main()
