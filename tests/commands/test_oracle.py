"""Holds the oracle against answers worked out here, from the ops' definitions."""

import itertools
import json
import math
import statistics
import unittest

from harness import ROOT, CommandTest, corpus, lines


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def indices(dim):
    return itertools.product(*map(range, dim))


ACTIVATIONS = {
    "relu": (
        {"lower_clip": -0.5, "upper_clip": 1.5, "lower_clip_slope": 0.25},
        lambda x: -0.5 + 0.25 * (x + 0.5) if x < -0.5 else min(x, 1.5),
    ),
    "tanh": ({}, math.tanh),
    "sigmoid": ({}, sigmoid),
    "elu": ({"alpha": 0.5}, lambda x: x if x > 0 else 0.5 * (math.exp(x) - 1)),
    "gelu": ({}, lambda x: x * statistics.NormalDist().cdf(x)),
    "gelu_approx_tanh": (
        {},
        lambda x: x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    ),
    "softplus": ({"beta": 2}, lambda x: math.log(1 + math.exp(2 * x)) / 2),
    "swish": ({"beta": 2}, lambda x: x * sigmoid(2 * x)),
}

# By the pattern of data that suits them.
POINTWISE = {
    "random": {
        "identity": lambda x: x,
        "abs": abs,
        "neg": lambda x: -x,
        "ceil": math.ceil,
        "floor": math.floor,
        "cos": math.cos,
        "sin": math.sin,
        "tan": math.tan,
        "erf": math.erf,
        "exp": math.exp,
        "reciprocal": lambda x: 1 / x,
    },
    "positive": {"log": math.log, "sqrt": math.sqrt, "rsqrt": lambda x: x**-0.5},
    "integers": {"logical_not": lambda x: not x},
}
BINARY = {
    "random": {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "div": lambda a, b: a / b,
        "mod": math.fmod,
        "add_square": lambda a, b: a + b * b,
        "max": max,
        "min": min,
    },
    "positive": {"pow": pow},
    "integers": {
        "cmp_eq": lambda a, b: a == b,
        "cmp_neq": lambda a, b: a != b,
        "cmp_gt": lambda a, b: a > b,
        "cmp_ge": lambda a, b: a >= b,
        "cmp_lt": lambda a, b: a < b,
        "cmp_le": lambda a, b: a <= b,
        "logical_and": lambda a, b: bool(a and b),
        "logical_or": lambda a, b: bool(a or b),
    },
}
REDUCTIONS = {
    "add": sum,
    "mul": math.prod,
    "min": min,
    "max": max,
    "amax": lambda xs: max(map(abs, xs)),
    "avg": statistics.mean,
    "norm1": lambda xs: sum(map(abs, xs)),
    "norm2": lambda xs: math.hypot(*xs),
    "mul_no_zeros": lambda xs: math.prod(x for x in xs if x),
}


class Array:
    """Row-major values that broadcast along axes of size 1."""

    def __init__(self, dim, values):
        self.dim, self.values = dim, values

    def __getitem__(self, index):
        position = 0
        for size, i in zip(self.dim, index, strict=True):
            position = position * size + (i if size > 1 else 0)
        return self.values[position]


