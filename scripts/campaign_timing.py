"""Runs whole campaigns for the benchmarks, and prints their rates."""

import collections
import dataclasses
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parents[1]
Result = dict[str, Any]

ACTIVITIES = ("planning", "building", "executing", "failing", "restarting", "checking")


def has_failed(exit_code: int, errors: str) -> bool:
    """Findings and unchecked cases are results of a measurement. Any other error ends it."""
    messages = [line for line in errors.splitlines() if line.startswith("tensorsift: ")]
    harmless = ("tensorsift: not checked: ", "tensorsift: warning: ")
    return exit_code not in (0, 1) and not (
        exit_code == 3 and all(line.startswith(harmless) for line in messages)
    )


def with_cache(folder: pathlib.Path) -> dict[str, str]:
    return {**os.environ, "CUDA_CACHE_PATH": str(folder), "CUDA_CACHE_MAXSIZE": str(2**32 - 1)}


@dataclasses.dataclass
class Campaigns:
    program: pathlib.Path
    options: list[str]
    folder: pathlib.Path

    def fuzz(self, name: str, flags: list[str], seconds: float) -> Result:
        """Ends the campaign as Ctrl-C does, since its last triage is no part of the rate."""
        out = self.folder / name
        command = [str(self.program), "fuzz", "--json", "--from-scratch", "--out", str(out)]
        self.folder.mkdir(parents=True, exist_ok=True)
        env = with_cache(out.with_suffix(".cache"))
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(
                [*command, *self.options, *flags], env=env, stdout=subprocess.PIPE, stderr=log
            )
            deadline = time.monotonic() + seconds
            while process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            output = process.communicate()[0]
            log.seek(0)
            if has_failed(process.returncode, errors := log.read()):
                print(f"benchmark: fuzz failed:\n{errors[-2000:]}", file=sys.stderr)
                sys.exit(3)
        summary: Result = json.loads(output)
        return summary

    def measure(self, kind: str, seed: int, seconds: float) -> Result:
        name = f"{kind}{seed}"
        flags = {"conv": ["--focus", "conv"], "guided": [], "unguided": ["--unguided"]}[kind]
        flags += ["--seed", str(seed)]
        summary = self.fuzz(name, flags, seconds)
        keys = ("seconds", "plan_runs", "distinct_plans", "configurations", "kernels")
        row = {"kind": kind, "seed": seed}
        row |= {key: summary[key] for key in (*keys, "families", "focuses")}
        return row


def print_profile(rows: list[Result]) -> None:
    """Where the jobs of these campaigns spent their time, by focus."""
    totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row in rows:
        for name, focus in row["focuses"].items():
            counts = {key: focus[key] for key in ("valid", "planned", "plan_runs")}
            for total in (totals[name], totals["all"]):
                total.update(counts | focus["seconds"])
    print(f"\n{'guided':12}{'get a plan':>11}{'plan runs':>11}", end="")
    print("".join(f"{activity:>11}" for activity in ACTIVITIES))
    for name, total in sorted(totals.items()):
        print(f"{name:12}{total['planned'] / max(total['valid'], 1):11.0%}", end="")
        print(f"{total['plan_runs']:11}" + "".join(f"{total[key]:9.0f} s" for key in ACTIVITIES))


def print_campaigns(rows: list[Result]) -> None:
    print(f"\n{'campaign':12}{'seed':>5}{'runs a second':>15}", end="")
    print(f"{'distinct':>10}{'configurations':>16}{'kernels':>9}")
    for row in rows:
        print(f"{row['kind']:12}{row['seed']:5}{row['plan_runs'] / row['seconds']:15.0f}", end="")
        print(f"{row['distinct_plans']:10}{row['configurations']:16}{row['kernels']:9}")
    print_profile([row for row in rows if row["kind"] == "guided"])
