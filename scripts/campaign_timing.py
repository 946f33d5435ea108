"""Whole campaigns for benchmark.py: their rates, and how soon they meet known causes."""

import collections
import dataclasses
import json
import os
import pathlib
import re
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


def kind_of(signature: str) -> str:
    return signature.partition(": ")[0]


def traits_of(signature: str) -> set[str]:
    parts = signature.partition(": ")[2].split(", ")
    return {part for part in parts if not re.fullmatch(r"eng\d+|several engines", part)}


def may_explain(issue: Result, finding: Result) -> bool:
    """Whether the issue has been seen to fail in this way, and has one of these engines."""
    kinds = {kind_of(seen["signature"]) for seen in issue["seen"]}
    engines = set(issue["engines"] if "engines" in issue else finding["engines"])
    return kind_of(finding["signature"]) in kinds and not engines.isdisjoint(finding["engines"])


class CauseWatch:
    """Reads a running campaign's findings for the seconds at which each cause first failed."""

    def __init__(self, program: pathlib.Path, folder: pathlib.Path) -> None:
        self.program = program
        self.folder = folder
        issues = json.loads((ROOT / "corpus/known_issues.json").read_text())["issues"]
        self.issues = {issue["id"]: issue for issue in issues}
        self.causes_of: dict[str, list[str]] = {}
        self.seconds: dict[str, float] = {}

    def classify(self, finding: Result, case: pathlib.Path) -> list[str]:
        traits = traits_of(finding["signature"])
        fitting = [
            cause
            for cause in CAUSES
            if any(traits_of(seen["signature"]) <= traits for seen in self.issues[cause]["seen"])
        ]
        # A crash is named after its site, which settles it.
        if not fitting or kind_of(finding["signature"]) == "crash":
            return fitting
        command = [str(self.program), "check", "--json", str(case)]
        command += ["--cudnn-version", finding["environment"]["cudnn"]]
        line = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        met = [self.issues[issue["id"]] for issue in json.loads(line).get("issues", [])]
        suspects = [issue for issue in met if may_explain(issue, finding)]
        # A case that has not been reduced may meet other issues, and then proves none.
        return [
            issue["id"]
            for issue in suspects
            if issue["id"] in fitting
            and all(other is issue or other.get("depends_on_data") for other in suspects)
        ]

    def has_seen_all(self) -> bool:
        for path in self.folder.glob("[fv]*/[!.]*/finding.json"):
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
        self.folder.mkdir(parents=True, exist_ok=True)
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
            log.seek(0)
            if has_failed(process.returncode, errors := log.read()):
                print(f"benchmark: fuzz failed:\n{errors[-2000:]}", file=sys.stderr)
                sys.exit(3)
        summary: Result = json.loads(output)
        return summary

    def measure(self, kind: str, seed: int, seconds: float, cause_seconds: float) -> Result:
        name = f"{kind}{seed}"
        flags = {"conv": ["--focus", "conv"], "guided": [], "unguided": ["--unguided"]}[kind]
        flags += ["--seed", str(seed)]
        summary = self.fuzz(name, flags, seconds, lambda: False)
        keys = ("seconds", "plan_runs", "distinct_plans", "configurations", "kernels")
        row = {"kind": kind, "seed": seed}
        row |= {key: summary[key] for key in (*keys, "families", "focuses")}
        if kind == "guided" and cause_seconds:
            watch = CauseWatch(self.program, self.folder / name)
            if not watch.has_seen_all() and cause_seconds > seconds:
                self.fuzz(name, flags, cause_seconds - summary["seconds"], watch.has_seen_all)
                watch.has_seen_all()
            row["causes"] = {cause: watch.seconds.get(cause) for cause in CAUSES}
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
    timed = [row["causes"] for row in rows if "causes" in row]
    if timed:
        print("\nseconds to each cause, by seed")
        for cause in CAUSES:
            cells = ("not met" if row[cause] is None else f"{row[cause]:.0f}" for row in timed)
            print(f"{cause:32}" + "".join(f"{cell:>9}" for cell in cells))
