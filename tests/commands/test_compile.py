"""Kernels that are compiled without a GPU."""

import json
import unittest

from harness import COMPILING, NO_GPU, CommandTest, corpus, lines

BROKEN = corpus("sdpa_lengths_sink")


class CompileTest(CommandTest):
    def replay(self, code, *flags):
        result = self.tensorsift(code, "replay", "--host-only", "--json", *flags, env=COMPILING)
        return lines(result)[0]

    def test_a_kernel_that_does_not_compile_is_a_finding(self):
        result = self.replay(1, BROKEN)
        self.assertEqual((result["verdict"], result["match"]), ("compile_error", "same"))
        self.assertEqual(self.replay(0, BROKEN, "--no-compile")["verdict"], "planned")

    def test_a_kernel_that_compiles_is_still_not_executed_on_any_profile(self):
        for gpu in ("T4", "H200", "B300"):
            result = self.replay(0, corpus("add_bias"), "--plans", "first", "--gpu", gpu)
            self.assertEqual(result["verdict"], "planned")
            self.assertEqual(result["reason"], "not executed: there is no GPU; its kernel compiles")

    def test_a_campaign_compiles_the_graphs_that_it_mutates(self):
        around = ["--around", corpus("reduce_deterministic"), "--from-scratch", "--cases", 6]
        self.tensorsift(1, "fuzz", *around, "--jobs", 1, "--seed", 1, env=COMPILING)
        files = self.folder.glob("campaign/findings/*/finding.json")
        self.assertIn("compile_error", [json.loads(file.read_text())["verdict"] for file in files])

    def test_a_reduction_finds_the_trigger_of_a_compile_error(self):
        result = self.tensorsift(
            0, "reduce", corpus("reduce_deterministic"), "--json", env=COMPILING
        )
        self.assertEqual(lines(result)[0]["needs"], ["deterministic"])

    def test_a_baseline_that_compiled_nothing_makes_no_compile_error_new(self):
        gate = ["gate", "--host-only", "--only", BROKEN]
        self.tensorsift(0, *gate, "--save", "planned.json", env=NO_GPU)
        self.tensorsift(0, *gate, "--baseline", "planned.json", env=COMPILING)
        saved = json.loads((self.folder / "planned.json").read_text())
        saved["cases"][0]["all_compiled"] = True
        compiled = self.write("compiled.json", saved)
        self.tensorsift(1, *gate, "--baseline", compiled, "--reduce", 0, env=COMPILING)


if __name__ == "__main__":
    unittest.main()
