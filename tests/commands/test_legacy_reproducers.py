"""The reproducers of legacy cases: they compile against cuDNN's headers, and run on a stand-in."""

import ast
import itertools
import json
import math
import re
import shutil
import sys
import unittest

import legacy_cases
import reproducers
from harness import BUILD, FAKE, NO_GPU, PROGRAM, ROOT, CommandTest, setting

MOCKS = ROOT / "tests/commands"
HEADERS = [setting("CUDNN_INCLUDE_DIR"), setting("CUDA_INCLUDE_DIR")]
CASES = legacy_cases.all_cases()
CONVOLUTION = "cudnnConvolutionForward"
BATCH_NORM = "cudnnBatchNormalizationBackwardEx"
STRAY = "wrote where it must not, in or around"


def with_plan(case, plan, pattern="integers"):
    return case | {"run": {"plan": plan}, "data": {"seed": 3, "pattern": pattern}}


def invalid_convolution():
    image = [2, 8, 6, 4]
    return legacy_cases.single("conv_fprop", {"x": image, "w": [8, 8, 3, 3]}, image)


class LegacyTest(CommandTest):
    def export(self, case, form="cpp", code=0):
        file = self.write("case.json", case)
        return self.tensorsift(code, "export", file, "--as", form, env=NO_GPU)

    def large_program(self, case):
        tool = BUILD / "bin/write_large_reproducer"
        return self.run_program(0, tool, "cpp", input=json.dumps(case)).stdout

    def build_on_mock(self, programs):
        source = reproducers.join_programs(programs)
        kinds = sorted(set(re.findall(r"cudnnCreate(\w+)Descriptor", source)))
        functions = set(re.findall(r"\b(cudnn[A-Z]\w+)\(", source))
        functions -= {"cudnnCreate", "cudnnSetStream", "cudnnGetVersion", "cudnnGetErrorString"}
        lines = ['#include "mock_legacy.h"']
        for kind in kinds:
            descriptor = f"{kind}Descriptor"
            lines.append(
                f"cudnnStatus_t cudnnCreate{descriptor}(cudnn{descriptor}_t*) {{ return {{}}; }}"
            )
        lines += [
            f'#define {name}(...) MockCall("{name}", __VA_ARGS__)' for name in sorted(functions)
        ]
        self.write("repro.cc", "\n".join([*lines, source]))
        headers, linking = [f"{MOCKS}/mock_frontend", *HEADERS], ["-shared", "-o", "repro.so"]
        self.run_program(0, *reproducers.build_command("repro.cc", ["-fPIC"], linking, headers))

    def run_on_mock(self, code, name, case, last, fault="", is_valid=True):
        self.write("case.json", case)
        values = "{}"
        if is_valid:
            values = self.tensorsift(0, "oracle", "--inputs", "--json", "case.json").stdout
        files = [f"./repro.so:{name}", "case.json", self.write("values.json", values)]
        mock = MOCKS / "mock_legacy.py"
        return self.run_program(code, sys.executable, "-B", mock, *files, last, fault).stdout


