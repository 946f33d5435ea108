"""The commands against the real cuDNN, with any GPU hidden."""

import hashlib
import json
import re
import shutil
import sys
import unittest

from harness import BUILD, CORPUS, NO_GPU, OLD_FRONTEND, ROOT, CommandTest, corpus, lines


class HostTest(CommandTest):
    def test_replay_plans_and_never_says_pass(self):
        result = self.tensorsift(1, "replay", "--json", CORPUS, env=NO_GPU)
        cases = {line["case"]: line for line in lines(result)}
        expected = {"concatenate_axis_4": "crash", "chain_60": "planned", "add_column": "planned"}
        expected |= {"transpose": "unsupported", "transpose_overlapping": "refused"}
        for name, verdict in expected.items():
            self.assertEqual(cases[str(corpus(name))]["verdict"], verdict, name)
        self.assertIn("NOT_SUPPORTED_LAYOUT", cases[str(corpus("transpose"))]["reason"])
        self.assertNotIn("pass", [line["verdict"] for line in cases.values()])
        self.assertIn("no kernel is executed", result.stderr)

    def test_a_refusal_says_that_the_graph_was_read_back(self):
        pool = json.loads(corpus("pool_2x2").read_text())
        read_back = self.write("read_back.json", {**pool, "use": {"transfer": "graph"}})
        result = self.tensorsift(
            0, "replay", "--json", "--host-only", corpus("pool_2x2"), read_back
        )
        cases = {line["case"]: line for line in lines(result)}
        self.assertEqual(cases[str(corpus("pool_2x2"))]["verdict"], "planned")
        self.assertIn("after deserialize", cases[str(read_back)]["reason"])

    def test_the_guard_refuses_the_chain_and_plans_the_transpose(self):
        cases = [corpus("chain_60"), corpus("transpose")]
        chain, transpose = lines(
            self.tensorsift(
                0, "replay", "--guarded", "--json", "--host-only", *OLD_FRONTEND, *cases
            )
        )
        self.assertIn("known issue over-50-ops", chain["reason"])
        self.assertEqual(transpose["plans"][0]["name"], "transform")

    def test_check(self):
        expected = {"add_column": "valid", "add_bias": "known_issue"}
        for name in ("transpose_overlapping", "mma_shape_empty", "mma_shape_two", "mma_shape_four"):
            expected[name] = "invalid"
        for name, verdict in expected.items():
            result = self.tensorsift(int(verdict != "valid"), "check", "--json", corpus(name))
            self.assertEqual(lines(result)[0]["verdict"], verdict)
        self.tensorsift(0, "check", corpus("sdpa_f32"))
        self.tensorsift(1, "check", "--cudnn-version", "9.13", corpus("sdpa_f32"))

    def test_a_bad_file_is_named_and_the_others_still_run(self):
        self.write("cases/a.json", '{"format": 1,\n "tensors": [}')
        shutil.copy(corpus("chain_60"), self.folder / "cases/b.json")
        for command in ("replay", "check"):
            result = self.tensorsift(2, command, "--json", "cases", env=NO_GPU)
            self.assertRegex(result.stderr, r"cases/a\.json: .*line 2.*unexpected")
            self.assertEqual([line["case"] for line in lines(result)], ["cases/b.json"])

    def test_bad_usage_and_what_the_machine_cannot_do(self):
        (self.folder / "empty").mkdir()
        for code, arguments, words in (
            (2, ["fuzz", "--time", "soon"], "not a duration"),
            (2, ["fuzz", "--focus", "conv,typo"], "'typo' is not one of"),
            (2, ["frobnicate"], "no command"),
            (2, ["replay", "empty"], "holds no cases"),
            (2, ["replay", "missing.json"], "missing.json"),
            (2, ["report", "empty"], "not a campaign"),
            (2, ["check", "--known-issues", corpus("chain_50"), corpus("chain_50")], "chain_50"),
            (3, ["fuzz", "--require-gpu"], "no GPU"),
            (3, ["replay", "--cudnn", "empty", corpus("add_column")], "no libcudnn.so.9"),
            (3, ["replay", "--plans", "eng999", corpus("add_column")], "eng999"),
            (3, ["reduce", corpus("add_bias")], "no GPU"),
            (3, ["gate"], "--host-only"),
        ):
            with self.subTest(arguments):
                result = self.tensorsift(code, *arguments, env=NO_GPU)
                self.assertIn(words, result.stdout + result.stderr)

    def test_doctor_proves_what_it_can_and_skips_the_rest(self):
        tests = lines(self.tensorsift(0, "doctor", "--json", env=NO_GPU))[0]["self_tests"]
        tests = [test for test in tests if "MLIR" not in test["detector"]]
        self.assertEqual(
            [test["detail"] for test in tests[:4]], ["planned", "planned", "crash", "hang"]
        )
        self.assertEqual({test["result"] for test in tests[4:]}, {"skipped"})

    def test_support_tells_what_gets_a_plan_from_what_does_not(self):
        result = self.tensorsift(0, "support", "--json", "sdpa", "transpose", env=NO_GPU)
        rows = {(row["op"], row["type"], row["layout"]): row for row in lines(result)}
        self.assertTrue(rows["sdpa", "bf16", "bshd"]["engines"])
        self.assertFalse(rows["sdpa", "f64", "bshd"]["planned"])
        self.assertTrue(rows["sdpa", "f64", "bshd"]["reason"])
        self.assertIn("no op 'sdap'", self.tensorsift(2, "support", "sdap").stderr)

    def test_the_page_of_bugs_is_current_and_the_readme_counts_its_first_group(self):
        self.run_program(0, sys.executable, ROOT / "scripts/bugs.py", "--check", env=NO_GPU)
        page = (ROOT / "docs/bugs.md").read_text()
        for issue in json.loads(corpus("known_issues").read_text())["issues"]:
            self.assertEqual(page.count(f"| {issue['title']} "), 1, issue["id"])
        roots, live = re.search(r"(\d+) distinct roots, of which (\d+)", page).groups()
        self.assertRegex((ROOT / "README.md").read_text(), rf"\[{roots} bugs .*\b{live} ")

    def test_generate_follows_its_seed(self):
        def digest(seed):
            self.tensorsift(0, "generate", "--count", 18, "--seed", seed, "--out", f"seed{seed}")
            texts = [p.read_text() for p in sorted((self.folder / f"seed{seed}").iterdir())]
            self.assertEqual(len(set(texts)), 18)
            return hashlib.sha256("".join(texts).encode()).hexdigest()[:16]

        # After a deliberate change to a generator or to the case format, update this digest
        # together with those in tests/unit/generate_test.cc.
        self.assertEqual(digest(4), "813dd43c77fb94d4")
        self.assertNotEqual(digest(5), "813dd43c77fb94d4")

    def test_a_campaign_finds_the_long_chain(self):
        arguments = ["--from-scratch", "--focus", "chain", "--time", "20s", "--jobs", 2, "--json"]
        result = self.tensorsift(1, "fuzz", "--seed", 1, *arguments, *OLD_FRONTEND, env=NO_GPU)
        self.assertIn("no kernel was executed", result.stderr)
        self.assertEqual(lines(result)[0]["plan_runs"], 0)
        crash = self.folder / "campaign/findings/fb6678a46c"
        self.assertEqual(json.loads((crash / "finding.json").read_text())["verdict"], "crash")
        replayed = self.tensorsift(1, "replay", crash, *OLD_FRONTEND, env=NO_GPU)
        self.assertIn("crash", replayed.stdout)
        self.tensorsift(0, "replay", crash, "--host-only")

    def test_reduce_finds_the_limit_of_the_chain(self):
        flags = ["--evidence", "out", *OLD_FRONTEND]
        result = self.tensorsift(0, "reduce", corpus("chain_60"), *flags, env=NO_GPU)
        self.assertEqual(len(json.loads(result.stdout)["ops"]), 51)
        self.assertIn("Fails only when the graph has over 50 ops", result.stderr)
        self.assertEqual(
            len(json.loads((self.folder / "out/neighbour.json").read_text())["ops"]), 50
        )
        for log in ("frontend.log", "backend.log"):
            self.assertIn("cudnn", (self.folder / "out" / log).read_text().lower())

    def test_the_gate_refuses_a_baseline_that_is_the_candidate(self):
        library = lines(self.tensorsift(0, "doctor", "--json", env=NO_GPU))[0]["environment"]
        (self.folder / "link").symlink_to(library["cudnn_path"])
        result = self.tensorsift(3, "gate", "--host-only", "--baseline", "link")
        self.assertIn("the same library", result.stderr)

    def test_a_host_only_gate_says_that_it_executed_nothing(self):
        self.tensorsift(None, "gate", "--host-only", "--suite", 18, "--save", "base.json")
        result = self.tensorsift(0, "gate", "--host-only", "--baseline", "base.json")
        self.assertIn("No kernel was executed", result.stdout)

    def test_the_targets_work_alone(self):
        for target in ("fuzz_case", "fuzz_frontend", "fuzz_differential"):
            with self.subTest(target):
                program = BUILD / "bin" / target
                flags = ["-runs=40", "-seed=1", "--focus=conv", "--guarded"]
                self.assertIn(
                    "Done 40 runs", self.run_program(0, program, *flags, env=NO_GPU).stderr
                )
                result = self.run_program(None, program, corpus("concatenate_axis_4"), env=NO_GPU)
                self.assertEqual(result.returncode == 0, target == "fuzz_case")

    def test_the_frontend_gets_no_uninitialized_attribute(self):
        case = json.loads(corpus("dequantize_packed").read_text())
        path = self.write("case.json", case | {"use": {"transfer": "graph"}})
        self.run_program(0, BUILD / "bin/fuzz_frontend", path, env=NO_GPU)


if __name__ == "__main__":
    unittest.main()
