"""The checks of C++ reproducers, small and large, on stand-ins for cuDNN and the GPU.

The stand-in for the frontend cannot describe a graph, so DescribeGraph is emptied here.
test_bindings.py compiles that function against the real frontend.
"""

import json
import re
import sys
import unittest

import reproducers
from harness import BUILD, NO_GPU, ROOT, CommandTest, corpus, setting
from test_large_reproducers import addition, long_product

MOCKS = ROOT / "tests/commands"
DESCRIPTION = re.compile(r"(void DescribeGraph\(.*?\{\n).*?^\}", re.S | re.M)
# Between them they have each kind of draw, edits with and without a table, and ragged tensors.
VARIED = (
    "conv_packed:one_hot conv_f64:positive conv_i8_to_i32:extremes conv_fp8_nchw:random "
    "matmul_relu:special sdpa_bias:masked sdpa_dropout_mask:low_logits "
    "sdpa_ragged_padded_stats:integers"
)


class CppReproducerTest(CommandTest):
    def small_program(self, case):
        file = self.write("case.json", case)
        return self.tensorsift(0, "export", file, "--as", "cpp", env=NO_GPU).stdout

    def large_program(self, case):
        tool = BUILD / "bin/write_large_reproducer"
        return self.run_program(0, tool, "cpp", input=json.dumps(case)).stdout

    def build(self, programs):
        emptied = {name: DESCRIPTION.sub(r"\1}", text, 1) for name, text in programs.items()}
        self.write("repro.cc", reproducers.join_programs(emptied))
        headers = [
            f"{MOCKS}/mock_frontend",
            *map(setting, ("CUDNN_INCLUDE_DIR", "CUDA_INCLUDE_DIR")),
        ]
        linking = ["-shared", "-o", "repro.so"]
        command = reproducers.build_command("repro.cc", ["-fPIC"], linking, headers)
        self.run_program(0, *command)

    def run_on_mock(self, code, name, case, *fault):
        self.write("case.json", case)
        values = self.tensorsift(0, "oracle", "--inputs", "--json", "case.json").stdout
        arguments = [f"./repro.so:{name}", "case.json", self.write("values.json", values), *fault]
        return self.run_program(
            code, sys.executable, "-B", MOCKS / "mock_gpu.py", *arguments
        ).stdout

    def test_right_values_pass_and_each_fault_fails(self):
        case = addition([4, 50, 64]) | {"run": {"plan": "eng0"}}
        self.build({"small": self.small_program(case), "large": self.large_program(case)})
        stray = "wrote where it must not, in or around"
        for fault, in_small, in_large in (
            ("", "OK: 1 plans are right", "OK: 1 plans are right"),
            ("last", "'y' elements 9600 to 12799", "'y' element [3, 49, 63] is 30576, expected"),
            ("unwritten", "the weighted sum is", "'y' element [1, 40, 58] was not written"),
            ("overrun", f"{stray} 'y'", f"{stray} 'y'"),
            ("before", f"{stray} 'y'", f"{stray} 'y'"),
            ("input", f"{stray} 'a'", "'a' element [0, 0, 0] is"),
            ("varies", "WRONG: eng0: 'y'", "'y' differs between two runs"),
        ):
            for name, message in (("small", in_small), ("large", in_large)):
                with self.subTest(program=name, fault=fault):
                    self.assertIn(message, self.run_on_mock(1 if fault else 0, name, case, fault))

    def test_inputs_have_the_oracles_bits_and_its_outputs_pass(self):
        cases = {"sparse": long_product()}
        for name, pattern in (entry.split(":") for entry in VARIED.split()):
            data = {"seed": 7, "pattern": pattern}
            cases[name] = json.loads(corpus(name).read_text()) | {"data": data}
        programs = {name: self.small_program(case) for name, case in cases.items()}
        self.assertEqual([name for name, text in programs.items() if "kKernels" in text], [])
        self.build(programs)
        for name, case in cases.items():
            with self.subTest(name):
                self.assertIn("OK: 1 plans are right", self.run_on_mock(0, name, case))


if __name__ == "__main__":
    unittest.main()