class LegacyCppTest(LegacyTest):
    def test_each_kind_of_program_compiles_against_cudnns_headers(self):
        programs = {name: self.export(case).stdout for name, case in CASES.items()}
        programs["large"] = self.large_program(CASES["batch_norm_backward"])
        programs["invalid"] = self.export(invalid_convolution()).stdout
        filled = legacy_cases.rnn(kind="f16", backward=False, lengths=[5, 4, 3], padding_fill=3)
        programs["filled"] = self.export(filled).stdout
        self.assertIn("Pointer<uint16_t>(0x4200", programs["filled"])
        self.assertNotIn("CopyWeights", programs["ctc"])
        self.assertNotIn("frontend", programs["lstm"])
        # Most of a program is the same in all, so one of them is given the others' plans as well.
        plans = re.compile(r"^const std::vector<Plan> kPlans = \{\n(.*?)^\};", re.S | re.M)
        apart = ("ctc", "large", "invalid", "filled", "tanh_rnn_inference")
        whole = {name: programs.pop(name) for name in apart}
        rnns = {name: programs.pop(name) for name in [*programs] if "cudnnRNN" in programs[name]}
        for host, guests in (("lstm", rnns), ("batch_norm_relu", programs)):
            others = "".join(plans.search(text)[1] for text in guests.values())
            whole[host] = guests[host].replace(plans.search(guests[host])[1], others)
        self.write("repro.cc", reproducers.join_programs(whole))
        folders = [f"-isystem{folder}" for folder in HEADERS]
        self.run_program(0, "g++", "-std=c++17", "-fsyntax-only", "-Werror", *folders, "repro.cc")

    def test_right_values_pass_and_each_fault_fails(self):
        case = with_plan(CASES["fprop"], f"{CONVOLUTION}.gemm_fma")
        self.build_on_mock({"small": self.export(case).stdout, "large": self.large_program(case)})
        for fault, code, message in (
            ("", 0, "OK: 1 plans are right"),
            ("last", 1, f"WRONG: {CONVOLUTION}.gemm_fma: 'y' element"),
            ("overrun", 1, f"{STRAY} 'y'"),
            ("input", 1, "'x'"),
            ("2000", 0, f"OK: cuDNN refuses the calls: {CONVOLUTION}"),
            ("3000", 0, "OK: cuDNN refuses"),
            ("5000", 1, f"does not execute: {CONVOLUTION}"),
        ):
            for name in ("small", "large"):
                with self.subTest(program=name, fault=fault):
                    self.assertIn(message, self.run_on_mock(code, name, case, CONVOLUTION, fault))

    def test_each_argument_has_the_oracles_bits_and_its_outputs_pass(self):
        fused, rnn = "cudnnBatchNormalizationEx.spatial", "cudnnRNN.standard"
        weights = "cudnnRNNBackwardWeights_v8"
        trials = {
            "lstm": (with_plan(legacy_cases.rnn(projection=4), rnn), weights),
            "gru": (with_plan(CASES["gru_packed"], rnn, "random"), weights),
            "ctc": (
                with_plan(CASES["ctc"], "cudnnCTCLoss.deterministic", "high_logits"),
                "cudnnCTCLoss_v8",
            ),
            "fused": (with_plan(CASES["batch_norm_add"], fused), BATCH_NORM),
        }
        self.build_on_mock({name: self.export(case).stdout for name, (case, _) in trials.items()})
        for name, trial in trials.items():
            with self.subTest(name):
                self.assertIn("OK: 1 plans are right", self.run_on_mock(0, name, *trial))
                self.assertIn("WRONG", self.run_on_mock(1, name, *trial, "last"))
        output = self.run_on_mock(1, "fused", *trials["fused"], "reserve")
        self.assertIn(f"{STRAY} 'reserve space'", output)

    def test_a_large_program_makes_the_data_of_each_batch_norm(self):
        plan = "cudnnBatchNormalizationEx.spatial"
        long = legacy_cases.batch_norm([2, 2, 64, 40], passes="backward")
        each = legacy_cases.batch_norm([6, 4, 3, 2], passes="backward")
        each["ops"][0]["per_activation"] = True
        for tensor in each["tensors"]:
            if tensor["dim"][0] == 1:
                tensor |= {"dim": [1, 4, 3, 2], "stride": [24, 6, 2, 1]}
        inference = "cudnnBatchNormalizationForwardInference"
        trials = {
            "long": (with_plan(long, plan, "sparse"), BATCH_NORM),
            "each": (
                with_plan(each, "cudnnBatchNormalizationEx.per-activation", "random"),
                BATCH_NORM,
            ),
            "both": (with_plan(CASES["batch_norm_relu"], plan), BATCH_NORM),
            "inference": (
                with_plan(CASES["batch_norm_inference"], f"{inference}.spatial"),
                inference,
            ),
        }
        self.build_on_mock({name: self.large_program(case) for name, (case, _) in trials.items()})
        for name, trial in trials.items():
            with self.subTest(name):
                self.assertIn("OK: 1 plans are right", self.run_on_mock(0, name, *trial))
                self.assertIn("expected", self.run_on_mock(1, name, *trial, "last"))

    def test_an_invalid_graph_fails_unless_its_call_is_refused(self):
        case = invalid_convolution()
        self.build_on_mock({"invalid": self.export(case).stdout})
        for fault, code, message in (("", 1, "ran in spite of"), ("2000", 0, "OK: cuDNN refuses")):
            output = self.run_on_mock(code, "invalid", case, CONVOLUTION, fault, is_valid=False)
            self.assertIn(message, output)

    def test_a_large_case_with_nothing_to_compare_is_refused(self):
        refused = self.export(legacy_cases.all_cases(large=True)["lstm"], code=2)
        self.assertIn("a program would have no value to compare", refused.stderr)

    def test_dropout_is_left_out_unless_the_case_failed_with_it(self):
        case = legacy_cases.rnn("gru", layers=3, dropout=0.5)
        # export uses the worker that is in the same folder as the program.
        (self.folder / "bin").mkdir()
        shutil.copy(PROGRAM, self.folder / "bin")
        (self.folder / "bin/tensorsift_worker").symlink_to(BUILD / "bin/fake_worker")
        command = ["bin/tensorsift", "export", self.write("case.json", case), "--as", "cpp"]
        for fault, rate in (("device_fault", 0.5), ("wrong_element", 0)):
            result = self.run_program(0, *command, env={"FAKE_FAULT": fault})
            self.assertNotIn("It does not fail here", result.stderr)
            self.assertIn(f"StartDropout(dropout_desc, handle, {rate})", result.stdout)

    def test_a_finding_has_the_reproducers_that_exist(self):
        case = self.write("case.json", CASES["grid_sample"])
        options = ["--out", "small.json", "--evidence", "folder", *FAKE]
        self.tensorsift(0, "reduce", case, *options, env={"FAKE_FAULT": "wrong_element"})
        names = sorted(path.name for path in self.folder.glob("folder/repro*"))
        self.assertEqual(names, ["repro.cc", "repro_torch.py"])
        self.assertIn("Run `repro.cc`", (self.folder / "folder/report.md").read_text())

    def test_any_name_of_a_tensor_gives_a_variable(self):
        case = legacy_cases.single("max", {"a-b": [2, 3, 4, 5], "a+b": [2, 3, 4, 5]}, [2, 3, 4, 5])
        self.assertIn("a_b_desc2, a_b_data2", self.export(case).stdout)


