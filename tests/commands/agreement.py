"""Holds the known issues, `check` and the guard against what `replay` saw on a GPU."""

import json

from harness import corpus

ISSUES = json.loads(corpus("known_issues").read_text())["issues"]


def records_of(issue, key, environment):
    """The issue's records from a GPU with this release, configuration and frontend."""
    setup = environment["cudnn"], environment["cudnn_config"], environment["frontend"]
    return [
        record
        for record in issue.get(key, [])
        if "gpu" in record
        and (
            record.get("cudnn"),
            record.get("cudnn_config", "full"),
            record.get("frontend", "1.23.0"),
        )
        == setup
    ]


def of_issue(issue, replayed):
    failing = replayed[issue["failing_case"]]
    explained = {entry["id"] for entry in failing["known_issues"]}
    if records_of(issue, "seen", failing["environment"]):
        if not failing["signature"]:
            yield f"was seen here, and its case is {failing['verdict']}"
    elif records_of(issue, "not_seen", failing["environment"]) and issue["id"] in explained:
        yield "was not seen here, and explains its case"


def of_case(replayed, checked, guarded):
    if "harness_error" in (replayed["verdict"], guarded["verdict"]):
        yield f"ended in a harness error: {replayed['reason']}; {guarded['reason']}"
    # Without MLIR, cuDNN runs an mma in its place, and so cannot show MLIR's issues.
    if checked["verdict"] == "invalid" or "there is no MLIR here" in replayed["reason"]:
        return
    wrong = [plan for plan in replayed["plans"] if plan["signature"]]
    default_is_wrong = any(plan["default"] for plan in wrong) or (
        replayed["signature"] and not wrong
    )
    if replayed["signature"] and not checked["issues"]:
        yield "fails, and check names no issue"
    if default_is_wrong and checked["verdict"] == "valid":
        yield "fails on its default plan, and check calls it valid"
    if replayed["verdict"] == "pass" and checked["verdict"] != "valid":
        yield f"passes, and check names {checked['known_issues']}"
    # The guard only warns of an issue that depends on the data.
    if guarded["signature"] and not guarded["warnings"]:
        yield f"fails behind the guard: {guarded['signature']}"
    if replayed["verdict"] == "pass" and guarded["verdict"] == "refused":
        yield f"passes, and the guard refuses it: {guarded['reason']}"


def disagreements(replayed, checked, guarded):
    """Takes the JSON lines of the three commands, each by the name of its case's file."""
    found = [f"{issue['id']} {words}" for issue in ISSUES for words in of_issue(issue, replayed)]
    for name, line in replayed.items():
        found += [f"{name} {words}" for words in of_case(line, checked[name], guarded[name])]
    return found
