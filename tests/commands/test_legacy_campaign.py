"""The focus `legacy` against the fake worker: a campaign, its rule, and the other commands."""

import json
import unittest

import legacy_cases
from harness import FAKE, NO_GPU, CommandTest, corpus, lines

FUZZ = ["fuzz", *FAKE, "--jobs", 1, "--seed", 1, "--from-scratch", "--json"]
ENGINES = {
    "FAKE_PLANS": "cudnnRNN.standard,cudnnRNN.persist-static_fma",
    "FAKE_FAULTY": "cudnnRNN.persist-static_fma",
}
FAULT = ENGINES | {"FAKE_FAULT": "wrong_in_both_directions"}
CAUSE = "wrong kernel: cudnnRNN.persist-static, rnn, both directions, legacy call"


class LegacyCampaignTest(CommandTest):
    def test_few_generated_cases_are_inconclusive_and_none_fails(self):
        self.tensorsift(
            0, "generate", "--focus", "legacy", "--count", 400, "--seed", 1, "--out", "c"
        )
        result = self.tensorsift(None, "replay", *FAKE, "--plans", "first", "--json", "c")
        verdicts = [line["verdict"] for line in lines(result)]
        self.assertLessEqual(set(verdicts), {"pass", "refused", "inconclusive"})
        self.assertGreater(verdicts.count("pass"), 340)
        self.assertLess(verdicts.count("inconclusive"), 0.05 * verdicts.count("pass"))

    def test_a_fault_is_reduced_to_one_cause_whose_rule_is_for_legacy_calls(self):
        self.tensorsift(1, *FUZZ, "--focus", "legacy", "--cases", 400, env=FAULT)
        (folder,) = (self.folder / "campaign/findings").iterdir()
        finding = json.loads((folder / "finding.json").read_text())
        self.assertEqual((finding["signature"], finding["stage"]), (CAUSE, "done"))
        report = (folder / "report.md").read_text()
        self.assertIn("Wrong values from cudnnRNNForward (f32)", report)
        self.assertNotIn("deselect_engines", report)

        self.tensorsift(0, "mark", "campaign", folder.name, "filed", "--rule", "ours.json")
        (issue,) = json.loads((self.folder / "ours.json").read_text())["issues"]
        self.assertEqual((issue["api"], issue["engines"]), ("legacy", ["cudnnRNN.persist-static"]))
        rules = ["--known-issues", "ours.json", "--json"]
        for name, fits in (("case.json", True), ("neighbour.json", False)):
            (checked,) = lines(self.tensorsift(None, "check", *rules, folder / name, env=NO_GPU))
            self.assertEqual([hit["id"] for hit in checked["issues"]], [issue["id"]] * fits)
        lstm = self.write("lstm.json", legacy_cases.rnn())
        (same,) = lines(self.tensorsift(1, "replay", *FAKE, *rules, lstm, env=FAULT))
        self.assertEqual(same["known_issue"], issue["id"])

    def test_a_campaign_runs_around_cases_of_a_real_size(self):
        (self.folder / "model").mkdir()
        for name, case in legacy_cases.all_cases(large=True).items():
            self.write(f"model/{name}.json", case)
        result = self.tensorsift(0, *FUZZ, "--around", "model", "--cases", 30)
        self.assertNotIn("model/", result.stderr)
        self.assertGreater(lines(result)[0]["plan_runs"], 30)

    def test_support_says_that_it_does_not_cover_a_legacy_op(self):
        self.assertIn("legacy calls have 'rnn'", self.tensorsift(2, "support", "rnn").stderr)

    def test_check_fails_a_ctc_loss_whose_listed_scores_are_extreme(self):
        for code, name in [(1, "ctc_unlikely"), (0, "ctc_likely")]:
            self.tensorsift(code, "check", corpus(name), env=NO_GPU)


if __name__ == "__main__":
    unittest.main()
