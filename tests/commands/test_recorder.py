"""What `capture` sees from inside a program: plans, counts, lengths, scalars and tensors."""

import array
import json
import struct
import unittest

from harness import FAKE, lines
from programs import ProgramTest


def values_of(case, name):
    return next(tensor.get("values") for tensor in case["tensors"] if tensor["name"] == name)


class RecorderTest(ProgramTest):
    def test_the_kept_plan_is_told_from_the_tried_ones(self):
        report = self.capture(
            """
            autotune(convolution(4), [0, 1, 2], kept=1, runs=5)
            autotune(convolution(8), [0, 1, 2], kept=2, runs=1)
            autotune(convolution(16), [0, 2], kept=0, runs=0)
            """
        )
        kept = [case["kept"] for case in report["cases"]]
        self.assertEqual(kept, [{"eng1_k1=1": 5}, {"eng2": 1}, {}])
        self.assertEqual(report["cases"][0]["used"], ["eng0", "eng1_k1=1", "eng2"])
        self.assertEqual((report["calls"], report["skipped"]), (11 + 7 + 4, []))
        self.assertEqual(report["cases"][0]["description"], "conv_fprop f32 1x4x8x8 4x4x3x3")

    def test_two_plans_that_run_at_different_times_are_both_kept(self):
        report = self.capture(
            """
            Plan(convolution(), 0).run(times=3)
            Plan(convolution(8), 0).run()
            Plan(convolution(), 2).run(times=2)
            """
        )
        self.assertEqual(report["cases"][0]["kept"], {"eng0": 3, "eng2": 2})

    def test_a_cuda_graph_counts_once_for_each_launch(self):
        report = self.capture(
            """
            plan, buffers = Plan(attention()), attention_buffers([8, 8, 8])
            cuda.StandInSetCapturing(True)
            plan.run(buffers, times=2)
            add_tensor(array.array("f", [1] * 4), array.array("f", [2] * 4))
            cuda.StandInSetCapturing(False)
            buffers[6][1] = 3
            for _ in range(10):
                cuda.StandInLaunchGraph()
            """
        )
        self.assertEqual([case["executions"] for case in report["cases"]], [20, 10])
        self.assertEqual(values_of(self.case_in(report["cases"][0]), "q_lengths"), [8, 3, 8])

    def test_the_first_and_the_extreme_lengths_become_cases(self):
        report = self.capture(
            """
            plan = Plan(attention())
            for lengths in [[4, 4, 4]] * 5 + [[4, 0, 4], [5, 4, 4], [8, 8, 7], [8, 7, 7]]:
                plan.run(attention_buffers(lengths))
            plan.run(attention_buffers([4, 4, 4], scale=0.25))
            """
        )
        cases = [self.case_in(entry) for entry in report["cases"]]
        seen = [
            (case["ops"][0]["scale"], values_of(case, "kv_lengths"), case["executions"])
            for case in cases
        ]
        expected = [(0.25, [4, 4, 4], 1), (0.5, [4, 0, 4], 1), (0.5, [4, 4, 4], 6)]
        self.assertEqual(sorted(seen), [*expected, (0.5, [8, 8, 7], 2)])
        self.assertEqual([entry["assumed"] for entry in report["cases"]], [[]] * 4)
        self.assertEqual(report["skipped"], [])

    def test_lengths_that_no_case_can_have_are_said_to_be_replaced(self):
        (case,) = self.capture("Plan(attention()).run(attention_buffers([4, 99, 4]))")["cases"]
        self.assertIn("lengths and scalars are replaced", " ".join(case["assumed"]))

    def test_what_no_case_covers_is_left_out_by_name(self):
        newer = self.release("9.99.0", stand_in="newer_cudnn")
        self.environment["STAND_IN_CUDNN"] = str(newer / "libcudnn.so.9")
        report = self.capture(
            """
            Plan(convolution()).run()
            assert cudnn.cudnnLRNCrossChannelForward(*[None] * 8, ctypes.c_void_p(8)) == 0
            assert cudnn.cudnnLRNCrossChannelForward(*[ctypes.c_void_p(8)] * 8, None) != 0
            log("cudnnNovelForward")
            cudnn.cudnnNovelForward()
            for name in (b"cudnn_kernel_of_python", b"triton_kernel"):
                cuda.cuModuleGetFunction(ctypes.byref(ctypes.c_void_p()), None, name)
            """
        )
        reasons = {entry["reason"].split(" does")[0]: entry["calls"] for entry in report["skipped"]}
        expected = {
            "cudnnLRNCrossChannelForward: no case makes this call": 2,
            "cudnnNovelForward: no case makes this call": 1,
            "the kernel cudnn_kernel_of_python": 1,
        }
        self.assertEqual(reasons, expected)

    def test_forked_children_and_a_sudden_exit_lose_no_call(self):
        report = self.capture(
            """
            Plan(convolution()).run(times=2)
            for _ in range(3):
                if os.fork() == 0:
                    Plan(convolution()).run(times=100)
                    os._exit(0)
            for _ in range(3):
                os.wait()
            os._exit(0)
            """
        )
        self.assertEqual(report["calls"], 302)

    def test_kept_logs_import_as_the_same_calls(self):
        captured = self.capture("Plan(convolution()).run(times=3)", "--logs", "logs")
        logs = list((self.folder / "logs").iterdir())
        (imported,) = lines(self.tensorsift(0, "import", *logs, "--out", "again", "--json"))
        self.assertEqual((captured["calls"], imported["calls"]), (3, 3))


