#!/usr/bin/env python3
"""Scores campaigns on bugs that others have labelled, beside another build.

The ground truth is each known issue that was seen on the cuDNN under test, and that has a public
report or passes on a later release. Every campaign starts from scratch, on a fresh seed and with
an empty compiler cache. A bug is found in three steps, and the first that is missed says what to
improve:

drawn     how many graphs meet the bug's rule, of as many generated ones as the campaign tried.
failed    the second at which a case first failed because of it.
reported  the second at which that case had been reduced, as a finding of its own.

This build judges both builds' findings, by running them again with its known issues.
"""

import argparse
import collections
import dataclasses
import json
import os
import pathlib
import random
import statistics
import subprocess
import tempfile
import time

from bugs import Issue, public_report
from campaign_timing import ROOT, Campaigns, Result


@dataclasses.dataclass
class Score:
    drawn: int = 0
    failed: float | None = None
    reported: float | None = None

    def __str__(self) -> str:
        seconds = ("-" if time is None else f"{time:.0f}" for time in (self.failed, self.reported))
        return f"{self.drawn:>7}" + "".join(f"{cell:>9}" for cell in seconds)


def version_of(record: Result) -> tuple[int, ...]:
    return tuple(map(int, record["cudnn"].split(".")))


def is_labelled_by_others(issue: Issue) -> bool:
    last_seen = max(map(version_of, issue["seen"]))
    passes_later = any(
        record["verdict"] == "pass" and version_of(record) > last_seen
        for record in issue.get("not_seen", [])
    )
    return bool(public_report(issue)) or "reported" in issue or "fixed_in" in issue or passes_later


def ground_truth(issues: list[Issue], cudnn: str) -> dict[str, str]:
    """Returns the root of each issue that counts, by the issue's ID."""
    seen = [i for i in issues if any(record.get("cudnn") == cudnn for record in i.get("seen", []))]
    roots = {issue["id"]: str(issue.get("same_root_as", issue["id"])) for issue in seen}
    labelled = {roots[issue["id"]] for issue in seen if is_labelled_by_others(issue)}
    return {name: root for name, root in roots.items() if root in labelled}


def json_lines(*command: object) -> list[Result]:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def earliest(old: float | None, new: float) -> float:
    return new if old is None else min(old, new)


def score_findings(
    campaign: pathlib.Path, start: float, replayed: list[Result], roots: dict[str, str]
) -> dict[str, Score]:
    """`replayed` has the result of each finding's case. `start` is when the campaign began."""
    scores = {root: Score() for root in roots.values()}
    for line in replayed:
        folder = pathlib.Path(line["case"]).parent
        finding = json.loads((folder / "finding.json").read_text())
        is_reported = folder.parent == campaign / "findings" and finding["stage"] != "raw"
        # A case that several issues may explain proves none of them.
        for issue in line["known_issues"]:
            if issue.get("id") not in roots or issue["match"] != "same":
                continue
            score = scores[roots[issue["id"]]]
            score.failed = earliest(score.failed, finding["first_seen"])
            if is_reported:
                reduced = min(path.stat().st_mtime for path in folder.iterdir())
                score.reported = earliest(score.reported, reduced - start)
    return scores


def count_drawn(
    program: pathlib.Path, judge: pathlib.Path, summary: Result, seed: int, folder: pathlib.Path
) -> collections.Counter[str]:
    """Counts the generated graphs that meet each issue's rule, by the issue's ID."""
    for focus, counts in summary["focuses"].items():
        if focus != "seeds" and counts["cases"] > 0:
            flags = ["--focus", focus, "--count", str(counts["cases"]), "--seed", str(seed)]
            command = [str(program), "generate", *flags, "--out", str(folder / focus)]
            subprocess.run(command, check=True, capture_output=True)
    version = summary["environment"]["cudnn"]
    checked = json_lines(judge, "check", "--json", "--cudnn-version", version, folder)
    return collections.Counter(issue["id"] for line in checked for issue in line.get("issues", []))


def score_campaign(
    program: pathlib.Path, seed: int, arguments: argparse.Namespace, options: list[str]
) -> dict[str, Score]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        start = time.time()
        flags = ["--seed", str(seed), "--jobs", str(arguments.jobs)]
        summary = Campaigns(program, options, folder).fuzz("night", flags, arguments.seconds)
        issues = json.loads((ROOT / "corpus/known_issues.json").read_text())["issues"]
        roots = ground_truth(issues, summary["environment"]["cudnn"])
        cases = sorted((folder / "night").glob("[fv]*/[!.]*/case.json"))
        replay = [arguments.program, "replay", "--json", *options]
        replayed = json_lines(*replay, *cases) if cases else []
        scores = score_findings(folder / "night", start, replayed, roots)
        drawn = count_drawn(program, arguments.program, summary, seed, folder / "drawn")
    for name, root in roots.items():
        scores[root].drawn += drawn[name]
    return scores


def print_scores(name: str, by_seed: dict[int, dict[str, Score]], seconds: float) -> None:
    campaigns = list(by_seed.values())
    print(f"\n{name:40}" + "".join(f"{f'seed {seed}':>25}" for seed in by_seed))
    print(f"{'':40}" + f"{'drawn':>7}{'failed':>9}{'reported':>9}" * len(by_seed))
    for root in sorted(campaigns[0]):
        print(f"{root:40}" + "".join(str(scores[root]) for scores in campaigns))
    times = [[s.failed for s in scores.values() if s.failed is not None] for scores in campaigns]
    for moment in (seconds / 4, seconds / 2, seconds):
        median = statistics.median(sum(time <= moment for time in each) for each in times)
        print(f"The median campaign had met {median:g} after {moment:.0f} s.")
    met = {root for scores in campaigns for root in scores if scores[root].failed is not None}
    print(f"Some seed met {len(met)} of the {len(campaigns[0])} bugs.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other options, such as --cudnn DIR, go to tensorsift.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--program", type=pathlib.Path, default=ROOT / "build/bin/tensorsift")
    add("--beside", type=pathlib.Path, metavar="PROGRAM", help="the other build")
    add("--seconds", type=float, default=240, help="the length of each campaign")
    add("--seeds", type=int, default=3, help="how many campaigns each build runs")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments, options = parser.parse_known_args()
    seeds = random.sample(range(10**6), arguments.seeds)
    for name, program in (("this build", arguments.program), ("beside", arguments.beside)):
        if program is not None:
            by_seed = {seed: score_campaign(program, seed, arguments, options) for seed in seeds}
            print_scores(name, by_seed, arguments.seconds)


if __name__ == "__main__":
    main()