class LegacyPythonTest(LegacyTest):
    def test_the_binding_has_no_legacy_calls(self):
        for name, forms in (("lstm", "--as cpp or --as torch\n"), ("softmax", "--as cpp\n")):
            message = self.export(CASES[name], "python", code=2).stderr
            self.assertIn(f"has no legacy calls; use {forms}", message)

    def test_each_call_that_pytorch_makes_gets_a_program(self):
        for name, call in (
            ("lstm_projected", "torch.nn.LSTM"),
            ("gru_packed", "packed=True"),
            ("ctc", "torch._cudnn_ctc_loss"),
            ("batch_norm", "torch.cudnn_batch_norm"),
            ("batch_norm_backward", "batch_norm_backward(t4, t0, t1, None, None"),
            ("affine_grid_backward", "torch.cudnn_affine_grid_generator"),
            ("grid_sample_backward", "torch.cudnn_grid_sampler"),
        ):
            with self.subTest(name):
                program = self.export(CASES[name], "torch").stdout
                self.assertIn(call, program)
                ast.parse(program)

    def test_an_rnns_weights_have_the_oracles_values(self):
        case = with_plan(legacy_cases.rnn(kind="f64", backward=False), "", "one_hot")
        program = self.export(case, "torch").stdout
        # The functions that draw the inputs need no PyTorch.
        scope = {"itertools": itertools, "math": math}
        exec(program[program.index("def below") : program.index("def tensor")], scope)
        inputs = next(
            node for node in ast.parse(program).body if getattr(node, "name", "") == "make_inputs"
        )
        drawn = [eval(ast.unparse(call.args[3]), scope) for call in inputs.body[-1].value.elts]
        values = json.loads(self.tensorsift(0, "oracle", "--inputs", "--json", "case.json").stdout)
        names = [tensor["name"] for tensor in case["tensors"] if not tensor.get("output")]
        self.assertIn("if (i //", program)
        self.assertEqual(drawn, [values[name] for name in names])

    def test_a_call_that_pytorch_does_not_make_gets_a_reason(self):
        short = legacy_cases.ctc()
        short["ops"][0]["input_lengths"] = [9, 8]
        for case, reason in (
            (CASES["batch_norm_relu"], "never scales or fuses"),
            (CASES["fprop"], "only for batch norm, RNNs"),
            (CASES["tanh_rnn_inference"], "with padding_fill"),
            (short, "have every step"),
        ):
            self.assertIn(reason, self.export(case, "torch", code=2).stderr)


if __name__ == "__main__":
    unittest.main()
