#!/usr/bin/env python3
"""Writes the tables of docs/bugs.md from corpus/known_issues.json.

Usage: scripts/bugs.py [--check]    (--check changes nothing, and exits 1 if the page is stale)
"""

import argparse
import json
import os
import pathlib
import re
import subprocess
import sys
from typing import Any

Issue = dict[str, Any]

ROOT = pathlib.Path(__file__).resolve().parents[1]
PROGRAM = pathlib.Path(os.environ.get("TENSORSIFT_BUILD", ROOT / "build")) / "bin/tensorsift"
PAGE = ROOT / "docs/bugs.md"
MARK = "<!-- scripts/bugs.py writes everything below this line. -->\n"
NEWEST = "9.29.0"
PINNED_FRONTEND = "1.35.1"
WRONG, REFUSE, NUMERICAL, PUBLIC, FIXED, MLIR = GROUPS = (
    "Wrong on a documented graph",
    "Should have been refused",
    "Numerical notes",
    "Already public",
    "Fixed",
    "MLIR",
)
ABSENCES = {
    "pass": "passes",
    "planned": "gets a plan",
    "unsupported": "declined",
    "refused": "refused",
    "inconclusive": "no error shows",
    "engine_absent": "not run: its engine is absent",
}


def library(issue: Issue) -> str:
    return str(issue.get("target", "cudnn"))


def support(issues: list[Issue]) -> dict[str, str]:
    """By id: the best answer of `documented` on any release where the issue was seen."""
    answers = dict.fromkeys((issue["id"] for issue in issues), "invalid")
    for version in sorted({seen.get("cudnn", NEWEST) for i in issues for seen in i["seen"]}):
        asked = [i for i in issues if any(s.get("cudnn", NEWEST) == version for s in i["seen"])]
        cases = [ROOT / "corpus" / issue["failing_case"] for issue in asked]
        command = [PROGRAM, "check", "--json", "--cudnn-version", version, *cases]
        output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        for issue, line in zip(asked, output.splitlines(), strict=True):
            found = answers[issue["id"]], json.loads(line).get("documented", "invalid")
            answers[issue["id"]] = max(found, key=["invalid", "no", "unknown", "yes"].index)
    return answers


def on_newest(issue: Issue, key: str) -> list[dict[str, Any]]:
    """Its records of the newest release with the pinned frontend. Those of a full GPU run lead."""
    records = [
        record
        for record in issue.get(key, [])
        if (record.get("cudnn"), record.get("frontend")) == (NEWEST, PINNED_FRONTEND)
    ]
    return sorted(records, key=lambda record: ("gpu" not in record, "cudnn_config" in record))


def newest_result(issue: Issue) -> str:
    if seen := on_newest(issue, "seen"):
        return f"**{seen[0]['verdicts'][0]}**"
    absences = on_newest(issue, "not_seen")
    return ABSENCES[absences[0]["verdict"]] if absences else "not settled"


def group_of(issue: Issue, documented: str) -> str:
    if library(issue) == "mlir":
        return MLIR
    # To decline a graph mends it only where NVIDIA does not promise to take it.
    mended = ("passes", "refused", "no error shows") + ("declined",) * (documented != "yes")
    if "fixed_in" in issue or newest_result(issue) in mended:
        return FIXED
    if public_report(issue):
        return PUBLIC
    if issue.get("numerical"):
        return NUMERICAL
    return WRONG if documented == "yes" else REFUSE


def public_report(issue: Issue) -> str:
    found = re.fullmatch(r"https://github.com/.*/(.*)/(?:issues|pull)/(\d+)", issue.get("link", ""))
    return f"[{found[1]}#{found[2]}]({found[0]})" if found else ""


def releases(issue: Issue) -> str:
    names = {
        (tuple(map(int, seen[library(issue)].split("."))), seen.get("cudnn_config") == "jit")
        for seen in issue["seen"]
    }
    text = ", ".join(f"{v[0]}.{v[1]}{'-jit' * jit}" for v, jit in sorted(names)) or "reported"
    return text + (f"; fixed in {issue['fixed_in']}" if "fixed_in" in issue else "")


def table(group: str, issues: list[Issue], answers: dict[str, str], cases: dict[str, str]) -> str:
    columns = ["Cause", "Smallest case", "Seen on"]
    columns += [] if group == MLIR else [f"On {NEWEST[:-2]}"]
    columns += [] if group == WRONG else ["Legal" if group == MLIR else "Documented"]
    rows = [columns, ["---"] * len(columns)]
    for issue in issues:
        notes = [public_report(issue)]
        if root := issue.get("same_root_as"):
            notes.append(f"probably the root of `{cases[root]}`")
        note = "; ".join(filter(None, notes))
        row = [issue["title"] + (f" ({note})" if note else ""), f"`{cases[issue['id']]}`"]
        row += [releases(issue)] + ([] if group == MLIR else [newest_result(issue)])
        rows.append(row + ([] if group == WRONG else [answers[issue["id"]]]))
    roots = {issue.get("same_root_as", issue["id"]) for issue in issues}
    live = {i.get("same_root_as", i["id"]) for i in issues if on_newest(i, "seen")}
    count = f"{len(roots)} distinct roots"
    count += f", of which {len(live)} were seen on {NEWEST[:-2]}." if live else "."
    return f"\n## {group}\n\n{count}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    listed = json.loads((ROOT / "corpus/known_issues.json").read_text())["issues"]
    issues: list[Issue] = [{"seen": [], **issue} for issue in listed]
    answers = support([issue | {"seen": issue["seen"] or [{}]} for issue in issues])
    cases = {issue["id"]: issue["failing_case"].removesuffix(".json") for issue in issues}
    old = PAGE.read_text()
    page = old.partition(MARK)[0] + MARK
    for group in GROUPS:
        members = [issue for issue in issues if group_of(issue, answers[issue["id"]]) == group]
        page += table(group, members, answers, cases)
    if not arguments.check:
        PAGE.write_text(page)
    return int(arguments.check and page != old)


if __name__ == "__main__":
    sys.exit(main())
