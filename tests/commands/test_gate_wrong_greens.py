"""Each way in which a gate could be green although something is worse, or was not checked."""

import shutil
import unittest

from gates import OWN, FakeGateTest
from harness import FAKE, corpus, lines

OLD = ["--baseline", "old.json"]
SAVE = ["--save", "old.json"]


class WrongGreenTest(FakeGateTest):
    def names(self, result, key):
        return [entry["case"].split("/")[-1] for entry in lines(result)[0][key]]

    def test_an_engine_that_the_baseline_did_not_offer(self):
        self.gate(1, "nan", *self.case(), *SAVE)
        more = {"plans": "eng0,eng1_k1=1,eng2,eng3", "faulty": "eng1_k1=1,eng3"}
        (result,) = lines(self.gate(1, "nan", *self.case(), *OLD, "--json", **more))
        self.assertEqual([entry["plans"] for entry in result["new"]], [["eng3"]])
        self.assertEqual([entry["plans"] for entry in result["known"]], [["eng1_k1=1"]])

    def test_a_wrong_plan_that_becomes_the_default(self):
        self.gate(1, "nan", *self.case(), *SAVE)
        result = self.gate(1, "nan", *self.case(), *OLD, plans="eng1_k1=1,eng0,eng2")
        self.assertIn("was wrong already, and is now the default", result.stdout)

    def test_a_wrong_plan_that_the_model_now_uses(self):
        self.gate(1, "nan", *self.case(), *SAVE)
        result = self.gate(1, "nan", *self.case(used=["eng1_k1=1"]), *OLD)
        self.assertIn("is now used by the program", result.stdout)
        old = ["--baseline", self.pretend_cudnn("8.9.0")]
        # One capture does not show a change of plan, whichever release it was taken on.
        for used in (["eng1_k1=1"], ["eng0", "eng1_k1=1"]):
            for version in ("8.9.0", "9.0.0"):
                self.gate(0, "nan", *self.case(used=used, used_on=version), *old)

    def test_wrong_values_that_come_and_go(self):
        self.gate(0, "", *self.case(), *SAVE)
        right = ["--baseline", self.pretend_cudnn("8.9.0", fault="")]
        for fault, words in (("wrong_in_two_workers_of_three", "2 of 3"), ("wrong_once", "1 of 3")):
            for baseline in (OLD, right, []):
                with self.subTest(fault=fault, baseline=baseline):
                    (self.folder / "state").unlink(missing_ok=True)
                    result = self.gate(1, fault, *self.case(), *baseline)
                    self.assertIn(f"it failed in {words} runs", result.stdout)

    def test_a_plan_that_no_longer_compiles(self):
        self.gate(0, "", *self.case(), *SAVE)
        result = self.gate(1, "does_not_compile", *self.case(), *OLD)
        self.assertIn("compile_error; plan eng1_k1=1 passed on the baseline", result.stdout)

    def test_a_campaign_reports_a_plan_that_does_not_compile(self):
        flags = ["--from-scratch", "--focus", "matmul", "--cases", 60, "--jobs", 1]
        result = self.tensorsift(1, "fuzz", *FAKE, *flags, env={"FAKE_FAULT": "does_not_compile"})
        self.assertIn("Runtime compilation fails for matmul (f32) on eng1", result.stdout)

    def test_a_waiver_for_one_of_two_engines(self):
        case = self.case(like="conv_padded_output")

        def waiver(engine):
            signature = "wrong kernel: several engines, conv, output has gaps"
            seen = {"cudnn": "9.0.0", "verdicts": ["mismatch"], "signature": signature}
            issue = {
                "id": engine,
                "title": "NaN",
                "when": [{"families": ["conv"]}],
                "engines": [engine],
                "seen": [seen],
            }
            return ["--known-issues", self.write(engine, {"format": 1, "issues": [issue]})]

        both = {"faulty": "eng1_k1=1,eng2"}
        self.assertIn("with eng2", self.gate(1, "nan", *case, *waiver("eng1"), **both).stdout)
        self.gate(0, "nan", *case, *waiver("eng1"), *waiver("eng2"), **both)

    def test_a_red_run_that_saves_over_its_baseline(self):
        self.gate(0, "", *self.case(), *SAVE)
        (self.folder / "link").symlink_to(self.folder)
        for name in ("old.json", "./old.json", "link/old.json"):
            result = self.gate(1, "nan", *self.case(), *OLD, "--save", name)
        self.assertIn("old.json.rejected", result.stderr)
        self.gate(0, "nan", *self.case(), "--baseline", "old.json.rejected")
        self.gate(2, "", *self.case(), *OLD, *SAVE, "--shard", "0/1")
        self.gate(0, "", *self.case(), *OLD, *SAVE, version="9.1.0")
        self.assertIn('"9.1.0"', (self.folder / "old.json").read_text())

    def test_shards_against_different_baselines(self):
        self.gate(0, "", "--only", *OWN, *SAVE)
        self.gate(1, "nan", "--only", *OWN, "--save", "bad.json")
        shutil.copy(self.folder / "old.json", self.folder / "copy.json")
        self.shard(0, "", 0, "--only", *OWN, *OLD)
        library = self.pretend_cudnn("8.9.0")
        for number, other in enumerate(([], ["--baseline", "bad.json"], ["--baseline", library])):
            self.shard(0, "", 1, "--only", *OWN, *other)
            result = self.tensorsift(3, "merge", f"out{number}", "0", "1")
            self.assertIn("different baselines", result.stderr)
        self.shard(0, "", 1, "--only", *OWN, "--baseline", "copy.json")
        self.tensorsift(0, "merge", "out", "0", "1")

    def test_a_folder_without_a_shard_is_named_and_replaces_none(self):
        self.write("logs/0.out", "text")
        self.shard(0, "", 0, "--only", *OWN)
        self.tensorsift(3, "merge", "half", "0", "logs")
        self.shard(0, "", 1, "--only", *OWN)
        result = self.tensorsift(0, "merge", "whole", "0", "1", "logs")
        self.assertIn("logs has no shard", result.stderr)

    def test_own_cases_that_were_not_checked(self):
        # The fake has no kernel for the first, and the second has no conclusive bound.
        long_sum = {"dim": [1, 1, 2**15], "stride": [2**15, 2**15, 1], "type": "bf16"}
        one = {"dim": [1, 1, 1], "stride": [1, 1, 1], "type": "f32", "output": True}
        vague = {
            "format": 1,
            "tensors": [{"name": "x", **long_sum}, {"name": "y", **one}],
            "ops": [{"op": "reduction", "mode": "add", "in": ["x"], "out": ["y"]}],
            "data": {"pattern": "random"},
        }
        for case in (corpus("chain_50"), self.write("vague.json", vague)):
            with self.subTest(case.name):
                result = self.gate(3, "", "--only", *OWN, case, "--json")
                self.assertEqual(self.names(result, "not_run"), [case.name])
                self.assertEqual(self.junit().get("errors"), "1")
                self.shard(0, "", 0, "--only", *OWN, case)
                self.shard(3, "", 1, "--only", *OWN, case)
                merged = self.tensorsift(3, "merge", case.stem, "0", "1", "--json")
                self.assertEqual(self.names(merged, "not_run"), [case.name])
                # A regression is an answer, whatever else is left open.
                self.gate(1, "nan", "--only", *OWN, case)

    def test_a_used_plan_whose_workspace_does_not_fit(self):
        small = {"workspace": 3 * 10**9, "memory": 2**31}
        result = self.gate(3, "", *self.case(used=["eng1_k1=1"]), **small)
        self.assertIn("plan eng1_k1=1 was not executed", result.stdout)
        self.gate(0, "", *self.case(), **small)

    def test_much_less_than_the_baseline_checked(self):
        self.gate(0, "", "--only", *OWN, *SAVE)
        fewer_plans = self.gate(3, "", "--only", *OWN, *OLD, "--json", plans="eng0")
        self.assertIn("3 of its 9 plans", fewer_plans.stderr)
        self.assertEqual(len(self.names(fewer_plans, "not_run")), 3)
        fewer_cases = self.gate(3, "", "--only", OWN[0], *OLD, "--json")
        self.assertEqual(self.names(fewer_cases, "not_run"), [case.name for case in OWN[1:]])

    def test_a_baseline_from_another_gpu(self):
        self.gate(0, "", *self.case(), *SAVE, gpu="one")
        self.assertIn(
            "on one and not on two", self.gate(3, "", *self.case(), *OLD, gpu="two").stderr
        )

    def test_a_full_library_against_one_that_is_jit_only(self):
        for old, new in (("full", "jit"), ("jit", "full")):
            self.gate(0, "", *self.case(), *SAVE, config=old)
            library = ["--baseline", self.pretend_cudnn("8.9.0", config=old)]
            for baseline in (OLD, library):
                self.assertIn(
                    "JIT-only", self.gate(3, "", *self.case(), *baseline, config=new).stderr
                )


if __name__ == "__main__":
    unittest.main()