class ValuesTest(ProgramTest):
    # No generated data has this number.
    SECRET = "1234.5"

    def tensors_in(self, entry):
        data = (self.folder / "mine" / entry["values_file"]).read_bytes()
        (length,) = struct.unpack_from("<Q", data)
        header, body = json.loads(data[8 : 8 + length]), data[8 + length :]
        header.pop("__metadata__", None)
        return {
            name: list(array.array("f", body[slice(*tensor["data_offsets"])]))
            for name, tensor in header.items()
        }

    def capture_secret(self):
        code = f"Plan(convolution(), 1).run(convolution_buffers(x={self.SECRET}), times=2)"
        return self.capture(code, "--values", "all")["cases"][-1]

    def test_all_keeps_the_first_inputs_in_row_major_order(self):
        report = self.capture(
            """
            plan, buffers = Plan(convolution()), convolution_buffers()
            buffers[1] = array.array("f", range(256))
            plan.run(buffers)
            plan.run(convolution_buffers(x=7))
            add_tensor(array.array("f", [1, 2, 3, 4]), array.array("f", [5, 6, 7, 8]))
            """,
            "--values",
            "all",
        )
        convolution, addition = (case for case in report["cases"] if case["values_file"])
        # The program's x has its four channels last.
        expected = [4 * pixel + channel for channel in range(4) for pixel in range(64)]
        self.assertEqual(self.tensors_in(convolution), {"x": expected, "w": [1] * 144})
        self.assertEqual(sorted(self.tensors_in(addition).values()), [[1, 2, 3, 4], [5, 6, 7, 8]])
        self.assertEqual(report["calls"], 3)
        mode = (self.folder / "mine" / addition["values_file"]).stat().st_mode
        self.assertEqual(mode & 0o077, 0)
        (oracle,) = lines(self.tensorsift(0, "oracle", "--json", addition["case"]))
        self.assertEqual(list(oracle.values()), [[6, 8, 10, 12]])
        replayed = lines(self.tensorsift(0, "replay", *FAKE, "mine", "--json"))
        self.assertEqual([line["verdict"] for line in replayed], ["pass"] * 4)

    def test_the_values_enter_no_report_unless_that_is_asked_for(self):
        case = self.capture_secret()["case"]
        wrong = {"FAKE_FAULT": "wrong_element"}
        files = ["--save", "saved.json", "--html", "page.html", "--junit", "junit.xml"]
        results = [
            self.tensorsift(1, "replay", *FAKE, case, "--json", env=wrong),
            self.tensorsift(1, "gate", *FAKE, "--only", "mine", "--json", *files, env=wrong),
            self.tensorsift(0, "reduce", *FAKE, case, "--evidence", "evidence", env=wrong),
            self.tensorsift(0, "export", case, "--as", "torch"),
        ]
        self.assertIn("wrong on the program's own values", results[0].stdout)
        written = [*(self.folder / "evidence").iterdir(), *(self.folder / n for n in files[1::2])]
        texts = [result.stdout + result.stderr for result in results]
        # Each element of y is 16, 24 or 36 times the secret.
        for text in texts + [file.read_text() for file in written]:
            self.assertNotRegex(text, rf"{self.SECRET}|\b(19752|29628|44442)\b")
        self.assertNotIn("values_file", results[2].stdout)
        exported = self.tensorsift(0, "export", case, "--as", "torch", "--with-values")
        self.assertIn(self.SECRET, exported.stdout)

    def test_a_values_file_that_does_not_fit_is_a_clear_error(self):
        entry = self.capture_secret()
        file = self.folder / "mine" / entry["values_file"]
        whole = file.read_bytes()
        for content, words in (
            (whole[:-4], "cut short"),
            (whole.replace(b"F32", b"F16"), "another type or shape"),
            (whole.replace(b'"x"', b'"q"'), "no input 'q'"),
            (b"version https://git-lfs.github.com/spec/v1", "not a safetensors file"),
            (None, "No such file"),
        ):
            file.unlink() if content is None else file.write_bytes(content)
            self.assertIn(words, self.tensorsift(2, "replay", *FAKE, entry["case"]).stderr)

    def capture_nan(self, buffers):
        report = self.capture(
            f"""
            plan, nan, inf = Plan(convolution(), 1), float("nan"), float("inf")
            plan.run(convolution_buffers(), times=7)
            plan.run(convolution_buffers({buffers}))
            plan.run(convolution_buffers(x=nan, y=nan))
            """,
            "--values",
            "nan",
        )
        return [case for case in report["cases"] if case["non_finite"]]

    def test_a_nan_from_finite_inputs_is_blamed_on_cudnn(self):
        (entry,) = self.capture_nan("x=3, y=nan")
        self.assertIn("is conv_fprop f32 1x4x8x8 4x4x3x3, in 'y', on plan eng1_k1=1", self.messages)
        self.assertEqual(self.tensors_in(entry)["x"], [3] * 256)
        result = self.tensorsift(1, "replay", *FAKE, entry["case"], env={"FAKE_FAULT": "nan"})
        self.assertIn("cuDNN is wrong: the program got NaN", result.stdout)
        result = self.tensorsift(0, "replay", *FAKE, entry["case"])
        self.assertIn("It did not happen again here", result.stdout)

    def test_only_an_autotuners_timed_call_is_not_watched_for_nan(self):
        program = """
            import ctypes
            buffers = convolution_buffers()
            syncs = ctypes.c_int.in_dll(cuda, "stand_in_synchronizations")
            for engine in (0, 1, 2):
                plan = Plan(convolution(), engine)
                plan.run(buffers)
                # XLA gives each run an output of its own.
                earlier, buffers[3] = buffers[3], convolution_buffers()[3]
                before = syncs.value
                plan.run(buffers)
                assert (syncs.value > before) == (engine == 0)
            buffers[3][0] = float("nan")
            plan.run(buffers)
        """
        cases = self.capture(program, "--values", "nan")["cases"]
        self.assertEqual([case["non_finite"] for case in cases if case["values_file"]], ["y"])

    def test_an_overflow_is_not_blamed_on_cudnn(self):
        (entry,) = self.capture_nan("x=1e30, w=1e30, y=inf")
        (line,) = lines(self.tensorsift(0, "replay", *FAKE, "--json", entry["case"]))
        self.assertEqual(line["non_finite"]["blame"], "inputs")

    def test_a_nan_that_the_program_passes_in_keeps_no_call(self):
        self.assertEqual(self.capture_nan("w=inf, y=nan"), [])
        self.assertIn("came from outside it, as an input of conv_fprop", self.messages)


if __name__ == "__main__":
    unittest.main()
