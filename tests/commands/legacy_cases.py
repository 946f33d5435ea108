"""A case for each legacy call, written out by hand, at a small size or at a real one."""

import math


def tensor(name, dim, kind="f32", channels_last=False, **more):
    order = [0, *range(2, len(dim)), 1] if channels_last else range(len(dim))
    stride, step = [0] * len(dim), 1
    for axis in reversed(order):
        stride[axis], step = step, step * dim[axis]
    return {"name": name, "type": kind, "dim": list(dim), "stride": stride, **more}


def output(name, dim, kind="f32", **more):
    return tensor(name, dim, kind, output=True, **more)


def scalar(name, value):
    return tensor(name, [1], by_value=True, values=[value])


def op(name, inputs, results, **attributes):
    return {"op": name, "in": inputs.split(), "out": results.split(), **attributes}


def case(tensors, *ops):
    return {"format": 1, "api": "legacy", "tensors": tensors, "ops": list(ops)}


def blended(plain, name="y", alpha=2, beta=-0.5):
    """The case with its output `name` set to alpha * result + beta * its earlier contents."""
    final = next(entry for entry in plain["tensors"] if entry["name"] == name)
    like = {key: final[key] for key in ("type", "dim", "stride")}
    final["overwrites"] = f"old_{name}"
    for each in plain["ops"]:
        each["out"] = [f"new_{name}" if result == name else result for result in each["out"]]
    plain["tensors"] += [{"name": f"{part}_{name}", **like} for part in ("old", "new", "a", "b")]
    plain["tensors"] += [scalar("alpha", alpha), scalar("beta", beta)]
    plain["ops"] += [
        op("mul", f"new_{name} alpha", f"a_{name}"),
        op("mul", f"old_{name} beta", f"b_{name}"),
        op("add", f"a_{name} b_{name}", name),
    ]
    return plain


def rnn(mode="lstm", sizes=(5, 3, 6, 8), layers=2, directions=2, kind="f32", **more):
    """`sizes` are the steps, the batch, the inputs and the cells."""
    steps, batch, inputs, hidden = sizes
    backward, outputs = more.pop("backward", True), more.pop("projection", hidden)
    gates, count = {"lstm": 4, "gru": 3}.get(mode, 1) * hidden, layers * directions
    rows = [sum(more["lengths"]), 1] if more.get("packed") else [steps, batch]
    operands = {
        "w_input": [directions, gates, inputs],
        "w_hidden": [count, gates, outputs],
        "input_bias": [count, gates, 1],
        "hidden_bias": [count, gates, 1],
        "hx": [count, batch, outputs],
    }
    if layers > 1:
        operands["w_deeper"] = [count - directions, gates, directions * outputs]
    if outputs != hidden:
        operands["w_projection"] = [count, outputs, hidden]
    finals = {"hy": operands["hx"]}
    if mode == "lstm":
        operands["cx"] = finals["cy"] = [count, batch, hidden]
    x, y = [*rows, inputs], [*rows, directions * outputs]
    tensors = [tensor(name, dim, kind) for name, dim in {"x": x, **operands}.items()]
    tensors += [output(name, dim, kind) for name, dim in {"y": y, **finals}.items()]
    named = {name: name for name in [*operands][2:] + [*finals]}
    ops = [op("rnn", "x w_input w_hidden", "y", mode=mode, **named, **more)]
    if backward:
        tensors += [tensor(f"d{name}", dim, kind) for name, dim in {"y": y, **finals}.items()]
        tensors += [output(f"d{name}", dim, kind) for name, dim in {"x": x, **operands}.items()]
        named = {f"d{name}": f"d{name}" for name in [*operands, *finals]}
        ops.append(op("rnn_backward", "dy y", "dx", **named))
    return case(tensors, *ops)


def ctc(steps=9, batch=2, classes=5, length=3):
    labels = [1 + (7 * i * i + i) % (classes - 1) for i in range(batch * length)]
    x = [steps, batch, classes]
    return case(
        [tensor("x", x), output("loss", [1, batch, 1]), output("y", x)],
        op("ctc_loss", "x", "loss", labels=labels, label_lengths=[length] * batch, gradient="y"),
    )


