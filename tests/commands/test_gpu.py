"""What only a GPU can show. It runs on whichever cuDNN is loaded."""

import json
import os
import pathlib
import unittest

from agreement import disagreements
from harness import BUILD, CORPUS, OLD_FRONTEND, ROOT, CommandTest, corpus, lines
from legacy_cases import all_cases

SMALL_LIBRARY = "lib/tensorsift/no-driver/libcuda.so.1"


class GpuTest(CommandTest):
    def setUp(self):
        super().setUp()
        probe = self.tensorsift(None, "replay", "--json", corpus("transpose"))
        self.environment = lines(probe)[0]["environment"]
        if not self.environment["gpu"]:
            self.skipTest("there is no GPU")

    def test_every_detector_works(self):
        tests = lines(self.tensorsift(0, "doctor", "--json"))[0]["self_tests"]
        guards = [test["detail"] for test in tests if test["detector"].startswith("guard page")]
        self.assertEqual(guards, ["device_fault"] * 3)
        large = [test["result"] for test in tests if test["detector"].startswith("on the GPU")]
        self.assertEqual(large, ["ok"] * 7)

    def test_correct_plans_pass_beside_other_work(self):
        cases = [
            self.write(
                f"{name}_{mode}.json",
                json.loads(corpus(name).read_text()) | {"use": {"launch": mode}},
            )
            for name in ("matmul_f16", "add_column")
            for mode in ("streams", "threads", "late_inputs", "busy_sms")
        ]
        replayed = lines(self.tensorsift(0, "replay", "--json", "--plans", "first", *cases))
        self.assertEqual([line["verdict"] for line in replayed], ["pass"] * 8)

    def test_known_issues_check_and_the_guard_agree_with_replay_on_every_corpus_case(self):
        def by_name(command, *flags):
            result = self.tensorsift(None, command, "--json", CORPUS, *flags)
            return {pathlib.Path(line["case"]).name: line for line in lines(result)}

        replayed, guarded = by_name("replay"), by_name("replay", "--guarded")
        self.assertEqual(disagreements(replayed, by_name("check"), guarded), [])

    def test_the_older_frontend_works_with_both_cuda_runtimes_in_reach(self):
        # The frontend counts the runtimes that it can load, so any library serves as the second.
        other = 13 if self.environment["cuda"].startswith("12") else 12
        (self.folder / "both").mkdir()
        (self.folder / f"both/libcudart.so.{other}").symlink_to(BUILD / SMALL_LIBRARY)
        folders = f"{os.environ.get('LD_LIBRARY_PATH', '')}:{self.folder / 'both'}"
        flags = [*OLD_FRONTEND, "--json", corpus("sdpa_negative_scale")]
        result = self.tensorsift(1, "replay", *flags, env={"LD_LIBRARY_PATH": folders})
        self.assertEqual(lines(result)[0]["known_issue"], "attention-scale")

    def test_variants_of_known_bugs_are_tied_to_their_issues(self):
        if self.environment["cudnn"] != "9.19.0":
            self.skipTest("these variants were found and labelled on cuDNN 9.19.0")
        folder = ROOT / "tests/data/duplicates"
        rows = [row.split("\t") for row in (folder / "labels.tsv").read_text().splitlines()[2:]]
        issues = json.loads(corpus("known_issues").read_text())["issues"]
        roots = {issue["id"]: issue.get("same_root_as", issue["id"]) for issue in issues}
        cases = [folder / f"{row[0]}.json" for row in rows]
        replayed = lines(self.tensorsift(1, "replay", "--json", "--jobs", 8, *cases))
        missed = []
        for (name, _, label), line in zip(rows, replayed, strict=True):
            wanted = {
                roots[issue["id"]]
                for issue in issues
                if issue.get("failing_case", "").removesuffix(".json") in label.split()
            }
            missed += [name] * (roots.get(line["known_issue"]) not in wanted)
        self.assertLessEqual(len(missed), len(rows) // 10, missed)

    def test_the_bundled_kernels_are_right_but_for_unsigned_operands(self):
        kernels = BUILD / "share/tensorsift/kernels"
        if not kernels.exists():
            kernels = self.folder / "kernels"
            self.tensorsift(0, "compile", "--out", kernels)
        for line in lines(self.tensorsift(1, "replay", "--json", "--kernels", kernels, kernels)):
            wrong = "u8" in line["case"] and "extremes" in line["case"]
            self.assertIn(
                line["verdict"], ["mismatch"] if wrong else ["pass", "inconclusive"], line["case"]
            )

    def test_the_graphs_of_a_training_step_pass_on_their_first_plan(self):
        self.tensorsift(0, "import", *(ROOT / "tests/data/logs").iterdir(), "--out", "mine")
        results = lines(self.tensorsift(0, "replay", "--json", "--plans", "first", "mine"))
        for line in results:
            op = json.loads((self.folder / line["case"]).read_text())["ops"][0]
            unknown_mask = "dropout" in op and "mask_dump" not in op
            self.assertEqual(line["verdict"], "inconclusive" if unknown_mask else "pass", line)

    def test_a_campaign_counts_the_kernels_that_it_launches(self):
        flags = ["--guarded", "--focus", "conv", "--jobs", 2, "--out", "night", "--json"]
        # On a crowded GPU, starting the workers may take all of a short run.
        for seconds in (5, 20, 80):
            summary = lines(self.tensorsift(None, "fuzz", *flags, "--time", f"{seconds}s"))[0]
            if summary["plan_runs"] > 1000:
                break
        self.assertGreater(summary["kernels"], 1)
        self.assertGreater(summary["plan_runs"], summary["kernels"])

    def test_an_error_that_a_launch_left_is_not_blamed_on_the_next_graph(self):
        cases = corpus("instancenorm_backward_captured"), corpus("add_same_shape")
        result = self.tensorsift(None, "replay", "--json", "--jobs", 1, *cases)
        self.assertEqual(lines(result)[1]["verdict"], "pass")

    def test_each_legacy_call_runs_and_is_right(self):
        if self.environment["cudnn_config"] == "jit":
            self.skipTest("a JIT-only cuDNN has no legacy calls")
        cases = [self.write(f"{name}.json", case) for name, case in all_cases().items()]
        for line in lines(self.tensorsift(None, "replay", "--json", *cases)):
            with self.subTest(line["case"]):
                self.assertTrue(line["verdict"] == "pass" or line["known_issue"], line["reason"])

    def test_a_guarded_transpose_passes(self):
        result = self.tensorsift(0, "replay", "--guarded", "--json", corpus("transpose"))
        self.assertEqual(lines(result)[0]["verdict"], "pass")


if __name__ == "__main__":
    unittest.main()
