"""No command exits 0 when something got worse."""

import json
import shutil
import unittest

from gates import FakeGateTest
from harness import FAKE, corpus, lines


class WorseGateTest(FakeGateTest):
    def compare(self, code, before, after, *flags):
        old, new = self.pretend_cudnn("9.1.0", **before), self.pretend_cudnn("9.2.0", **after)
        return self.gate(code, "", *flags, "--baseline", old, "--cudnn", new).stdout

    def test_a_program_that_loses_its_plan_and_falls_to_a_wrong_default(self):
        case = [*self.case(used=["eng2"], used_on="9.1.0"), "--plans", "used"]
        wrong = {"fault": "nan", "faulty": "eng0"}
        before = wrong | {"plans": "eng0,eng2"}
        self.assertIn("falls to", self.compare(1, before, wrong | {"plans": "eng0"}, *case))
        self.assertIn("falls to", self.compare(1, before, before | {"unbuilt": "eng2"}, *case))
        self.compare(0, before, before, *case)

    def test_a_wrong_element_that_becomes_a_device_fault(self):
        before = {"fault": "wrong_element", "faulty": "eng0"}
        after = before | {"fault": "device_fault"}
        self.assertIn("has got worse", self.compare(1, before, after, *self.case()))
        self.compare(0, after, before, *self.case())

    def test_a_workspace_that_grows_past_the_limit(self):
        grown = {"workspace": "1500000000", "faulty": "eng0"}
        self.assertIn("Workspaces", self.compare(1, {}, grown, *self.case(), "--max-slowdown", 5))
        self.compare(0, {}, grown, *self.case())


class WorseCampaignTest(FakeGateTest):
    def fuzz(self, code, out, fault, *flags, seed=1, **settings):
        library = self.pretend_cudnn(
            f"9.{len(list(self.folder.glob('9.*')))}.0", fault=fault, **settings
        )
        fixed = ["--from-scratch", "--focus", "matmul", "--jobs", 1, "--cases", 75, "--json"]
        flags = [*FAKE, *fixed, "--seed", seed, "--cudnn", library, "--out", out, *flags]
        return lines(self.tensorsift(code, "fuzz", *flags))[0]

    def test_a_mark_on_a_narrow_bug_does_not_hide_a_wide_one(self):
        # Few outputs have gaps, and a campaign's cases depend on its timing, so one may miss them.
        narrow = next(
            f"narrow{seed}"
            for seed in range(1, 20)
            if self.fuzz(None, f"narrow{seed}", "ignores_gaps", seed=seed)["new_findings"]
        )
        self.mark_all(narrow)
        for seed in (1, 2):
            summary = self.fuzz(1, f"wide{seed}", "wrong_element", "--baseline", narrow, seed=seed)
            self.assertGreater(summary["new_findings"], 0)

    def mark_all(self, folder):
        for finding in self.folder.glob(f"{folder}/findings/*"):
            self.tensorsift(0, "mark", folder, finding.name, "wontfix")

    def test_a_mark_covers_the_same_bug_and_neither_a_worse_nor_another_one(self):
        self.fuzz(1, "first", "wrong_element")
        self.mark_all("first")
        self.fuzz(0, "same", "wrong_element", "--baseline", "first")
        default = self.fuzz(
            1, "default", "wrong_element", "--baseline", "first", plans="eng1_k1=1,eng0"
        )
        self.assertGreater(default["new_findings"], 0)
        self.fuzz(0, "fixed", "", "--baseline", "first")
        self.assertGreater(
            self.fuzz(1, "other", "red_zone_write", "--baseline", "fixed")["new_findings"], 0
        )
        self.fuzz(0, "back", "wrong_element", "--baseline", "fixed")

    def test_an_unfiled_bug_keeps_failing_until_it_is_marked(self):
        (self.folder / "none").mkdir()
        self.fuzz(1, "monday", "wrong_element", "--baseline", "none")
        tuesday = self.fuzz(1, "tuesday", "wrong_element", "--baseline", "monday")
        self.assertEqual(tuesday["new_findings"], 0)
        self.assertGreater(tuesday["open_findings"], 0)
        self.fuzz(1, "wednesday", "wrong_element", "--baseline", "tuesday")
        self.tensorsift(0, "mark", "wednesday", "all", "filed")
        self.fuzz(0, "thursday", "wrong_element", "--baseline", "wednesday")

    def test_a_campaign_cannot_be_its_own_baseline(self):
        self.fuzz(0, "night", "")
        (self.folder / "link").symlink_to("night")
        result = self.tensorsift(
            2, "fuzz", *FAKE, "--time", "1s", "--out", "night", "--baseline", "link"
        )
        self.assertIn("its own baseline", result.stderr)

    def test_a_rule_without_a_condition_is_an_error(self):
        issues = self.write(
            "all.json", {"format": 1, "issues": [{"id": "a", "title": "A", "when": [{}]}]}
        )
        result = self.tensorsift(2, "check", "--known-issues", issues, corpus("add_column"))
        self.assertIn("every graph", result.stderr)

    def test_a_likeness_without_an_experiment_does_not_clear_a_finding(self):
        self.fuzz(1, "night", "wrong_element")
        shutil.rmtree(self.folder / "night/variants", ignore_errors=True)
        for code, match, tested in ((0, "same", True), (0, "likely", True), (1, "likely", False)):
            for file in self.folder.glob("night/findings/*/finding.json"):
                tie = {"known_issue": "some", "known_as": "known issue some", "match": match}
                file.write_text(json.dumps(json.loads(file.read_text()) | tie | {"tested": tested}))
            self.tensorsift(code, "merge", f"{match}-{tested}", "night")


if __name__ == "__main__":
    unittest.main()
