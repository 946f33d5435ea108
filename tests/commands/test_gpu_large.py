"""Faults planted in cuDNN's own results, at real sizes."""

import json
import math
import os
import random
import unittest

import legacy_cases
from harness import BUILD, CommandTest, corpus, lines


def tensor(name, dim, kind="f16", **more):
    return legacy_cases.tensor(name, dim, kind, **more)


def image(name, dim, kind="f16", **more):
    return tensor(name, dim, kind, channels_last=True, **more)


def op(name, inputs, result="y", **attributes):
    return {"op": name, "in": inputs, "out": [result], **attributes}


def families(x):
    """Tensors and ops, where x is the first tensor's name and the output is y."""
    pixels, tokens, heads = [33, 64, 360, 360], [1, 66000, 4096], [65, 32, 1024, 128]
    y, w = image("y", pixels, output=True), image("w", [64, 64, 3, 3])
    rows = tensor("y", tokens, output=True)
    per_row = [tensor(name, [1, 1, 4096]) for name in ("scale", "bias")]
    epsilon = tensor("epsilon", [1, 1, 1], "f32", by_value=True)
    keys = [tensor(name, [65, 32, 64, 128]) for name in "kv"]
    return {
        "fprop": ([image(x, pixels), w, y], [op("conv_fprop", [x, "w"], padding=[1, 1])]),
        "dgrad": ([image(x, pixels), w, y], [op("conv_dgrad", [x, "w"], padding=[1, 1])]),
        "wgrad": (
            [
                image(x, [1, 16392, 4, 4]),
                image("b", [1, 16384, 4, 4]),
                image("y", [16392, 16384, 1, 1], output=True),
            ],
            [op("conv_wgrad", [x, "b"])],
        ),
        "matmul": (
            [tensor(x, [1, 66000, 64]), tensor("b", [1, 64, 4096]), rows],
            [op("matmul", [x, "b"])],
        ),
        "attention": (
            [tensor(x, heads), *keys, tensor("y", heads, output=True)],
            [op("sdpa", [x, "k", "v"], scale=0.125)],
        ),
        "attention_backward": (
            [tensor(name, heads) for name in (x, "o", "do")]
            + [*keys, tensor("stats", [*heads[:3], 1], "f32"), tensor("y", heads, output=True)]
            + [{**key, "name": "d" + key["name"], "output": True} for key in keys],
            [
                op("sdpa_backward", [x, "k", "v", "o", "do", "stats"], scale=0.125)
                | {"out": ["y", "dk", "dv"]}
            ],
        ),
        "norm": (
            [tensor(x, tokens), *per_row, epsilon, rows],
            [op("layernorm", [x, "scale", "bias", "epsilon"])],
        ),
        "pooling": (
            [image(x, [33, 64, 361, 361]), y],
            [op("resample", [x], mode="maxpool", window=[2, 2], padding_mode="neg_inf")],
        ),
        "reduction": (
            [image(x, [33, 4, 2880, 2880]), image("y", [33, 1, 2880, 2880], "f32", output=True)],
            [op("reduction", [x], mode="add")],
        ),
        "pointwise": ([image(x, pixels), image("b", pixels), y], [op("add", [x, "b"])]),
        "fusion": (
            [image(x, pixels), w, image("b", [1, 64, 1, 1]), y]
            + [image(name, pixels, "f32") for name in ("sum", "biased")],
            [
                op("conv_fprop", [x, "w"], "sum", padding=[1, 1]),
                op("add", ["sum", "b"], "biased"),
                op("relu_fwd", ["biased"]),
            ],
        ),
    }


class PlantedFaultTest(CommandTest):
    def setUp(self):
        super().setUp()
        probe = self.tensorsift(None, "replay", "--json", corpus("transpose"))
        if not lines(probe)[0]["environment"]["gpu"]:
            self.skipTest("there is no GPU")

    def replay_planted(self, names, offset):
        flags = ["--json", "--plans", "first", "--worker", BUILD / "bin/planting_worker"]
        result = self.tensorsift(None, "replay", *flags, *names, env={"PLANT_AT": str(offset)})
        self.assertEqual(len(lines(result)), len(names), result.stderr)
        return lines(result)

    def test_each_fault_is_caught_in_each_legacy_call(self):
        verdicts = {
            "right": "pass",
            "wrong": "mismatch",
            "unwritten": "mismatch",
            "past_end": "device_fault",
        }
        names = []
        for call, case in legacy_cases.all_cases(large=True).items():
            text = json.dumps(case)
            if '"dx"' in text:
                text = text.replace('"y"', '"forward_y"').replace('"dx"', '"y"')
            first = json.dumps(case["tensors"][0]["name"])
            for fault in verdicts:
                names.append(f"{call}.{fault}.json")
                self.write(names[-1], text.replace(first, f'"{fault}"'))
        for line in self.replay_planted(names, 1001):
            call, fault, _ = line["case"].split(".")
            # This call of cuDNN's varies between runs by itself.
            varies = (call, fault) == ("affine_grid_backward", "right")
            with self.subTest(line["case"]):
                allowed = [verdicts[fault]] + ["nondeterministic"] * varies
                self.assertIn(line["verdict"], allowed, line["reason"])
                if verdicts[fault] == "mismatch":
                    self.assertRegex(line["reason"], r": 1 of \d+ elements of 'y' are wrong")

    def test_each_fault_is_caught_and_located_in_each_family(self):
        offset = random.Random(os.environ.get("PLANT_SEED", "1")).randrange(2**28)
        outputs = {}
        for fault in ("right", "wrong", "unwritten", "past_end"):
            for family, (tensors, ops) in families(fault).items():
                name = f"{family}.{fault}.json"
                self.write(name, {"format": 1, "tensors": tensors, "ops": ops})
                outputs[name] = next(entry for entry in tensors if entry["name"] == "y")
        for line in self.replay_planted(outputs, offset):
            y, fault = outputs[line["case"]], line["case"].split(".")[1]
            count = math.prod(y["dim"])
            index = [
                offset // step % size for size, step in zip(y["dim"], y["stride"], strict=True)
            ]
            wrong = f"1 of {count} elements of 'y' are wrong"
            verdict, words = {
                "right": ("pass", "every check held"),
                "wrong": ("mismatch", f"{wrong}: {index} is -12288, expected"),
                "unwritten": ("mismatch", f"{wrong} (1 unwritten): {index} is unwritten"),
                "past_end": ("device_fault", "on plain cudaMalloc buffers: out_of_bounds"),
            }[fault]
            with self.subTest(line["case"]):
                self.assertGreater(count, 2**28)
                self.assertEqual(line["verdict"], verdict, line["reason"])
                self.assertIn(words, line["reason"])


if __name__ == "__main__":
    unittest.main()
