"""What users build outside the checkout: reproducers, and programs on the library."""

import ast
import json
import unittest

import reproducers
from harness import CORPUS, NO_GPU, OLD_FRONTEND, ROOT, CommandTest, corpus, lines

HOSTILE = '"); system("boom"); // \\ ??/ @GRAPH@ \n'
VARIED = (
    "bn_finalize_no_running adalayernorm_bias sdpa_copied sdpa_backward_sink_ragged moe_gather "
    "instancenorm_backward_captured conv_genstats_json conv_concatenate pool_2x2 slice_matmul"
)


class OutsideTest(CommandTest):
    def hostile_case(self, name, tensor):
        return self.write(
            "case.json", corpus(name).read_text().replace(tensor, json.dumps(HOSTILE))
        )

    def test_cpp_reproducers_build_alone_and_crash_while_the_bug_lives(self):
        cases = [self.hostile_case("concatenate_axis_4", '"x0"'), *map(corpus, VARIED.split())]
        wide = json.loads(corpus("add_column").read_text())
        for tensor in wide["tensors"]:
            tensor |= {"dim": [1, 200, 200], "stride": [40000, 200, 1]}
            tensor.pop("values", None)
        cases.append(self.write("wide.json", wide))
        for tensor in wide["tensors"]:
            tensor |= {"dim": [1, 50000, 50000], "stride": [2500000000, 50000, 1]}
        cases.append(self.write("large.json", wide | {"use": {"launch": "update"}}))
        cases.append(self.write("large_late.json", wide | {"use": {"launch": "late_inputs"}}))
        column = json.loads(corpus("add_column").read_text())
        for mode in ("orphan", "streams", "threads", "late_inputs", "busy_sms"):
            cases.append(self.write(f"{mode}.json", column | {"use": {"launch": mode}}))
        self.write("repro.cc", reproducers.join(cases))
        self.run_program(0, *reproducers.compile_command("repro.cc"))
        self.assertIn("Assertion", self.run_program(-6, "./a.out", "case", env=NO_GPU).stderr)
        self.assertLess(
            self.run_program(None, "./a.out", "bn_finalize_no_running", env=NO_GPU).returncode, 0
        )
        self.run_program(2, "./a.out", "adalayernorm_bias", env=NO_GPU)
        # Values on the stack would overflow it, and that crash would pass for the bug.
        self.run_program(2, "prlimit", "--stack=524288", "./a.out", "wide", env=NO_GPU)
        self.run_program(2, "./a.out", "large", env=NO_GPU)

    def exported(self, case, language, reasons):
        """Returns the reproducer, or None if it was refused for one of the documented reasons."""
        result = self.tensorsift(None, "export", case, "--as", language, env=NO_GPU)
        if result.returncode == 2:
            self.assertRegex(result.stderr, reasons, case)
            return None
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertTrue(ast.parse(result.stdout).body, case)
        self.assertLess(len(result.stdout), 64_000, case)
        return result.stdout

    def test_python_reproducers_of_the_corpus_parse(self):
        checks = lines(self.tensorsift(1, "check", "--json", CORPUS))
        cases = [check["case"] for check in checks if check["verdict"] != "invalid"]
        cases = [case for case in cases if "65536" not in case and "sdpa_f32.json" not in case]
        for language, reasons, least in (
            ("python", "'use'|binding", 150),
            ("torch", "cannot say", 50),
        ):
            programs = [self.exported(case, language, reasons) for case in cases]
            self.assertGreater(len(list(filter(None, programs))), least, language)

    def test_names_stay_strings_in_a_python_reproducer(self):
        program = self.tensorsift(
            0, "export", self.hostile_case("add_column", '"a"'), "--as", "python"
        )
        nodes = ast.walk(ast.parse(program.stdout))
        self.assertIn(HOSTILE, [node.value for node in nodes if isinstance(node, ast.Constant)])
        self.assertIn(
            "cannot be shown",
            self.tensorsift(2, "export", corpus("mma_shape_two"), "--as", "cpp").stderr,
        )

    def test_the_example_builds_on_the_installed_package_and_falls_back(self):
        fallback = self.build_on_the_library(ROOT / "examples/fallback") / "fallback"
        output = self.run_program(0, fallback).stdout
        self.assertIn("falling back: known issue rank-3-broadcast", output)
        self.assertIn("A batch of 3 on the CPU: the last sum is 41", output)
        self.assertEqual(
            {header.name for header in self.folder.glob("prefix/include/**/*.h")},
            {"guarded_graph.h", "graph.h", "data_type.h", "enum_names.h", "usage.h"},
        )

        installed = self.run_program(
            0, "prefix/bin/tensorsift", "replay", "--host-only", corpus("add_column")
        )
        self.assertIn("planned", installed.stdout)
        self.assertTrue((self.folder / "prefix/share/tensorsift/corpus/chain_60.json").exists())

    def test_the_bundle_runs_a_campaign_on_its_own_corpus(self):
        self.run_program(0, ROOT / "scripts/bundle", "bundle.tar.xz")
        self.run_program(0, "tar", "xf", "bundle.tar.xz")
        (self.folder / "tensorsift").rename(self.folder / "moved")
        self.run_program(0, "moved/bin/tensorsift-slurm", "--help")
        shipped = self.folder / "moved/share/tensorsift/corpus"
        for case in shipped.iterdir():
            if case.name != "chain_60.json":
                case.unlink()
        flags = ["--time", "10s", "--jobs", 2, "--focus", "chain", *OLD_FRONTEND]
        result = self.run_program(None, "moved/bin/tensorsift", "fuzz", *flags, env=NO_GPU)
        self.assertIn("known issue over-50-ops", result.stdout, result.stderr)
        self.assertTrue((self.folder / "moved/share/doc/tensorsift/LICENSE").exists())


if __name__ == "__main__":
    unittest.main()
