"""The morning after a campaign: its summary, marks, rules, and folders that people have tidied."""

import json
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

from harness import FAKE, PROGRAM, ROOT, CommandTest, corpus, lines

sys.path.append(str(ROOT / "scripts"))
from benchmark_findings import write_campaign  # noqa: E402

GAPS = {"FAKE_FAULT": "ignores_gaps"}
FUZZ = ["fuzz", *FAKE, "--focus", "conv", "--jobs", 2, "--seed", 1, "--json"]


class FindingsTest(CommandTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.night = pathlib.Path(folder.name, "night")
        while not any(cls.night.glob("findings/*/neighbour.json")):
            command = [str(word) for word in (PROGRAM, *FUZZ, "--cases", 100, "--out", cls.night)]
            result = subprocess.run(command, env=GAPS, capture_output=True, text=True, timeout=200)
            if result.returncode > 1:
                raise AssertionError(result.stderr)

    def setUp(self):
        super().setUp()
        shutil.copytree(self.night, self.folder / "night")
        self.finding = next(self.folder.glob("night/findings/*/neighbour.json")).parent
        self.id = self.finding.name

    def fuzz(self, code, out, *flags, cases=100):
        return self.tensorsift(code, *FUZZ, "--cases", cases, "--out", out, *flags, env=GAPS)

    def test_a_mark_carries_over_through_resuming_a_baseline_and_merge(self):
        link = "https://example.org/issues/1?a=<b>"
        self.tensorsift(0, "mark", "night", self.id, "filed", "--link", link)
        self.assertIn("a=&lt;b&gt;", (self.folder / "night/report.html").read_text())
        for result in (
            self.fuzz(0, "night"),
            self.fuzz(0, "next", "--baseline", "night", cases=150),
            self.tensorsift(0, "merge", "all", "night", "next", "--json"),
        ):
            self.assertIn("1 filed", result.stderr)
            self.assertEqual(lines(result)[0]["new_findings"], 0)
        self.tensorsift(0, "mark", "night", self.id, "wontfix")
        merged = self.tensorsift(0, "merge", "later", "all", "night")
        self.assertIn("1 that will not be fixed", merged.stdout)

    def test_bad_marks_are_refused_and_a_link_stays_text(self):
        self.assertIn(
            "no finding 'f00'", self.tensorsift(2, "mark", "night", "f00", "filed").stderr
        )
        self.tensorsift(2, "mark", "night", self.id, "new")
        self.write("mine.json", "{")
        result = self.tensorsift(2, "mark", "night", self.id, "filed", "--rule", "mine.json")
        self.assertIn("mine.json", result.stderr)
        self.assertEqual((self.folder / "mine.json").read_text(), "{")
        self.tensorsift(0, "mark", "night", self.id, "duplicate", "--link", "javascript:alert(1)")
        self.assertNotIn('href="javascript', (self.folder / "night/report.html").read_text())

    def test_a_rule_names_the_bug_on_any_version_and_no_other(self):
        other = {"id": "other", "title": "Other", "when": [{"all": ["dilation"]}]}
        self.write("ours.json", {"format": 1, "issues": [other]})
        for _ in range(2):
            self.tensorsift(0, "mark", "night", self.id, "filed", "--rule", "ours.json")
        issues = json.loads((self.folder / "ours.json").read_text())["issues"]
        self.assertEqual([issue["id"] for issue in issues], ["other", f"finding-{self.id}"])
        rules = ["--known-issues", "ours.json", "--json"]
        for name, fits in (("case.json", True), ("neighbour.json", False)):
            (checked,) = lines(self.tensorsift(None, "check", *rules, self.finding / name))
            self.assertEqual(issues[1]["id"] in [hit["id"] for hit in checked["issues"]], fits)
        replay = ["replay", *FAKE, *rules, corpus("conv_padded_output")]
        (same,) = lines(self.tensorsift(1, *replay, env=GAPS | {"FAKE_VERSION": "9.5.0"}))
        self.assertEqual((same["known_issue"], same["match"]), (issues[1]["id"], "same"))
        (fits,) = lines(self.tensorsift(1, *replay, env={"FAKE_FAULT": "wrong_element"}))
        self.assertEqual(fits["known_issue"], "")
        self.assertEqual(lines(self.fuzz(0, "next", *rules[:2]))[0]["known_findings"], 1)

    def test_tidying_costs_a_warning_and_nothing_else(self):
        findings = self.folder / "night/findings"
        self.finding.rename(findings / "my bug #1")
        shutil.copytree(findings / "my bug #1", findings / "spare")
        shutil.copytree(findings / "spare", findings / "torn")
        self.write("night/findings/torn/finding.json", '{"format": 1, "id')
        self.write("night/findings/notes/todo.txt", "file it")
        self.write("night/findings/readme.txt", "mine")
        self.write("night/marks/0.json", "[]")
        self.write("night/corpus/old/case.json", "{}")
        self.write("slurm-logs/1.out", "text")
        for code, command in (
            (3, ["report", "night"]),
            (1, ["merge", "all", "night", "slurm-logs"]),
            (1, ["replay", *FAKE, "night"]),
            (0, [*FUZZ, "--cases", 30, "--out", "next", "--baseline", "night"]),
            (1, [*FUZZ, "--cases", 30, "--out", "night"]),
            (0, ["mark", "night", self.id, "filed"]),
        ):
            warnings = self.tensorsift(code, *command, env=GAPS).stderr
            for name in ("my bug #1", "spare", "torn", "notes", "readme.txt", "0.json"):
                self.assertRegex(warnings, f"warning: night/.*/{name} ", command)
        self.assertTrue((self.folder / "all/findings" / self.id / "repro.py").exists())
        self.assertIn("my%20bug%20%231/case.json", (self.folder / "night/report.html").read_text())
        self.assertEqual((findings / "notes/todo.txt").read_text(), "file it")

    def test_a_damaged_state_loses_only_the_counts(self):
        self.write("night/campaign.json", "\0" * 100)
        result = self.tensorsift(1, "merge", "all", "night", "--json")
        self.assertIn("night/campaign.json", result.stderr)
        self.assertEqual(lines(result)[0]["new_findings"], 1)
        self.assertEqual(lines(self.fuzz(1, "night", cases=30))[0]["new_findings"], 1)
        self.write("night/campaign.json", {"format": 3})
        self.assertIn("format", self.tensorsift(2, "report", "night").stderr)

    def test_the_summary_fits_a_screen_and_the_page_has_every_finding(self):
        for count in (1, 12, 30, 36, 400):
            write_campaign(self.folder / str(count), range(count))
            summary = self.tensorsift(1, "merge", f"{count}.all", count).stdout.splitlines()
            self.assertLessEqual(len(summary), 40)
            self.assertEqual(summary[0], f"New findings: {count}")
            self.assertIn(f"Report: {count}.all/report.html", summary)
            page = (self.folder / f"{count}.all/report.html").read_text()
            self.assertEqual(page.count("<details id="), count)

    def test_the_report_follows_the_template_and_holds_its_reproducer(self):
        report = (self.finding / "report.md").read_text()
        headings = [line[4:] for line in report.splitlines() if line.startswith("### ")]
        self.assertEqual(
            ", ".join(headings),
            "Description, Steps to reproduce, Expected behavior, Actual behavior, Environment, "
            "Last known working version, Relevant logs",
        )
        self.assertIn("PyTorch", report)
        program = (self.finding / "repro.py").read_text()
        self.assertIn(program, report)
        self.assertLess(program.count("\n"), 150)


if __name__ == "__main__":
    unittest.main()
