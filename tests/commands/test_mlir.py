"""The commands against the real MLIR, with any GPU hidden."""

import json
import pathlib
import re
import shutil
import unittest

from harness import BUILD, CORPUS, NO_GPU, CommandTest, corpus, lines, setting

VERDICTS = {
    "mma_m16n8k16": "planned",
    "mma_shape_empty": "crash",
    "mma_shape_two": "out_of_bounds",
    "mma_shape_four": "accepted_invalid",
    "mma_bf16": "execute_error",
    "mma_sparse_wrong_sums": "crash",
}
# Stands for a build that has the proposed spelling of mmaShape, and no other.
RESPELT = """#!/usr/bin/env python3
import os, re, sys
for name in filter(os.path.isfile, sys.argv[1:]):
    text = open(name).read()
    if "mmaShape = [" in text:
        sys.exit("error: mmaShape must be a dense array")
    open(name, "w").write(re.sub(r"mmaShape = array<i64:?(.*?)>", r"mmaShape = [\\1]", text))
os.execv(REAL, [REAL, *sys.argv[1:]])
"""


class MlirTest(CommandTest):
    def setUp(self):
        super().setUp()
        if not (BUILD / "bin/tensorsift_mlir_worker").exists():
            self.skipTest("there is no MLIR")
        self.tools = pathlib.Path(setting("TENSORSIFT_MLIR_DIR")) / "bin"

    def replay(self, code, *arguments):
        return lines(self.tensorsift(code, "replay", "--json", "--host-only", *arguments))

    def test_the_linked_mlir_and_its_mlir_opt_agree(self):
        cases = list(map(corpus, VERDICTS))
        linked = self.replay(1, *cases)
        self.assertEqual([line["verdict"] for line in linked], list(VERDICTS.values()))
        self.assertEqual([plan["name"] for plan in linked[0]["plans"]], ["llc", "binary"])
        child = self.replay(1, "--mlir-opt", self.tools / "mlir-opt", *cases)
        self.assertEqual(
            [line["signature"] for line in child], [line["signature"] for line in linked]
        )

    def test_each_known_issue_shows_on_its_case(self):
        version = self.replay(0, corpus("mma_m16n8k16"))[0]["environment"]["mlir"]
        issues = [
            issue
            for issue in json.loads(corpus("known_issues").read_text())["issues"]
            if any(s.get("mlir") == version and "gpu" not in s for s in issue.get("seen", []))
        ]
        self.assertGreater(len(issues), 5, f"few issues were seen on MLIR {version}")
        for issue in issues:
            with self.subTest(issue["id"]):
                failing, passing = self.replay(
                    1, CORPUS / issue["failing_case"], CORPUS / issue["passing_case"]
                )
                self.assertEqual(
                    (failing["known_issue"], passing["verdict"]), (issue["id"], "planned")
                )

    def test_the_short_shape_is_reported_whatever_ran_before(self):
        self.tensorsift(
            0, "generate", "--focus", "mma", "--count", 30, "--seed", 1, "--out", "cases"
        )
        cases = [
            case
            for other in sorted(self.folder.glob("cases/*"))
            for case in (other, corpus("mma_shape_two"))
        ]
        results = self.replay(1, "--jobs", 1, *cases)[1::2]
        self.assertEqual(
            {line["signature"] for line in results},
            {"wrong kernel: mlir, verifier, mma, short shape"},
        )

    def test_the_other_spelling_is_found_and_used(self):
        tool = self.write("mlir-opt", RESPELT.replace("REAL", repr(str(self.tools / "mlir-opt"))))
        tool.chmod(0o755)
        result = self.tensorsift(
            0, "replay", "--host-only", "--mlir-opt", tool, corpus("mma_m16n8k16")
        )
        self.assertIn("planned", result.stdout)
        self.assertIn("the route llc is off", result.stderr)
        result = self.tensorsift(
            0, "export", corpus("mma_shape_two"), "--as", "mlir", "--mlir-opt", tool
        )
        self.assertIn("array<i64: 16, 8>", result.stdout)

    def test_a_tool_that_is_no_mlir_opt_is_an_error(self):
        self.tensorsift(2, "replay", "--mlir-opt", "./missing", corpus("mma_m16n8k16"))
        result = self.tensorsift(
            3, "replay", "--mlir-opt", shutil.which("true"), corpus("mma_m16n8k16")
        )
        self.assertIn("names no LLVM version", result.stderr)

    def test_a_reproducer_runs_by_its_own_command(self):
        for name, words in (
            ("mma_m16n8k16", "mma.sync.aligned.m16n8k16"),
            ("mma_shape_empty", "Stack dump"),
            ("mma_bf16", "failed to deduce"),
        ):
            self.tensorsift(0, "export", corpus(name), "--as", "mlir", "--out", "repro.mlir")
            command = re.search("RUN: (.*)", (self.folder / "repro.mlir").read_text())[1]
            script = f"PATH={self.tools}:$PATH; {command.replace('%s', 'repro.mlir')}"
            result = self.run_program(
                None, "sh", "-c", script, env={"LLVM_DISABLE_SYMBOLIZATION": "1"}
            )
            self.assertIn(words, result.stdout + result.stderr)

    def test_stored_kernels_stand_in_for_mlir_and_never_for_its_verifier(self):
        self.assertIn("dense_bf16", self.tensorsift(0, "compile", "--out", "kernels").stdout)
        stored = self.replay(0, "--kernels", "kernels", "kernels", corpus("mma_m16n8k16"))
        self.assertGreater(len(stored), 100)
        self.assertEqual(
            {(line["verdict"], len(line["plans"])) for line in stored}, {("planned", 2)}
        )
        case = json.loads(corpus("mma_shape_four").read_text())
        self.assertIn(
            "no MLIR here",
            self.replay(0, "--kernels", "kernels", self.write("a.json", case))[0]["reason"],
        )
        self.replay(3, "--kernels", "kernels", self.write("b.json", case | {"target": "mlir"}))

    def test_the_guard_keeps_known_issues_from_mlir(self):
        results = self.replay(0, "--guarded", corpus("mma_bf16"), corpus("mma_shape_empty"))
        self.assertEqual([line["verdict"] for line in results], ["refused"] * 2)

    def test_reduce_names_the_type(self):
        case = json.loads(corpus("mma_bf16").read_text())
        case["ops"][0] |= {"sparse": True, "selector": 1}
        result = self.tensorsift(
            0, "reduce", self.write("a.json", case), "--evidence", "out", env=NO_GPU
        )
        self.assertNotIn("sparse", result.stdout)
        self.assertIn("a tensor is bf16", result.stderr)
        self.assertIn("RUN: mlir-opt", (self.folder / "out/report.md").read_text())

    def test_a_campaign_keeps_the_causes_apart(self):
        arguments = ["--from-scratch", "--focus", "mma", "--time", "15s", "--seed", 1, "--jobs", 2]
        self.tensorsift(1, "fuzz", *arguments, env=NO_GPU)
        stored = self.folder.glob("campaign/*/*/finding.json")
        output = "\n".join(json.loads(cause.read_text())["signature"] for cause in stored)
        for signature in (
            "verifier, mma, long shape",
            "nvvm, mma, bf16",
            "verifier, mma, illegal result type",
        ):
            self.assertIn(signature, output)
        alone = self.run_program(
            0, BUILD / "bin/fuzz_mma", "-runs=300", "-seed=1", "--guarded", env=NO_GPU
        )
        self.assertIn("Done 300 runs", alone.stderr)


if __name__ == "__main__":
    unittest.main()
