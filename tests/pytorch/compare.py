"""Holds the oracle against PyTorch in float64, on generated cases of each family.

Usage: python3 tests/pytorch/compare.py [--count 200] [--save tests/data/pytorch_answers.json]

It needs PyTorch and a build, but no GPU. --save keeps PyTorch's answers to one small case of each
op and attribute, which the ordinary tests then check without PyTorch.
"""

import argparse
import collections
import json
import math
import pathlib
import subprocess
import sys
import tempfile

import attention
import legacy
import norms
import ops
import torch

PROGRAM = pathlib.Path(__file__).resolve().parents[2] / "build/bin/tensorsift"
FOCUSES = (
    "broadcast reduction matmul mma conv attention norm resample movement block_scale moe fusion "
    "legacy framework"
)
TOLERANCE = 1e-9  # Of an output's largest magnitude, or of 1.
NAMED_INPUTS = (
    "bias sink q_lengths kv_lengths k_table v_table dropout_mask dropout_scale token_index "
    "running_mean running_variance momentum token_ks k_override scale_tensor soft_cap "
    "score_factor score_term block_mask cu_q_lengths cu_kv_lengths epsilon"
)
NAMED_RESULTS = (
    "stats max sum_exp dbias dsink mean inv_variance next_mean next_variance index gradient hy cy "
    "dhx dcx dw_input dw_hidden dw_deeper dw_projection dinput_bias dhidden_bias"
)
# The focus `legacy` is compared on --count cases of each of these kinds of op.
LEGACY_KINDS = (
    "batchnorm rnn ctc_loss affine_grid grid_sample softmax activation_backward resample_backward"
)


def apply(op, operands, named, tensors):
    """The op's results: those in order, and those that attributes may name."""
    name, shape = op["op"], tensors[op["out"][0]]["dim"]
    if op.get("per_activation"):
        # Each activation is then a channel of its own.
        operands = [operand.flatten(1) for operand in operands]
    if name.startswith("sdpa"):
        return attention.attention(op, operands, named)
    if "norm" in name or name in ("genstats", "bn_finalize", "dbn_weight"):
        return norms.norm(name, operands, named)
    if name == "resample":
        results = ops.resample(op, operands[0])
        return [results["y"]], results
    if name in ("reshape", "slice", "concatenate", "transpose"):
        result = ops.movement(op, operands, [tensors[op[side][0]] for side in ("in", "out")])
    elif name.startswith("conv"):
        result = ops.conv(op, operands, shape)
    elif name in ("matmul", "mma"):
        result = sum(operands[2:], ops.matmul(*operands[:2], named))
    elif name.startswith("upsample"):
        result = ops.upsample(op, *operands)
    elif name.startswith("rope"):
        result = ops.rope(op, *operands)
    elif "token_ks" in op:
        result = ops.scatter(op, ops.grouped_matmul(*operands, None), named)
    elif name == "reduction":
        result = ops.reduction(op, operands[0], shape)
    elif name == "block_scale_dequantize":
        result = ops.dequantize(op, *operands)
    elif name == "moe_grouped_matmul_bwd":
        weights = torch.zeros(shape, dtype=operands[1].dtype, requires_grad=True)
        output = ops.grouped_matmul(operands[1], weights, operands[2], None)
        (result,) = torch.autograd.grad(output, weights, operands[0])
    elif name == "moe_grouped_matmul":
        result = ops.grouped_matmul(*operands, named.get("token_index"))
    else:
        result = ops.pointwise(op, operands)
    return [result], {}


def evaluate(case, printed):
    tensors = {tensor["name"]: tensor for tensor in case["tensors"]}
    made = {name for op in case["ops"] for name in op["out"]}
    values = {
        name: torch.tensor([float(x) for x in printed[name]], dtype=torch.float64).reshape(
            tensor["dim"]
        )
        for name, tensor in tensors.items()
        if name not in made and not tensor.get("output")
    }
    waiting = list(case["ops"])
    while waiting:
        op = next(op for op in waiting if all(name in values for name in op["in"]))
        waiting.remove(op)
        named = {key: values[op[key]] for key in NAMED_INPUTS.split() if key in op}
        if op["op"] == "block_scale_quantize" or "dropout" in op:
            raise ops.Inexpressible
        forward = next((other for other in case["ops"] if op["in"][-1] in other["out"]), None)
        if forward and forward["op"] == "batchnorm" and op["op"] == "batchnorm_backward":
            named["forward_epsilon"] = values[forward["in"][3]].item()
        results, more = legacy.apply(op, forward, values, tensors[op["out"][0]]["dim"]) or apply(
            op, [values[name] for name in op["in"]], named, tensors
        )
        pairs = list(zip(op["out"], results, strict=False))
        for name, result in pairs + [
            (op[key], more[key]) for key in NAMED_RESULTS.split() if key in op
        ]:
            values[name] = result.reshape(tensors[name]["dim"])
    return {
        name: values[name].flatten() for name, tensor in tensors.items() if tensor.get("output")
    }


