#!/usr/bin/env python3
"""Prints, for each focus, how many of its valid graphs get a plan and have an odd layout.

It needs no GPU. A graph that crashes the library counts neither way.
"""

import argparse
import json
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

from campaign_timing import has_failed

ROOT = pathlib.Path(__file__).resolve().parents[1]
FOCUSES = (
    "conv,attention,matmul,norm,chain,broadcast,reduction,resample,fusion,"
    "movement,precision,block_scale,moe,framework,large"
)
ODD_LAYOUTS = ("overlaps", "has gaps", "is permuted", "has an odd stride on a size-1 axis")


def by_case(command: list[str]) -> dict[str, Any]:
    # Exit code 1 stands for findings and for invalid graphs, which are expected here.
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if has_failed(done.returncode, done.stderr):
        sys.exit(f"plan_rates: {command[1]} failed:\n{done.stderr}")
    return {result["case"]: result for result in map(json.loads, done.stdout.splitlines())}


def measure(program: str, focus: str, count: int, seed: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        draw = ["--focus", focus, "--count", str(count), "--seed", str(seed), "--out", folder]
        subprocess.run([program, "generate", *draw], stdout=subprocess.DEVNULL, check=True)
        checked = by_case([program, "check", "--json", folder])
        replayed = by_case(
            [program, "replay", "--json", "--plans", "first", "--no-compile", folder]
        )
    valid = [
        case
        for case, result in checked.items()
        if result.get("traits") and replayed[case]["verdict"] != "crash"
    ]
    if not valid:
        return f"{focus:10} no valid graph"
    planned = sum(bool(replayed[case]["plans"]) for case in valid)
    odd = sum(any(t.endswith(ODD_LAYOUTS) for t in checked[case]["traits"]) for case in valid)
    return (
        f"{focus:10} {len(valid):5} valid, {planned / len(valid):6.1%} get a plan, "
        f"{odd / len(valid):6.1%} have an odd layout"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(ROOT / "build/bin/tensorsift"))
    parser.add_argument("--focus", default=FOCUSES, help="default: %(default)s")
    parser.add_argument("--count", type=int, default=2000, help="cases for each focus")
    parser.add_argument("--seed", type=int, default=5)
    arguments = parser.parse_args()
    for focus in arguments.focus.split(","):
        print(measure(arguments.program, focus, arguments.count, arguments.seed), flush=True)


if __name__ == "__main__":
    main()
