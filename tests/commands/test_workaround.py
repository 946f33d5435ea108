"""What a team does about a bug: `check` for its exposure, and `errata` to avoid the plan."""

import json
import unittest

from gates import FakeGateTest
from harness import CORPUS, FAKE, NO_GPU, corpus, lines


class WorkaroundTest(FakeGateTest):
    def issue(self, *engines):
        when = [{"has": ["pointwise", "conv", "matmul", "attention"]}]
        issue = {"id": "mine", "title": "Wrong", "when": when, "engines": engines}
        return ["--known-issues", self.write("issues.json", {"format": 1, "issues": [issue]})]

    def test_check_flags_only_what_a_program_may_meet(self):
        def exposure(engines, *flags, **keys):
            case = self.case(**keys)[1]
            result = self.tensorsift(
                None, "check", "--json", *FAKE, *self.issue(*engines), case, *flags
            )
            (line,) = lines(result)
            self.assertEqual(line["known_issues"], ["mine"] * result.returncode)
            return line["issues"][-1]["exposure"], line["verdict"]

        self.assertEqual(exposure(["eng0"]), ("default", "known_issue"))
        self.assertEqual(exposure([]), ("default", "known_issue"))
        self.assertEqual(exposure(["eng2"], used=["eng2"]), ("used", "known_issue"))
        self.assertEqual(exposure(["eng2"]), ("offered", "valid"))
        self.assertEqual(exposure(["eng9"]), ("not_offered", "valid"))
        other = ["--cudnn-version", "9.30"]
        self.assertEqual(exposure(["eng2"], *other), ("unknown", "known_issue"))
        self.assertEqual(exposure(["eng2"], "--gpu", "B200"), ("unknown", "known_issue"))
        logged = {"used": ["eng0"], "used_on": "9.30.0"}
        self.assertEqual(exposure(["eng2"], *other, **logged), ("offered", "valid"))

    def test_check_gives_the_same_answers_on_one_job_and_on_several(self):
        def check(jobs):
            return self.tensorsift(1, "check", "--json", CORPUS, "--jobs", jobs, env=NO_GPU)

        alone, shared = check(1), check(3)
        self.assertGreater(len(lines(alone)), 200)
        self.assertEqual((shared.stdout, shared.stderr), (alone.stdout, alone.stderr))

    def test_check_flags_what_fails_on_a_default_that_only_a_gpu_offers(self):
        def check(code, case):
            (line,) = lines(self.tensorsift(code, "check", "--json", case, env=NO_GPU))
            return {issue["id"]: issue["exposure"] for issue in line["issues"]}

        for name in ("matmul_relu_clip", "matmul_f32_to_f16"):
            self.assertIn("unknown", check(1, corpus(name)).values())
        logged = self.case(like="matmul_relu_clip", used=["eng7"])[1]
        self.assertEqual(check(0, logged), {"matmul-relu-clip": "not_offered"})

    def test_an_issue_that_depends_on_the_data_flags_a_case_that_has_such_data(self):
        for pattern, code in (("low_logits", 1), ("integers", 0)):
            case = self.case(like="sdpa_backward_low_logits", data={"pattern": pattern})[1]
            (line,) = lines(
                self.tensorsift(code, "check", "--json", "--cudnn-version", "9.19", case)
            )
            self.assertEqual(line["known_issues"], ["attention-backward-low-scores"] * code)
            self.assertEqual(len(line["warnings"]), 1)

    def errata(self, code, *arguments, **env):
        flags = ["--out", "errata.json", "--json", *FAKE]
        result = self.tensorsift(code, "errata", *arguments, *flags, env=env)
        rules = json.loads((self.folder / "errata.json").read_text())["rules"]
        return lines(result)[0], [rule for rule in rules if "pytorch" not in rule["rule_id"]]

    def test_a_rule_names_the_plan_and_the_shapes(self):
        plan = "eng1_k2=1_k13=0"
        fake = {"plans": f"eng0,{plan},eng1_k2=10_k13=0", "faulty": plan}
        case = corpus("conv_packed")
        self.gate(1, "nan", "--only", case, "--plans", "all", "--save", "saved.json", **fake)
        env = {f"FAKE_{key.upper()}": value for key, value in fake.items()}
        for source in ("saved.json", case):
            report, (rule,) = self.errata(0, source, FAKE_FAULT="nan", **env)
            self.assertEqual(report["warnings"], [])
            self.assertIn("ignores its shapes", report["limits"][0])
            expected = {"operation": "ConvFwd", "engine": 1, "knob": ["_k2=1_", "_k13=0"]}
            expected |= {"input_shape": [2, 8, 6, 9], "filter_shape": [8, 8, 2, 2]}
            self.assertEqual({key: rule[key] for key in expected}, expected)

    def test_a_known_issue_blocks_its_engine_only_where_a_program_meets_it(self):
        case = corpus("conv_packed")
        self.assertEqual(self.errata(0, case, *self.issue("eng2"))[1], [])
        report, (rule,) = self.errata(0, case, *self.issue("eng0"))
        self.assertEqual((rule["engine"], "knob" in rule), (0, False))
        self.assertIn("loses its default plan", report["warnings"][0])

    def test_without_a_gpu_it_does_not_say_that_no_rule_is_needed(self):
        command = ["errata", corpus("add_column"), "--out", "errata.json"]
        self.assertIn("No plan can or need", self.tensorsift(0, *command, *FAKE).stdout)
        self.assertIn("No kernel ran", self.tensorsift(0, *command, env=NO_GPU).stdout)

    def test_it_says_what_it_cannot_express_and_when_no_plan_is_left(self):
        cases = corpus("add_column"), corpus("conv_packed")
        report, rules = self.errata(1, *cases, FAKE_FAULT="nan", FAKE_PLANS="eng1_k1=1")
        self.assertIn('deselect_engines({"eng1_k1=1"})', report["not_expressed"][0]["reason"])
        self.assertIn("no plan that was seen to pass", report["warnings"][0])
        self.assertEqual(len(rules), 1)
        self.tensorsift(2, "errata", self.write("bad.json", "{"), "--out", "other.json")
        self.assertFalse((self.folder / "other.json").exists())


if __name__ == "__main__":
    unittest.main()
