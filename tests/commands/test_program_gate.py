"""`gate -- COMMAND`, and the gate of a folder that was captured on one release or on both."""

import json
import shutil
import unittest

from harness import FAKE
from programs import ProgramTest

NEW = 90300  # The candidate's version, as a program sees it.
# The fake's fault is in the engine 1.
WRONG = {"fault": "wrong_element"}


class ProgramGateTest(ProgramTest):
    def libraries(self, old=None, new=None):
        baseline, candidate = self.release("9.2.0", **old or {}), self.release("9.3.0", **new or {})
        return ["--baseline", baseline, "--cudnn", candidate]

    def gate(self, code, *arguments):
        result = self.tensorsift(code, "gate", *FAKE, "--json", *arguments, env=self.environment)
        self.screen = result.stderr
        return json.loads(result.stdout)

    def test_each_library_is_checked_on_the_plans_that_ran_there(self):
        program = self.program(f"Plan(convolution(), 1 if VERSION < {NEW} else 2).run(times=4)")
        report = self.gate(0, *self.libraries(old={"slow": 50}, new=WRONG), *program)
        self.assertEqual((report["plan_runs"], report["coverage"]["checked_calls"]), (4, 4))
        sides = [report["program"][role] for role in ("baseline", "candidate")]
        self.assertEqual([side["graphs"] for side in sides], [1, 1])
        self.assertAlmostEqual(sides[0]["kernel_seconds"], 4 * 150e-6)
        self.assertAlmostEqual(sides[1]["kernel_seconds"], 4 * 100e-6)
        record = json.loads((self.folder / "tensorsift-program/capture.json").read_text())
        folders = [run["library_folders"] for run in record["runs"]]
        self.assertEqual(folders, [[str(self.folder / name)] for name in ("9.2.0", "9.3.0")])

    def test_red_means_that_the_program_gets_worse(self):
        for old, new, kept_before, kept_now, code, words in (
            (WRONG, WRONG, 0, 0, 0, "plans that the autotuner tried and dropped: 1"),
            (None, WRONG, 0, 0, 1, "which the autotuner tried; plan eng1_k1=1 passed"),
            (WRONG, WRONG, 0, 1, 1, "was wrong already, and the program now uses it"),
            (WRONG, WRONG, 1, 1, 0, "Wrong on both releases: 1"),
            (WRONG, WRONG, 1, 0, 0, "tried and dropped: 1"),
            ({**WRONG, "faulty": "eng2"}, WRONG, 2, 1, 0, "Wrong on both releases: 1"),
        ):
            with self.subTest(words):
                kept = f"{kept_before} if VERSION < {NEW} else {kept_now}"
                program = self.program(f"autotune(convolution(), [0, 1, 2], {kept}, runs=3)")
                self.gate(code, *self.libraries(old, new), *program)
                self.assertIn(words, self.screen)

    def test_a_graph_that_only_the_candidate_runs(self):
        for kept, code in ((0, 0), (1, 1)):
            program = self.program(
                f"if VERSION == {NEW}: autotune(convolution(), [0, 1], {kept}, runs=3)"
            )
            report = self.gate(code, *self.libraries(WRONG, WRONG), *program)
            self.assertEqual(report["program"]["baseline"]["graphs"], 0)

    def test_the_answer_fits_a_screen_and_names_a_command_that_shows_the_failure(self):
        program = self.program("for batch in range(1, 13): Plan(convolution(batch=batch), 1).run()")
        self.gate(1, *self.libraries(new=WRONG), *program)
        self.assertLess(len(self.screen.splitlines()), 24)
        self.assertRegex(
            self.screen, r"conv_fprop f32 1x4x8x8 4x4x3x3: 1 of 256 .* wrong \(off by [\d.]+%\)"
        )
        self.assertIn("12 graphs like conv_fprop", self.screen)
        self.assertIn("differ only in one size, from 1 to 12", self.screen)
        command = self.screen.partition("Next: tensorsift ")[2].splitlines()[0].split()
        self.tensorsift(1, *command[: command.index("--cudnn") + 2], *FAKE)

    def test_max_slowdown_judges_the_totals_of_the_program(self):
        libraries = [*self.libraries(new={"slow": 50}), "--max-slowdown", 20]
        for slow_runs, code in ((1, 0), (30, 1)):
            program = self.program(
                f"""
                Plan(convolution(8), 0).run(times=10)
                Plan(convolution(), 1).run(times={slow_runs})
                """
            )
            report = self.gate(code, *libraries, *program)
            self.assertEqual(len(report["slower"]), 1)
        program = self.program(f"Plan(convolution(), 0, 1500 if VERSION == {NEW} else 0).run()")
        report = self.gate(1, *libraries, "--junit", "junit.xml", *program)
        self.assertGreater(report["program"]["candidate"]["build_seconds"], 1.5)
        self.assertIn("it builds 1 plan in", (self.folder / "junit.xml").read_text())

    def test_a_program_that_refuses_a_release_gives_its_message(self):
        program = self.program(f"assert VERSION < {NEW}, 'this cuDNN is too new'")
        report = self.gate(3, *self.libraries(), *program)
        self.assertRegex(report["reason"], r"on cuDNN 9.3.0, the candidate(.|\n)*is too new")

    def test_a_part_of_another_cudnn_stops_the_gate(self):
        other = shutil.copy(self.environment["STAND_IN_CUDNN"], self.folder / "libcudnn_ops.so.9")
        program = self.program(f"ctypes.CDLL('{other}')\nPlan(convolution()).run()")
        report = self.gate(3, *self.libraries(), *program)
        self.assertIn(f"it loaded libraries of cuDNN from {self.folder}", report["reason"])

    def test_a_program_that_checks_nothing_is_not_green(self):
        self.assertIn(
            "nothing was checked", self.gate(3, *self.libraries(), "--", "true")["reason"]
        )
        program = self.program("Plan(convolution()).run()\nPlan(convolution(8), 2).run()")
        report = self.gate(3, *self.libraries(new={"unbuilt": "eng2"}), *program)
        self.assertEqual(report["coverage"]["checked_calls"], 1)

    def test_each_library_starts_with_an_empty_kernel_cache(self):
        program = self.program(
            """
            import os
            os.mkdir(os.environ["CUDA_CACHE_PATH"])  # This fails if the folder exists.
            Plan(convolution()).run()
            """
        )
        self.environment["CUDA_CACHE_PATH"] = str(self.folder)
        self.gate(0, *self.libraries(), *program)

    def test_options_that_do_not_go_with_a_program(self):
        for arguments in (["--"], ["--values", "all"], ["--plans", "all", "--", "true"]):
            self.tensorsift(2, "gate", *FAKE, *arguments)

    def test_a_saved_gate_of_a_program_is_a_baseline(self):
        program = self.program("Plan(convolution(), 1).run()")
        self.gate(0, "--cudnn", self.release("9.2.0"), "--save", "old.json", *program)
        wrong = self.release("9.3.0", **WRONG)
        report = self.gate(1, "--baseline", "old.json", "--cudnn", wrong, *program)
        self.assertAlmostEqual(report["program"]["baseline"]["kernel_seconds"], 100e-6)

    def capture_on(self, version, code):
        self.environment["STAND_IN_CUDNN"] = str(self.folder / version / "libcudnn.so.9")
        self.capture(code)

    def test_captures_on_both_releases_are_gated_as_the_program_is(self):
        libraries = self.libraries(WRONG, WRONG)
        self.capture_on("9.2.0", "Plan(convolution(), 0).run()")
        self.capture_on("9.3.0", "Plan(convolution(), 1).run()")
        self.assertIn("the program now uses it", str(self.gate(1, "--only", "mine", *libraries)))
        self.gate(0, "--only", "mine", "--baseline", libraries[3], "--cudnn", libraries[1])

    def test_one_capture_gives_the_same_colour_on_either_release(self):
        for code in ("autotune(convolution(), [0, 2], 0, runs=3)", "Plan(convolution(), 2).run()"):
            for version in ("9.2.0", "9.3.0"):
                for old, colour in ((None, 1), (WRONG, 0)):
                    with self.subTest(code=code, version=version, colour=colour):
                        shutil.rmtree(self.folder / "mine", ignore_errors=True)
                        libraries = self.libraries(old, WRONG)
                        self.capture_on(version, code)
                        self.gate(colour, "--only", "mine", "--plans", "used", *libraries)
                        self.assertIn("every plan that it could pick was checked", self.screen)

    def test_a_record_in_format_1_takes_a_further_capture(self):
        run = {
            "id": "1",
            "program": "old",
            "cudnn": "9.0.0",
            "frontend": "",
            "ended": "exit code 0",
        }
        lists = {"logs": [], "cases": {}, "left_out": [], "assumed": ["a thing"]}
        self.write("mine/capture.json", {"format": 1, "runs": [run | lists]})
        self.capture("Plan(convolution()).run()")
        old, new = json.loads((self.folder / "mine/capture.json").read_text())["runs"]
        self.assertEqual((old["assumed"], old["uses"], new["cudnn"]), (["a thing"], {}, "9.1.0"))


if __name__ == "__main__":
    unittest.main()
