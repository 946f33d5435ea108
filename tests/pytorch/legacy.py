"""The ops of cuDNN's legacy calls in PyTorch's terms. Gradients come from autograd."""

import math

import ops
import torch
from torch.nn import functional as F
from torch.nn.utils import rnn as sequences

# The ops whose backward pass takes everything but dy from its forward op.
FOLLOWERS = ("rnn_backward", "activation_backward", "resample_backward")
RNN_OPERANDS = ("w_deeper", "w_projection", "input_bias", "hidden_bias", "hx", "cx")


def rnn(op, x, named):
    """Returns y, hy and, for an LSTM, cy. `named` has all the weights and states."""
    directions, (count, gates, outputs) = len(named["w_input"]), named["w_hidden"].shape
    weights = []
    for i in range(count):
        inputs = named["w_input"][i] if i < directions else named["w_deeper"][i - directions]
        weights += [inputs, named["w_hidden"][i]]
        for name in ("input_bias", "hidden_bias"):
            weights.append(named[name][i, :, 0] if name in named else x.new_zeros(gates))
        weights += [named["w_projection"][i]] if "w_projection" in named else []
    lengths = torch.tensor(op.get("lengths", [len(x)] * x.shape[1]))
    if op.get("packed"):
        sizes = (lengths > torch.arange(lengths[0])[:, None]).sum(1)
        packed, order = sequences.PackedSequence(x[:, 0], sizes), torch.arange(len(lengths))
    else:
        packed = sequences.pack_padded_sequence(x, lengths, enforce_sorted=False)
        order = packed.sorted_indices
    states = [named[name][:, order] for name in ("hx", "cx") if name in named]
    function = getattr(torch, {"relu": "rnn_relu", "tanh": "rnn_tanh"}.get(op["mode"], op["mode"]))
    settings = True, count // directions, 0.0, False, directions == 2
    start = states if op["mode"] == "lstm" else states[0]
    y, *finals = function(packed.data, packed.batch_sizes, start, weights, *settings)
    if not op.get("packed"):
        fill = op.get("padding_fill", 0.0)
        y = sequences.pad_packed_sequence(packed._replace(data=y), False, fill, len(x))[0]
    return [y.reshape(len(x), -1, directions * outputs)] + [
        final[:, order.argsort()] for final in finals
    ]


def rnn_operands(op, values):
    x, w_input, w_hidden = (values[name] for name in op["in"])
    named = {"w_input": w_input, "w_hidden": w_hidden}
    named |= {name: values[op[name]] for name in RNN_OPERANDS if name in op}
    count, batch = len(w_hidden), len(op["lengths"]) if "lengths" in op else x.shape[1]
    named.setdefault("hx", x.new_zeros(count, batch, w_hidden.shape[2]))
    if op["mode"] == "lstm":
        named.setdefault("cx", x.new_zeros(count, batch, w_hidden.shape[1] // 4))
    return x, named


def rnn_backward(op, forward, values):
    x, named = rnn_operands(forward, values)
    upstream = [values[op["in"][0]]] + [
        values[op[key]] if key in op else torch.zeros_like(named[state])
        for key, state in (("dhy", "hx"), ("dcy", "cx"))
        if state in named
    ]
    dx, *rest = ops.gradients(
        lambda x, *leaves: rnn(forward, x, dict(zip(named, leaves, strict=True))),
        [x, *named.values()],
        upstream,
    )
    return [dx], {f"d{name}": gradient for name, gradient in zip(named, rest, strict=True)}


def ctc_loss(op, x):
    lengths = op.get("input_lengths", [len(x)] * x.shape[1])
    labels = torch.tensor(op["labels"], dtype=torch.int64)

    def losses(x):
        return F.ctc_loss(x.log_softmax(2), labels, lengths, op["label_lengths"], reduction="none")

    return [losses(x)], {"gradient": ops.gradients(losses, [x], x.new_ones(x.shape[1]))[0]}


def softmax(op, *operands):
    shape, is_log = operands[0].shape, op.get("algorithm") == "log"
    if op.get("mode") == "instance":
        operands = [operand.flatten(1) for operand in operands]
    if op["op"] == "softmax":
        result = (F.log_softmax if is_log else F.softmax)(operands[0], 1)
    else:
        function = torch._log_softmax_backward_data if is_log else torch._softmax_backward_data
        result = function(*operands, 1, torch.float64)
    return result.reshape(shape)


def grid(name, operands, shape):
    def sample(x, coordinates):
        return F.grid_sample(x, coordinates, align_corners=True)

    def generate(theta, size):
        return F.affine_grid(theta, (size[0], 1, size[1], size[2]), align_corners=True)

    if name == "grid_sample":
        return [sample(*operands)]
    if name == "grid_sample_backward":
        return ops.gradients(sample, operands[1:], operands[0])
    if name == "affine_grid":
        return [generate(operands[0], shape)]
    theta = operands[0].new_zeros(shape)
    return ops.gradients(lambda leaf: generate(leaf, operands[0].shape), [theta], operands[0])


def apply(op, forward, values, shape):
    """The results of an op that only the legacy calls have, or None for any other op."""
    name, operands = op["op"], [values[key] for key in op["in"]]
    if name == "rnn":
        y, *finals = rnn(op, *rnn_operands(op, values))
        return [y], dict(zip(("hy", "cy"), finals, strict=False))
    if name == "rnn_backward":
        return rnn_backward(op, forward, values)
    if name == "ctc_loss":
        return ctc_loss(op, *operands)
    if name.startswith("softmax"):
        return [softmax(op, *operands)], {}
    if "grid" in name:
        return grid(name, operands, shape), {}
    if name not in FOLLOWERS:
        return None

    def again(x):
        if name == "activation_backward":
            return ops.pointwise(forward, [x])
        return ops.resample(forward, x)["y"].nan_to_num(0, math.inf, 0)

    return ops.gradients(again, [values[forward["in"][0]]], operands[0]), {}