def batch_norm(dim, kind="f16", passes="forward", fused=""):
    """`passes` is "forward", "backward" or "both", and `fused` is "", "relu" or "add"."""
    channels = [1, dim[1]] + [1] * (len(dim) - 2)

    def image(name, **more):
        return tensor(name, dim, kind, channels_last=True, **more)

    tensors, ops = [image("x"), tensor("scale", channels)], []
    tensors += [tensor(name, channels, output=passes != "backward") for name in ("mean", "inverse")]
    if passes != "backward":
        tensors += [tensor("bias", channels), scalar("epsilon", 1e-5), scalar("momentum", 0.1)]
        running = {"momentum": "momentum"}
        for name in ("mean", "variance"):
            before, after = f"running_{name}", f"next_{name}"
            tensors += [tensor(before, channels), output(after, channels, overwrites=before)]
            running |= {before: before, after: after}
        last = "normalised" if fused else "y"
        ops.append(op("batchnorm", "x scale bias epsilon", f"{last} mean inverse", **running))
        tensors += [image("y", output=True)] + ([image(last)] if fused else [])
        if fused == "add":
            tensors += [image("z"), image("sum")]
            ops.append(op("add", f"{last} z", last := "sum"))
        ops += [op("relu_fwd", last, "y")] if fused else []
    if passes != "forward":
        tensors += [image("dy"), image("dx", output=True)]
        tensors += [output(name, channels) for name in ("dscale", "dbias")]
        if fused:
            tensors.append(image("dz", output=fused == "add"))
            ops.append(op("relu_bwd", f"dy {last}", "dz"))
        inputs = f"{'dz' if fused else 'dy'} x scale mean inverse"
        ops.append(op("batchnorm_backward", inputs, "dx dscale dbias"))
    return case(tensors, *ops)


def with_backward(name, x, y, backward, **attributes):
    tensors = [tensor("x", x), output("y", y), tensor("dy", y), output("dx", x)]
    return case(tensors, op(name, "x", "y", **attributes), op(backward, "dy y", "dx"))


def single(name, inputs, result, **attributes):
    """One op, whose inputs are given by name with their dims, and whose result is y."""
    tensors = [tensor(key, dim) for key, dim in inputs.items()] + [output("y", result)]
    return case(tensors, op(name, " ".join(inputs), "y", **attributes))


def all_cases(large=False):
    """A case of each kind by name. Each has an output `y`, or `dx` if it has a backward pass."""
    n, c, h, w = image = [32, 64, 56, 56] if large else [2, 8, 6, 4]
    channels, filters, grid = [1, c, 1, 1], [c, c, 3, 3], [n, h, w, 2]
    sizes, pad = (200, 32, 128, 256) if large else (5, 3, 6, 8), {"padding": [1, 1]}
    lengths = [sizes[0] - i * sizes[0] // (sizes[1] + 1) for i in range(sizes[1])]
    statistics = dict.fromkeys(("mean", "variance", "scale", "bias"), channels)
    inference = single("batchnorm_inference", {"x": image, **statistics}, image, epsilon="epsilon")
    inference["tensors"].append(scalar("epsilon", 1e-5))
    window = {"window": [2, 2], "stride": [2, 2], "padding_mode": "neg_inf", "mode": "maxpool"}
    side = math.isqrt(n * c * h * w // 8)
    return {
        "lstm": rnn("lstm", sizes, kind="f16"),
        "lstm_projected": rnn("lstm", sizes, projection=sizes[3] // 2, lengths=lengths),
        "gru_packed": rnn("gru", sizes, lengths=lengths, packed=True),
        "relu_rnn": rnn("relu", sizes, 1, 1),
        "tanh_rnn_inference": rnn("tanh", sizes, backward=False, lengths=lengths, padding_fill=3),
        "ctc": ctc(400, 512, 29, 60) if large else ctc(),
        "batch_norm": batch_norm(image),
        "batch_norm_backward": batch_norm(image, passes="backward"),
        "batch_norm_relu": batch_norm(image, passes="both", fused="relu"),
        "batch_norm_add": batch_norm(image, passes="both", fused="add"),
        "batch_norm_inference": inference,
        "affine_grid": single("affine_grid", {"theta": [4, 2, 3]}, [4, side, side, 2]),
        "affine_grid_backward": single(
            "affine_grid_backward", {"x": [n * c, h, w, 2]}, [n * c, 2, 3]
        ),
        "grid_sample": single("grid_sample", {"x": image, "grid": grid}, image),
        "grid_sample_backward": case(
            [tensor("dy", image), tensor("x", image), tensor("grid", grid)]
            + [output("dx", image), output("dgrid", grid)],
            op("grid_sample_backward", "dy x grid", "dx dgrid"),
        ),
        "softmax": single("softmax", {"x": image}, image),
        "softmax_backward": single("softmax_backward", {"dy": image, "x": image}, image),
        "activation": with_backward("tanh_fwd", image, image, "activation_backward"),
        "pooling": with_backward(
            "resample", image, [n, c, h // 2, w // 2], "resample_backward", **window
        ),
        "fprop": blended(single("conv_fprop", {"x": image, "w": filters}, image, **pad)),
        "dgrad": single("conv_dgrad", {"dy": image, "w": filters}, image, **pad),
        "wgrad": single("conv_wgrad", {"dy": image, "x": image}, filters, **pad),
        "transform": blended(single("identity", {"x": image}, image)),
        "add_bias": case(
            [tensor("x", channels), tensor("old", image), output("y", image, overwrites="old")],
            op("add", "x old", "y"),
        ),
        "op_tensor": single("max", {"x": image, "b": channels}, image),
        "reduce": blended(single("reduction", {"x": image}, [n, 1, h, w], mode="add")),
    }
