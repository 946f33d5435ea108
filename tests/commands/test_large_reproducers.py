"""Python reproducers, run on a stand-in for the GPU. Small cases also get the large form here."""

import ast
import ctypes
import json
import pathlib
import shutil
import sys
import unittest

from harness import BUILD, NO_GPU, PROGRAM, ROOT, CommandTest, corpus, setting

# Between them they have every draw and edit, and every way in which an input is derived.
SMALL = (
    "add_column:integers add_padded_output:random conv_packed:one_hot conv_f64:positive "
    "conv_i8_to_i32:extremes conv_fp8_nchw:random wgrad_bf16_fractions:random "
    "matmul_relu:special sdpa_dropout_mask:low_logits "
    "sdpa_fp8_128:random sdpa_pages_16:integers rmsnorm_statistics:random "
    "rmsnorm_backward_neg:random instancenorm_backward:integers sdpa_backward_bias:random "
    "sdpa_backward_alibi:random sdpa_backward_sink_ragged:integers "
    "sdpa_backward_dropout_mask:random sdpa_backward_score_factor:random "
    "sdpa_backward_causal_modifier:random"
)


def packed(name, dim, output=False, kind="f16"):
    stride = [1] * len(dim)
    for axis in reversed(range(len(dim) - 1)):
        stride[axis] = stride[axis + 1] * dim[axis + 1]
    return {"name": name, "type": kind, "dim": dim, "stride": stride, "output": output}


def backward_attention(queries, keys, **attributes):
    q, k = [2, 4, queries, 8], [2, 2, keys, 8]
    tensors = [packed(name, q, name == "dq") for name in ("q", "o", "do", "dq")]
    tensors += [packed(name, k, name[0] == "d") for name in ("k", "v", "dk", "dv")]
    tensors.append(packed("stats", [2, 4, queries, 1], kind="f32"))
    op = {
        "op": "sdpa_backward",
        "in": ["q", "k", "v", "o", "do", "stats"],
        "out": ["dq", "dk", "dv"],
    }
    return {"format": 1, "tensors": tensors, "ops": [op | {"scale": 0.25} | attributes]}


def addition(dim, kind="f16"):
    tensors = [packed(name, dim, name == "y", kind) for name in "aby"]
    return {"format": 1, "tensors": tensors, "ops": [{"op": "add", "in": ["a", "b"], "out": ["y"]}]}


def long_product():
    tensors = [packed("a", [1, 3, 600]), packed("b", [1, 600, 4]), packed("c", [1, 3, 4], True)]
    product = {"op": "matmul", "in": ["a", "b"], "out": ["c"]}
    data = {"seed": 2, "pattern": "sparse"}
    return {"format": 1, "tensors": tensors, "ops": [product], "data": data}


def kernels_of(program):
    for node in ast.parse(program).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "KERNELS":
            return node.value.value
    raise AssertionError("the program has no kernels")