def widened(case):
    """With nothing left to round, and nothing shared that should follow from other inputs."""
    case.pop("use", None)
    mma = case["ops"][0]["op"] == "mma"
    if mma:
        # Its types are part of its shape, so it gets data that they hold exactly.
        case["data"] = {"pattern": "integers"}
    if "api" in case and any(op["op"] == "relu_bwd" for op in case["ops"]):
        # Normalised integers are often 0 but for rounding, where a ReLU has either slope.
        case["data"] = {**case.get("data", {}), "pattern": "random"}
    counts = set() if "api" in case else {"i32", "i64", "bool"}
    masks = {op.get("block_mask") for op in case["ops"]}
    for tensor in case["tensors"]:
        if not mma and tensor["type"] not in counts and tensor["name"] not in masks:
            tensor["type"] = "f64"
        tensor.pop("reordering", None)
        if (
            not tensor.get("output")
            and "api" not in case
            and "ragged_offset" not in tensor
            and "reshape" not in str(case["ops"])
        ):
            del tensor["stride"]
    for op in [] if mma else case["ops"]:
        op["compute"] = "f64"
        # In f32 these two are not quite reciprocal, and o would not be the forward pass's.
        for position in (11, 13) if op["op"] == "sdpa_fp8_backward" else ():
            next(t for t in case["tensors"] if t["name"] == op["in"][position]).pop("values", None)
    return case


def run(*arguments):
    return subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)


def differences(printed, answers):
    """How many elements the oracle defines, and the largest error among them."""
    compared, worst = 0, 0.0
    for name, answer in answers.items():
        oracle = torch.tensor([float(x) for x in printed[name]], dtype=torch.float64)
        defined = oracle.isfinite()
        if defined.any():
            error = (oracle - answer)[defined].abs().nan_to_num(math.inf).max()
            worst = max(worst, error.item() / max(oracle[defined].abs().max().item(), 1))
            compared += int(defined.sum())
    return compared, worst


def keep_if_smallest(kept, case, printed, answers):
    size = sum(math.prod(tensor["dim"]) for tensor in case["tensors"] if tensor.get("output"))
    defined = {
        name: [
            x if math.isfinite(float(ours)) else None
            for x, ours in zip(answer.tolist(), printed[name], strict=True)
        ]
        for name, answer in answers.items()
    }
    if len({x for values in defined.values() for x in values}) < 6:
        return
    for op in case["ops"]:
        for key in [
            op["op"],
            *(f"{op['op']} {key}" for key in op if key not in ("op", "in", "out", "compute")),
        ]:
            if size < kept.get(key, (math.inf,))[0]:
                kept[key] = (
                    size,
                    json.dumps({"case": case, "answers": defined}, separators=(",", ":")),
                )


def compare_focus(focus, count, folder, kept, kind=""):
    """With `kind`, only the cases that have an op whose name starts so are compared."""
    totals = collections.Counter()
    for path in sorted(folder.glob(f"{focus}_*.json")):
        if totals["cases"] == count:
            break
        if f'"op": "{kind}' not in path.read_text().replace('"op":"', '"op": "'):
            continue
        if run("check", path).stdout.count(": invalid"):
            continue
        case = widened(json.loads(path.read_text()))
        if max(max(tensor["dim"]) for tensor in case["tensors"]) > 65535:
            continue
        path.write_text(json.dumps(case))
        printed = json.loads(run("oracle", "--json", "--inputs", path).stdout)
        try:
            answers = evaluate(case, printed)
        except ops.Inexpressible:
            totals["inexpressible"] += 1
            continue
        compared, worst = differences(printed, answers)
        totals.update(cases=compared > 0, elements=compared, wrong=worst > TOLERANCE)
        if worst > TOLERANCE:
            print(f"off by {worst:.3g}: {json.dumps(case)}")
        elif focus not in ("broadcast", "fusion"):
            keep_if_smallest(kept, case, printed, answers)
    print(f"{kind or focus}: {dict(totals)}", flush=True)
    return totals["cases"] == count and totals["wrong"] == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="cases of each focus")
    parser.add_argument("--focus", default=FOCUSES.replace(" ", ","))
    parser.add_argument("--save", type=pathlib.Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    kept = {}
    with tempfile.TemporaryDirectory() as folder:
        agreed = []
        for focus in arguments.focus.split(","):
            kinds = LEGACY_KINDS.split() if focus == "legacy" else [""]
            drawn = 8 * arguments.count * len(kinds)
            run("generate", "--focus", focus, "--count", drawn, "--seed", 1, "--out", folder)
            agreed += [
                compare_focus(focus, arguments.count, pathlib.Path(folder), kept, kind)
                for kind in kinds
            ]
    if arguments.save:
        entries = sorted({entry for size, entry in kept.values() if size <= 300})
        arguments.save.write_text("[\n" + ",\n".join(entries) + "\n]\n")
    print(f"PyTorch {torch.__version__}")
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
