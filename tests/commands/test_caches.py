"""What a gate reuses of an earlier one, and where workers keep their kernels."""

import unittest

from harness import FAKE, PROGRAM, ROOT, CommandTest, corpus, lines

CASES = [corpus(name) for name in ("conv_f32_nchw", "conv_dilated", "add_column")]


class ReuseTest(CommandTest):
    def gate(self, code, baseline, candidate, *flags, cases=CASES, env=None):
        libraries = ["--baseline", baseline, "--cudnn", candidate]
        options = ["--json", "--reduce", 0, "--only", *cases, *flags]
        return self.tensorsift(code, "gate", *FAKE, *libraries, *options, env=env)

    def reused(self, *arguments, **options):
        return lines(self.gate(*arguments, **options))[0]["reused_results"]

    def test_a_second_gate_reuses_the_baseline_and_finds_the_same(self):
        old, new = self.pretend_cudnn("9.1.0"), self.pretend_cudnn("9.2.0", fault="nan")
        first, second = self.gate(1, old, new), self.gate(1, old, new)
        self.assertEqual([lines(run)[0]["reused_results"] for run in (first, second)], [0, 3])
        self.assertEqual(lines(first)[0]["new"], lines(second)[0]["new"])
        self.assertNotIn("reused", first.stderr)
        self.assertIn("reused from an earlier gate: 3", second.stderr)
        self.assertEqual(self.reused(1, old, new, "--rerun-baseline"), 0)

    def test_a_candidate_serves_as_the_next_baseline_with_its_failures(self):
        old = self.pretend_cudnn("9.1.0")
        wrong, as_wrong = (self.pretend_cudnn(name, fault="nan") for name in ("9.2.0", "9.3.0"))
        self.gate(1, old, wrong)
        self.assertEqual(self.reused(0, wrong, as_wrong), 3)

    def test_nothing_is_reused_for_other_files_cases_or_plans(self):
        old = self.pretend_cudnn("9.1.0", fault="nan")
        new = self.pretend_cudnn("9.2.0", fault="nan")
        self.gate(0, old, new, cases=CASES[:1])
        self.assertEqual(self.reused(0, old, new), 1)
        self.assertEqual(self.reused(0, old, new, "--plans", "first"), 0)
        # A rebuilt library has the same version, and no longer excuses the candidate.
        self.assertEqual(self.reused(1, self.pretend_cudnn("9.1.0"), new), 0)

    def test_a_gate_that_only_plans_reuses_nothing_of_one_that_compiled(self):
        old, new = self.pretend_cudnn("9.1.0"), self.pretend_cudnn("9.2.0")
        compiling = {"TENSORSIFT_NO_COMPILE": ""}
        self.gate(0, old, new, env=compiling)
        self.assertEqual(self.reused(0, old, new, env=compiling), 3)
        self.assertEqual(self.reused(0, old, new, "--no-compile", env=compiling), 0)

    def test_a_damaged_or_unusable_cache_only_costs_time(self):
        old, new = self.pretend_cudnn("9.1.0"), self.pretend_cudnn("9.2.0", fault="nan")
        self.gate(1, old, new)
        for file in self.cache.glob("tensorsift/results/*/*.json"):
            file.write_text(file.read_text()[:100])
        self.assertEqual(self.reused(1, old, new), 0)
        self.cache = self.write("a file", "")
        self.assertEqual(self.reused(1, old, new), 0)


class KernelCacheTest(CommandTest):
    def cache_of_worker(self, **env):
        script = f'#!/bin/sh\necho "$CUDA_CACHE_PATH" > seen\nexec {FAKE[1]}\n'
        self.write("worker", script).chmod(0o755)
        self.tensorsift(0, "replay", "--worker", self.folder / "worker", CASES[0], env=env)
        return (self.folder / "seen").read_text().strip()

    def test_kernels_go_to_our_own_cache_unless_the_user_names_one(self):
        ours = self.cache_of_worker(CUDA_CACHE_PATH="")
        self.assertEqual(ours, str(self.cache / "tensorsift/kernels"))
        self.assertEqual(self.cache_of_worker(CUDA_CACHE_PATH="/mine"), "/mine")


class BenchmarkTest(CommandTest):
    def test_each_row_is_timed_on_both_builds(self):
        script = ROOT / "scripts/benchmark_commands.py"
        flags = ["--program", PROGRAM, "--beside", PROGRAM, "--rows", "^(replay|format) small"]
        rows = self.run_program(0, script, *flags, "--seed", 1).stdout.splitlines()[1:]
        self.assertEqual([row.split()[2] for row in rows], ["this", "beside"] * 2)
        self.assertIn("times its floor", rows[0])


if __name__ == "__main__":
    unittest.main()