def attend(q, k, v, bias, at):
    """Causal attention with two query heads for each key head, at scale -0.5."""
    b, h, row, column = at
    weights = [
        math.exp(
            -0.5 * sum(q[b, h, row, d] * k[b, h // 2, key, d] for d in range(q.dim[3]))
            + bias[b, h, row, key]
        )
        for key in range(row + 1)
    ]
    return sum(w * v[b, h // 2, key, column] for key, w in enumerate(weights)) / sum(weights)


class OracleTest(CommandTest):
    def evaluate(self, ops, inputs, outputs, pattern="random", types=None, virtual=None):
        shapes = {**inputs, **(virtual or {}), **outputs}
        tensors = [
            {"name": n, "type": (types or {}).get(n, "f32"), "dim": dim, "output": n in outputs}
            for n, dim in shapes.items()
        ]
        case = {"format": 1, "tensors": tensors, "ops": ops, "data": {"pattern": pattern}}
        result = self.tensorsift(0, "oracle", "--json", "--inputs", self.write("case.json", case))
        return {name: Array(shapes[name], values) for name, values in lines(result)[0].items()}

    def expect(self, result, answer):
        for index in indices(result.dim):
            wanted = answer(index)
            self.assertAlmostEqual(result[index], wanted, delta=2e-6 * (1 + abs(wanted)))

    def check_pointwise(self, mode, operands, function, pattern, **attributes):
        with self.subTest(mode):
            inputs = dict(zip("abc"[:operands], [[3, 4, 9], [3, 1, 9], [1, 4, 9]], strict=False))
            op = {"op": mode, "in": list(inputs), "out": ["y"], **attributes}
            t = self.evaluate([op], inputs, {"y": [3, 4, 9]}, pattern)
            self.expect(t["y"], lambda at: function(*(t[name][at] for name in inputs)))
        return mode

    def printed(self, name):
        result = self.tensorsift(0, "oracle", "--json", "--inputs", corpus(name))
        return {name: list(map(float, values)) for name, values in lines(result)[0].items()}

    def test_what_nvidia_defines_at_the_edges(self):
        self.assertEqual(set(self.printed("sdpa_zero_keys")["o"][:512]), {0})
        backward = self.printed("sdpa_backward_zero_keys")
        self.assertEqual(set(backward["stats"][:8]), {-math.inf})
        for gradient in ("dq", "dk", "dv"):
            self.assertEqual(set(backward[gradient][:512]), {0})
        self.assertEqual(self.printed("sdpa_stats_no_queries")["stats"][0], -math.inf)

    def test_upsampling_puts_every_second_place_on_a_pixel(self):
        op = {"op": "upsample_bilinear", "in": ["x"], "out": ["y"]}
        t = self.evaluate([op], {"x": [1, 2, 3, 4]}, {"y": [1, 2, 6, 8]})

        def mean(at):
            rows, columns = (
                {i // 2, min((i + 1) // 2, n)} for i, n in zip(at[2:], (2, 3), strict=True)
            )
            return statistics.mean(t["x"][0, at[1], i, j] for i in rows for j in columns)

        self.expect(t["y"], mean)

    def test_all_50_pointwise_modes(self):
        checked = [
            self.check_pointwise("binary_select", 3, lambda a, b, c: a if c else b, "integers")
        ]
        for operands, table in ((1, POINTWISE), (2, BINARY)):
            for pattern, modes in table.items():
                checked += [self.check_pointwise(m, operands, f, pattern) for m, f in modes.items()]
        for name, (attributes, f) in ACTIVATIONS.items():

            def gradient(dy, x, f=f):
                return dy * (f(x + 1e-6) - f(x - 1e-6)) / 2e-6

            checked.append(self.check_pointwise(f"{name}_fwd", 1, f, "random", **attributes))
            checked.append(self.check_pointwise(f"{name}_bwd", 2, gradient, "random", **attributes))
        op = {"op": "gen_index", "in": ["a"], "out": ["y"], "axis": 1}
        self.expect(self.evaluate([op], {"a": [2, 3, 4]}, {"y": [2, 3, 4]})["y"], lambda at: at[1])
        self.assertEqual(len({*checked, "gen_index"}), 50)

    def test_all_9_reductions(self):
        for mode, fold in REDUCTIONS.items():
            with self.subTest(mode):
                op = {"op": "reduction", "in": ["x"], "out": ["y"], "mode": mode}
                t = self.evaluate([op], {"x": [2, 20, 3]}, {"y": [1, 20, 1]})
                groups = [[t["x"][i, j, k] for i, k in indices([2, 3])] for j in range(20)]
                self.expect(t["y"], lambda at, fold=fold, groups=groups: fold(groups[at[1]]))

    def test_mul_no_zeros_skips_zeros(self):
        x = {"name": "x", "type": "f32", "dim": [4], "values": [2, 0, -3, 0]}
        y = {"name": "y", "type": "f32", "dim": [1], "output": True}
        op = {"op": "reduction", "in": ["x"], "out": ["y"], "mode": "mul_no_zeros"}
        path = self.write("case.json", {"format": 1, "tensors": [x, y], "ops": [op]})
        self.assertEqual(lines(self.tensorsift(0, "oracle", "--json", path)), [{"y": [-6]}])

    def test_a_broadcast_matmul_fused_with_a_bias_and_a_relu(self):
        ops = [
            {"op": "relu_fwd", "in": ["s"], "out": ["y"]},
            {"op": "matmul", "in": ["a", "b"], "out": ["p"]},
            {"op": "add", "in": ["p", "c"], "out": ["s"]},
        ]
        inputs = {"a": [2, 1, 3, 5], "b": [1, 3, 5, 4], "c": [1, 1, 1, 4]}
        shape = [2, 3, 3, 4]
        t = self.evaluate(ops, inputs, {"y": shape}, virtual={"p": shape, "s": shape})

        def answer(at):
            i, j, m, n = at
            return max(
                sum(t["a"][i, j, m, k] * t["b"][i, j, k, n] for k in range(5)) + t["c"][at], 0
            )

        self.expect(t["y"], answer)

    def test_a_grouped_strided_dilated_padded_convolution(self):
        window = {"padding": [2, 1], "stride": [2, 1], "dilation": [1, 2]}
        op = {"op": "conv_fprop", "in": ["x", "w"], "out": ["y"], **window}
        t = self.evaluate([op], {"x": [2, 4, 5, 6], "w": [6, 2, 3, 2]}, {"y": [2, 6, 4, 6]})

        def answer(at):
            n, k, p, q = at
            taps = [(c, r, s, 2 * p - 2 + r, q - 1 + 2 * s) for c, r, s in indices([2, 3, 2])]
            return sum(
                t["x"][n, k // 3 * 2 + c, h, w] * t["w"][k, c, r, s]
                for c, r, s, h, w in taps
                if 0 <= h < 5 and 0 <= w < 6
            )

        self.expect(t["y"], answer)

    ATTENTION = {"scale": -0.5, "causal": True, "bias": "bias"}
    OPERANDS = {"q": [2, 4, 3, 2], "k": [2, 2, 4, 2], "v": [2, 2, 4, 3], "bias": [1, 4, 3, 4]}

    def test_causal_biased_grouped_attention(self):
        op = {"op": "sdpa", "in": ["q", "k", "v"], "out": ["o"], **self.ATTENTION}
        t = self.evaluate([op], self.OPERANDS, {"o": [2, 4, 3, 3]})
        self.expect(t["o"], lambda at: attend(t["q"], t["k"], t["v"], t["bias"], at))

    def test_attention_gradients_against_finite_differences(self):
        given = {"o": [2, 4, 3, 3], "do": [2, 4, 3, 3], "stats": [2, 4, 3, 1]}
        gradients = {f"d{name}": self.OPERANDS[name] for name in "qkv"}
        op = {"op": "sdpa_backward", "in": [*"qkv", *given], "out": [*gradients], **self.ATTENTION}
        t = self.evaluate([op], {**self.OPERANDS, **given}, gradients)

        def loss(values, position, step):
            values[position] += step
            total = sum(
                t["do"][at] * attend(t["q"], t["k"], t["v"], t["bias"], at)
                for at in indices(given["o"])
            )
            values[position] -= step
            return total

        for name in "qkv":
            for i, gradient in enumerate(t[f"d{name}"].values):
                slope = (loss(t[name].values, i, 1e-5) - loss(t[name].values, i, -1e-5)) / 2e-5
                self.assertAlmostEqual(gradient, slope, delta=1e-5)

    def test_the_answers_that_pytorch_gave(self):
        entries = json.loads((ROOT / "tests/data/pytorch_answers.json").read_text())
        self.assertGreater(len(entries), 40)
        for entry in entries:
            with self.subTest(entry["case"]["ops"]):
                case = self.write("case.json", entry["case"])
                printed = lines(self.tensorsift(0, "oracle", "--json", case))[0]
                for name, answers in entry["answers"].items():
                    size = max([1] + [abs(x) for x in answers if x is not None])
                    for ours, theirs in zip(printed[name], answers, strict=True):
                        if theirs is not None:
                            self.assertAlmostEqual(float(ours), theirs, delta=1e-9 * size)

    def test_a_relu_in_f64_does_not_clip_at_the_largest_f32(self):
        tensors = [
            {"name": "x", "type": "f64", "dim": [1, 1, 2], "values": [1e60, -1e60]},
            {"name": "y", "type": "f64", "dim": [1, 1, 2], "output": True},
        ]
        ops = [{"op": "relu_fwd", "in": ["x"], "out": ["y"], "compute": "f64"}]
        case = self.write("case.json", {"format": 1, "tensors": tensors, "ops": ops})
        self.assertEqual(lines(self.tensorsift(0, "oracle", "--json", case))[0]["y"], [1e60, 0])

    def test_an_experts_dweight_sums_over_its_own_tokens(self):
        op = {"op": "moe_grouped_matmul_bwd", "in": ["do", "x", "firsts"], "out": ["dw"]}
        inputs = {"do": [1, 9, 4], "x": [1, 9, 3], "firsts": [12, 1, 1]}
        t = self.evaluate([op], inputs, {"dw": [12, 3, 4]}, types={"firsts": "i32"})
        firsts = [*map(int, t["firsts"].values), 9]
        self.expect(
            t["dw"],
            lambda at: sum(
                t["x"][0, i, at[1]] * t["do"][0, i, at[2]]
                for i in range(*firsts[at[0] : at[0] + 2])
            ),
        )

    def test_an_mma(self):
        op = {"op": "mma", "in": ["a", "b", "c"], "out": ["d"], "shape": [16, 8, 8]}
        inputs = {"a": [16, 8], "b": [8, 8], "c": [16, 8]}
        t = self.evaluate([op], inputs, {"d": [16, 8]}, types={"a": "bf16", "b": "bf16"})
        self.expect(
            t["d"],
            lambda at: sum(t["a"][at[0], k] * t["b"][k, at[1]] for k in range(8)) + t["c"][at],
        )

    def test_add_column(self):
        result = self.tensorsift(0, "oracle", "--json", corpus("add_column"))
        self.assertEqual(lines(result), [{"y": [11, 12, 23, 24]}])

    def test_generated_data_never_changes(self):
        golden = {
            "integers": [-7, 5, -4, 7, -4, 2],
            "random": [0.06884765625, 0.361328125, -0.2216796875, 0.0283203125, 1.25, 1.3828125],
            "positive": [1.28125, 1.4296875, 1.140625, 1.265625, 1.875, 1.9375],
        }
        op = {"op": "neg", "in": ["x"], "out": ["y"]}
        for pattern, values in golden.items():
            t = self.evaluate([op], {"x": [6]}, {"y": [6]}, pattern, types={"x": "bf16"})
            self.assertEqual(t["x"].values, values, pattern)


if __name__ == "__main__":
    unittest.main()
