"""Whole campaigns for benchmark.py: their rates, and how soon they meet known causes."""

import dataclasses
import json
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parents[1]
Result = dict[str, Any]

# The known issues that a naive random tester or a public report showed first.
CAUSES = (
    "over-50-ops",
    "rank-2-pointwise",
    "rank-3-broadcast",
    "rank-3-reduction",
    "eng71-strides",
    "attention-scale",
    "attention-backward-low-scores",
    "attention-large-batch",
)


def with_cache(folder: pathlib.Path) -> dict[str, str]:
    return {**os.environ, "CUDA_CACHE_PATH": str(folder), "CUDA_CACHE_MAXSIZE": str(2**32 - 1)}


def parts_of(signature: str) -> set[str]:
    return set(signature.replace(": ", ", ", 1).split(", "))


class CauseWatch:
    """Reads a running campaign's findings for the seconds at which each cause first failed."""

    def __init__(self, program: pathlib.Path, folder: pathlib.Path) -> None:
        self.program = program
        self.folder = folder
        issues = json.loads((ROOT / "corpus/known_issues.json").read_text())["issues"]
        self.signatures = {
            issue["id"]: [
                parts_of(seen["signature"]) - {"several engines"} for seen in issue["seen"]
            ]
            for issue in issues
            if issue["id"] in CAUSES
        }
        self.causes_of: dict[str, list[str]] = {}
        self.seconds: dict[str, float] = {}

    def classify(self, finding: Result, case: pathlib.Path) -> list[str]:
        parts = parts_of(finding["signature"])
        fitting = [
            cause
            for cause, signatures in self.signatures.items()
            if any(needed <= parts for needed in signatures)
        ]
        # A crash is named after its site, which settles it.
        if not fitting or finding["signature"].startswith("crash"):
            return fitting
        command = [str(self.program), "check", "--json", str(case)]
        line = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        issues = json.loads(line).get("issues", [])
        # A case that has not been reduced may meet other issues, and then proves none.
        return [
            issue["id"]
            for issue in issues
            if issue["id"] in fitting
            and all(other is issue or other["depends_on_data"] for other in issues)
        ]

    def has_seen_all(self) -> bool:
        for path in self.folder.glob("findings/[!.]*/finding.json"):
            try:
                finding = json.loads(path.read_text())
                if finding["signature"] not in self.causes_of:
                    causes = self.classify(finding, path.with_name("case.json"))
                    self.causes_of[finding["signature"]] = causes
            except (OSError, ValueError):
                continue  # Triage has just merged it into another.
            for cause in self.causes_of[finding["signature"]]:
                self.seconds[cause] = min(finding["first_seen"], self.seconds.get(cause, 1e9))
        return len(self.seconds) == len(CAUSES)


@dataclasses.dataclass
class Campaigns:
    program: pathlib.Path
    options: list[str]
    folder: pathlib.Path

    def fuzz(self, name: str, flags: list[str], seconds: float, done: Callable[[], bool]) -> Result:
        """Ends the campaign as Ctrl-C does, since its last triage is no part of the rate."""
        out = self.folder / name
        command = [str(self.program), "fuzz", "--json", "--from-scratch", "--out", str(out)]
        env = with_cache(out.with_suffix(".cache"))
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen(
                [*command, *self.options, *flags], env=env, stdout=subprocess.PIPE, stderr=log
            )
            deadline = time.monotonic() + seconds
            while process.poll() is None and time.monotonic() < deadline and not done():
                time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            output = process.communicate()[0]
            if process.returncode not in (0, 1):
                log.seek(0)
                print(f"benchmark: fuzz failed:\n{log.read()[-2000:]}", file=sys.stderr)
                sys.exit(3)
        summary: Result = json.loads(output)
        return summary

    def measure(self, kind: str, seed: int, seconds: float, cause_seconds: float) -> Result:
        name = f"{kind}{seed}"
        flags = {"conv": ["--focus", "conv"], "guided": [], "unguided": ["--unguided"]}[kind]
        flags += ["--seed", str(seed)]
        summary = self.fuzz(name, flags, seconds, lambda: False)
        keys = ("seconds", "plan_runs", "distinct_plans", "configurations", "families")
        row = {"kind": kind, "seed": seed, **{key: summary[key] for key in keys}}
        if kind == "guided" and cause_seconds:
            watch = CauseWatch(self.program, self.folder / name)
            if not watch.has_seen_all() and cause_seconds > seconds:
                self.fuzz(name, flags, cause_seconds - summary["seconds"], watch.has_seen_all)
                watch.has_seen_all()
            row["causes"] = {cause: watch.seconds.get(cause) for cause in CAUSES}
        return row


def print_campaigns(rows: list[Result]) -> None:
    print(
        f"\n{'campaign':12}{'seed':>5}{'runs a second':>15}{'distinct':>10}{'configurations':>16}"
    )
    for row in rows:
        print(f"{row['kind']:12}{row['seed']:5}{row['plan_runs'] / row['seconds']:15.0f}", end="")
        print(f"{row['distinct_plans']:10}{row['configurations']:16}")
    timed = [row["causes"] for row in rows if "causes" in row]
    if timed:
        print("\nseconds to each cause, by seed")
        for cause in CAUSES:
            cells = ("not met" if row[cause] is None else f"{row[cause]:.0f}" for row in timed)
            print(f"{cause:32}" + "".join(f"{cell:>9}" for cell in cells))