class LargeReproducerTest(CommandTest):
    def large_program(self, case):
        tool = BUILD / "bin/write_large_reproducer"
        return self.run_program(0, tool, "python", input=json.dumps(case)).stdout

    def run_on_mock(self, code, case, program, *fault, outputs=None):
        files = [self.write("repro.py", program), self.write("case.json", case)]
        values = self.tensorsift(0, "oracle", "--inputs", "--json", "case.json").stdout
        files.append(self.write("values.json", json.loads(values) | (outputs or {})))
        mock = ROOT / "tests/commands/mock_gpu.py"
        return self.run_program(code, sys.executable, "-B", mock, *files, *fault).stdout

    def assert_passes(self, case):
        program = self.large_program(case)
        self.assertNotIn(" and 0 at the outputs' corners", program)
        self.assertIn("OK: 1 plans are right", self.run_on_mock(0, case, program))
        self.assert_small_passes(case)

    def assert_small_passes(self, case):
        program = self.export(0, case).stdout
        self.assertIn("OK: 1 plans are right", self.run_on_mock(0, case, program))
        return program

    def export(self, code, case):
        file = self.write("large.json", case)
        return self.tensorsift(code, "export", file, "--as", "python", env=NO_GPU)

    def test_inputs_have_the_oracles_bits_and_its_outputs_pass(self):
        for name, pattern in (entry.split(":") for entry in SMALL.split()):
            case = json.loads(corpus(name).read_text())
            with self.subTest(name):
                self.assert_passes(case | {"data": {"seed": 7, "pattern": pattern}})

    def test_the_forward_pass_follows_windows_and_grouped_heads(self):
        self.assert_passes(backward_attention(20, 20, causal=True))
        self.assert_passes(backward_attention(9, 30, diagonal="bottom_right", left_bound=5))
        self.assert_passes(backward_attention(16, 24, right_bound=3))

    def test_the_forward_pass_follows_scalars_that_are_tensors(self):
        for name, value in (("scale_tensor", 0.375), ("soft_cap", 1.5)):
            case = backward_attention(16, 24, **{name: "scalar"})
            case["tensors"].append(packed("scalar", [1] * 4, kind="f32") | {"values": [value]})
            del case["ops"][0]["scale"]
            self.assert_passes(case)
        case = json.loads(corpus("sdpa_fp8_backward").read_text())
        # A mean of three values can lie halfway between two of FP8's, and round to either.
        del case["ops"][0]["causal"]
        self.assert_passes(case | {"data": {"seed": 7, "pattern": "random"}})

    def test_tiled_tensors_list_no_offsets(self):
        case = addition([2, 256, 64], "i8")
        case["ops"][0]["compute"] = "i32"
        case["tensors"][0] |= {"vector_count": 4, "vector_axis": 1}
        self.assertIn("[2, 64, 4, 64], [16384, 256, 1, 4], [],", self.export(0, case).stdout)

    def test_values_that_the_seed_gives_are_not_pasted_in(self):
        for pattern in ("integers", "random", "special"):
            case = addition([4, 50, 64], "bf16") | {"data": {"seed": 3, "pattern": pattern}}
            program = self.assert_small_passes(case)
            self.assertLess(len(program), 25_000)
            values = json.loads((self.folder / "values.json").read_text())
            for tensor in case["tensors"][:2]:
                tensor["values"] = values[tensor["name"]]
            self.assertEqual(self.export(0, case).stdout, program)

    def test_a_masked_bias_comes_from_its_seed(self):
        case = json.loads(corpus("sdpa_bias").read_text())
        program = self.assert_small_passes(case | {"data": {"seed": 7, "pattern": "masked"}})
        self.assertLess(len(program), 30_000)

    def test_a_small_program_follows_ragged_offsets(self):
        for name in ("sdpa_ragged_padded_stats", "sdpa_backward_ragged_192_128"):
            program = self.assert_small_passes(json.loads(corpus(name).read_text()))
            self.assertNotIn("KERNELS", program)

    def test_too_many_values_of_its_own_are_replaced_with_a_warning(self):
        case = addition([4, 100, 64])
        case["tensors"][0]["values"] = [i / 1024 % 2 for i in range(25600)]
        result = self.export(0, case)
        self.assertLess(len(result.stdout), 64_000)
        for text in (result.stdout, result.stderr):
            self.assertIn("too many to list", text)

    def test_listed_values_have_no_more_digits_than_their_type(self):
        case = addition([2, 40, 50])
        case["tensors"][0]["values"] = [(1024 + i * 7 % 1023) / 1024 for i in range(4000)]
        program = self.assert_small_passes(case)
        self.assertIn("[1, 1.007, 1.014, 1.0205,", program)

    def test_a_long_sum_is_thinned_out(self):
        self.assert_passes(long_product())

    def test_wide_integers_near_the_ends_of_their_range_are_drawn_on_the_gpu(self):
        case = addition([3, 5, 8], "i32") | {"data": {"seed": 5, "pattern": "extremes"}}
        case["ops"][0] |= {"op": "max", "compute": "i32"}
        self.assertIn("Draws{Draws::Kind::kExtremes", self.large_program(case))
        self.assert_passes(case)

    def test_elements_at_one_address_have_one_value(self):
        case = addition([3, 5, 8])
        case["tensors"][0]["stride"] = [1, 0, 3]
        self.assert_passes(case)

    def test_each_fault_is_caught_by_both_kinds_of_program(self):
        case = addition([4, 50, 64])
        listed = self.export(0, case).stdout
        self.assertIn("OK", self.run_on_mock(0, case, listed))
        program = self.large_program(case)
        for fault, message in {
            "last": "'y' element [3, 49, 63] is 30576, expected",
            "unwritten": "'y' element [1, 40, 58] was not written",
            "before": "wrote where it must not, in or around 'y'",
            "overrun": "wrote where it must not, in or around 'y'",
            "input": "'a' element [0, 0, 0] is",
        }.items():
            with self.subTest(fault):
                self.assertIn(message, self.run_on_mock(1, case, program, fault))
                self.assertIn("WRONG", self.run_on_mock(1, case, listed, fault))
        named = self.large_program(case | {"run": {"plan": "eng0"}})
        self.assertIn("differs between two runs", self.run_on_mock(1, case, named, "varies"))

    def test_an_infinite_sum_may_be_nan_but_no_number(self):
        case = long_product()
        self.assertNotIn("STRICT_NAN_PROP", self.large_program(case))
        case["tensors"][0]["values"] = ["inf", 0] * 900
        case["tensors"][1]["values"] = [1] * 2400
        program = self.large_program(case)
        self.assertIn("select_numeric_notes([cudnn.numerical_note.STRICT_NAN_PROP])", program)
        for result, code in (("inf", 0), ("nan", 0), ("-inf", 1), (65504, 1)):
            with self.subTest(result):
                self.run_on_mock(code, case, program, outputs={"c": [result] * 12})

    def test_nvrtcs_builtins_are_loaded_from_the_wheel_beside_the_binding(self):
        case = addition([2, 3, 8])
        programs = [self.export(0, case).stdout, self.large_program(case)]
        self.write("cudnn/__init__.py", "")
        for program in programs:
            self.assertIn("does not compile", self.run_on_mock(1, case, program, "builtins"))
        self.write("nvidia/cu13/lib/libnvrtc-builtins.so.13.0", "")
        for program in programs:
            self.assertIn("OK: 1 plans are right", self.run_on_mock(0, case, program, "builtins"))

    def test_the_frontends_own_python_engines_are_not_taken_for_cudnns(self):
        case = addition([2, 3, 8])
        output = self.run_on_mock(0, case, self.export(0, case).stdout, "python_engine")
        self.assertIn("OK: 1 plans are right", output)

    def test_a_large_case_gets_a_short_program_whose_kernels_compile(self):
        library = pathlib.Path(setting("NVRTC_LIBRARY"))
        for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(builtins)
        nvrtc = ctypes.CDLL(library)
        norm = json.loads(corpus("instancenorm_backward").read_text())
        for tensor in norm["tensors"]:
            tensor.pop("values", None)
            if tensor["dim"][2] > 1:
                tensor |= packed(tensor["name"], [*tensor["dim"][:2], 4096, 4096], kind="f32")
                tensor["output"] = tensor["name"] in norm["ops"][0]["out"]
        for case in (addition([2, 32800, 32800]), backward_attention(65536, 65536), norm):
            result = self.export(0, case)
            self.assertLess(len(result.stdout), 45_000)
            self.assertIn("and that every element is written", result.stderr)
            source, program = kernels_of(result.stdout).encode(), ctypes.c_void_p()
            nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"checks.cu", 0, None, None)
            options = (ctypes.c_char_p * 3)(b"-arch=sm_90", b"-std=c++17", b"-default-device")
            failed = nvrtc.nvrtcCompileProgram(program, 3, options)
            log = ctypes.create_string_buffer(1 << 20)
            nvrtc.nvrtcGetProgramLog(program, log)
            self.assertEqual(failed, 0, log.value.decode())

    def test_export_runs_the_case_to_find_its_wrong_elements(self):
        tensors = [packed(name, [9, 1024, 1024], name == "y") for name in "xy"]
        case = {"format": 1, "tensors": tensors, "ops": [{"op": "neg", "in": ["x"], "out": ["y"]}]}
        # export uses the worker that is in the same folder as the program.
        (self.folder / "bin").mkdir()
        shutil.copy(PROGRAM, self.folder / "bin")
        (self.folder / "bin/tensorsift_worker").symlink_to(BUILD / "bin/fake_worker")
        command = ["bin/tensorsift", "export", self.write("neg.json", case), "--as", "python"]
        result = self.run_program(0, *command, env={"FAKE_FAULT": "unwritten_inside"})
        self.assertIn("It compares 1 elements that were seen to be wrong", result.stderr)
        self.assertIn('PLAN = "eng1_k1=1"', result.stdout)

    def test_a_name_stays_text(self):
        name = '""" )kernels" {{>kernels.cu}} {{#large}}\n'
        case = json.loads(json.dumps(addition([2, 3, 8])).replace('"y"', json.dumps(name)))
        self.assertIn(repr(name), self.run_on_mock(1, case, self.large_program(case), "last"))

    def test_what_cannot_be_made_is_refused_with_its_cause(self):
        overlapping = addition([8, 1024, 1024])
        overlapping["tensors"][0]["stride"] = [1, 1, 1]
        special = addition([8, 1024, 1024]) | {"data": {"seed": 1, "pattern": "special"}}
        for case, cause in (
            (overlapping, "'a' overlaps itself"),
            (special, "pattern special"),
            (addition([8, 1024, 1024], "i4"), "less than a byte"),
        ):
            self.assertIn(cause, self.export(2, case).stderr)


if __name__ == "__main__":
    unittest.main()
