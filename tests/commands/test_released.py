"""What earlier releases stored opens whole, and their programs build unchanged."""

import json
import shutil
import unittest

from harness import NO_GPU, ROOT, CommandTest, lines

SAMPLES = ROOT / "tests/data/released/b56012b"


def findings_in(folder):
    return {
        path.parent.name: json.loads(path.read_text())
        for path in folder.glob("findings/*/finding.json")
    }


class ReleasedTest(CommandTest):
    def test_a_campaign_keeps_every_finding_and_its_id(self):
        shutil.copytree(SAMPLES / "campaign", self.folder / "old")
        before = findings_in(self.folder / "old")
        self.assertEqual(len(before), 6)
        self.tensorsift(0, "report", "old")
        page = (self.folder / "old/report.html").read_text()
        self.tensorsift(1, "merge", "new", "old")
        after = findings_in(self.folder / "new")
        for name, finding in before.items():
            self.assertIn(f'id="{name}"', page)
            self.assertEqual((finding.pop("format"), after[name]["format"]), (1, 4))
            for key, value in finding.items():
                if isinstance(value, dict):
                    self.assertEqual({part: after[name][key][part] for part in value}, value)
                else:
                    self.assertEqual(after[name][key], value, key)

    def test_cases_known_issues_and_a_saved_gate_open(self):
        replayed = lines(self.tensorsift(None, "replay", "--json", SAMPLES / "cases", env=NO_GPU))
        self.assertEqual(
            [line["verdict"] for line in replayed], ["planned", "planned", "crash", "planned"]
        )
        self.tensorsift(
            0,
            "gate",
            "--host-only",
            "--only",
            SAMPLES / "cases",
            "--baseline",
            SAMPLES / "gate.json",
        )
        issues = json.loads((SAMPLES / "known_issues.json").read_text())
        for issue in issues["issues"]:
            issue["id"] = "old-" + issue["id"]
        flags = ["--json", "--known-issues", self.write("old.json", issues)]
        for issue in issues["issues"]:
            result = self.tensorsift(None, "check", *flags, ROOT / "corpus" / issue["failing_case"])
            self.assertIn(issue["id"], [met["id"] for met in lines(result)[0]["issues"]])

    def test_what_the_first_version_stored_opens_whole(self):
        samples = SAMPLES.with_name("f749732")
        shutil.copytree(samples / "campaign", self.folder / "old")
        stored = {path.name for path in self.folder.glob("old/[fv]*/*")}
        self.assertEqual(self.tensorsift(0, "report", "old").stderr, "")
        (summary,) = lines(self.tensorsift(1, "merge", "new", "old", "--json"))
        self.assertEqual({path.name for path in self.folder.glob("new/[fv]*/*")}, stored)
        self.assertEqual((summary["findings"], summary["marked_findings"]), (6, 1))

        # These cases were captured before there was a capture.json.
        flags = ["--host-only", "--only", samples / "captured", "--json"]
        self.assertEqual(lines(self.tensorsift(0, "gate", *flags))[0]["cases"], 8)
        self.tensorsift(0, "errata", samples / "gate.json", "--out", "errata.json")

        (issue,) = json.loads((samples / "known_issues.json").read_text())["issues"]
        case = samples / "campaign/findings" / issue["id"].removeprefix("finding-")
        result = self.tensorsift(1, "check", "--known-issues", samples / "known_issues.json", case)
        self.assertIn(issue["id"], result.stdout)

    def test_check_only_warns_of_an_issue_that_the_data_does_not_show(self):
        case = json.loads((ROOT / "corpus/softplus_negative_beta.json").read_text())
        del case["tensors"][0]["values"]
        result = self.tensorsift(0, "check", self.write("small.json", case), env=NO_GPU)
        self.assertIn("warning: known issue softplus-negative-beta", result.stdout + result.stderr)

    def test_the_program_builds_on_the_installed_package_and_falls_back(self):
        fallback = self.build_on_the_library(SAMPLES / "program") / "fallback"
        self.assertIn(
            "60 ops on the CPU: the last sum is 488", self.run_program(0, fallback).stdout
        )


if __name__ == "__main__":
    unittest.main()
