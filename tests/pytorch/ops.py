"""Each op in PyTorch's terms. Gradients come from autograd, never from a formula."""

import math

import torch
from torch.nn import functional as F


class Inexpressible(Exception):
    """PyTorch has no op with this meaning."""


def gradients(function, arguments, upstream):
    leaves = [argument.clone().requires_grad_() for argument in arguments]
    return torch.autograd.grad(function(*leaves), leaves, upstream, materialize_grads=True)


def single(value):
    """Attributes reach cuDNN as f32."""
    return torch.tensor(value, dtype=torch.float32).item()


def relu(op, x):
    low, high = op.get("lower_clip", 0), op.get("upper_clip", math.inf)
    leaky = low + F.leaky_relu(x - low, op.get("lower_clip_slope", 0))
    return torch.where(x > high, high, leaky)


ACTIVATIONS = {
    "relu": relu,
    "tanh": lambda op, x: torch.tanh(x),
    "sigmoid": lambda op, x: torch.sigmoid(x),
    "elu": lambda op, x: F.elu(x, op.get("alpha", 1)),
    "gelu": lambda op, x: F.gelu(x),
    "gelu_approx_tanh": lambda op, x: F.gelu(x, approximate="tanh"),
    "softplus": lambda op, x: F.softplus(x, op.get("beta", 1), 50),
    "swish": lambda op, x: x * torch.sigmoid(op.get("beta", 1) * x),
}

POINTWISE = {
    "identity": torch.clone,
    "add_square": lambda a, b: a + b * b,
    "mod": torch.fmod,
    "max": torch.maximum,
    "min": torch.minimum,
    "cmp_neq": torch.ne,
    "binary_select": lambda a, b, mask: torch.where(mask != 0, a, b),
}


def pointwise(op, operands):
    name, operands = op["op"], torch.broadcast_tensors(*operands)
    if name.endswith("_fwd"):
        return ACTIVATIONS[name[:-4]](op, *operands)
    if name.endswith("_bwd"):
        return gradients(lambda x: ACTIVATIONS[name[:-4]](op, x), operands[1:], operands[0])[0]
    if name == "gen_index":
        return torch.ones_like(operands[0]).cumsum(op["axis"]) - 1
    function = POINTWISE.get(name) or getattr(torch, name.removeprefix("cmp_"))
    return function(*operands).double()


def reduction(op, x, shape):
    fold = {
        "add": torch.sum,
        "mul": torch.prod,
        "mul_no_zeros": lambda x, axis: torch.where(x == 0, 1, x).prod(axis),
        "min": torch.amin,
        "max": torch.amax,
        "amax": lambda x, axis: x.abs().amax(axis),
        "avg": torch.mean,
        "norm1": lambda x, axis: torch.linalg.vector_norm(x, 1, axis),
        "norm2": lambda x, axis: torch.linalg.vector_norm(x, 2, axis),
    }[op["mode"]]
    order = sorted(range(x.dim()), key=lambda axis: shape[axis] == 1)
    return fold(x.permute(order).reshape(math.prod(shape), -1), 1).reshape(shape)


def padded(op, x, **how):
    before = op.get("padding", [0] * (x.dim() - 2))
    pairs = list(zip(before, op.get("post_padding", before), strict=True))
    return F.pad(x, [side for pair in reversed(pairs) for side in pair], **how)


def conv(op, operands, shape):
    def forward(x, w):
        function = (F.conv1d, F.conv2d, F.conv3d)[x.dim() - 3]
        w = w.flip(list(range(2, w.dim()))) if op.get("flip") else w
        stride, dilation = op.get("stride", 1), op.get("dilation", 1)
        return function(padded(op, x), w, None, stride, 0, dilation, x.shape[1] // w.shape[1])

    if op["op"] == "conv_fprop":
        return forward(*operands)
    dy, other = operands
    point = [torch.zeros(shape, dtype=torch.float64)]
    if op["op"] == "conv_dgrad":
        return gradients(lambda x: forward(x, other), point, dy)[0]
    return gradients(lambda w: forward(other, w), point, dy)[0]


def resample(op, x):
    window, stride = op["window"], op.get("stride", 1)
    axes = len(window)
    how = {
        "zero": {"value": 0.0},
        "neg_inf": {"value": -math.inf},
        "edge_val": {"mode": "replicate"},
    }[op.get("padding_mode", "zero")]
    average = getattr(F, f"avg_pool{axes}d")
    if op["mode"] == "avgpool_exclude_padding":
        counted = average(padded(op, torch.ones_like(x)), window, stride)
        return {"y": average(padded(op, x), window, stride) / counted}
    x = padded(op, x, **how)
    if op["mode"] == "avgpool_include_padding":
        return {"y": average(x, window, stride)}
    windows = x
    for axis in range(axes):
        windows = windows.unfold(2 + axis, window[axis], op.get("stride", [1] * axes)[axis])
    return {
        "y": getattr(F, f"max_pool{axes}d")(x, window, stride),
        "index": windows.flatten(-axes).argmax(-1).double(),
    }


def as_view(x, tensors):
    source, result = tensors
    memory = torch.empty(x.numel(), dtype=x.dtype)
    memory.as_strided(source["dim"], source["stride"]).copy_(x)
    return memory.as_strided(result["dim"], result["stride"])


def movement(op, operands, tensors):
    x = operands[0]
    if op["op"] == "reshape":
        return x.reshape(tensors[1]["dim"]) if op.get("logical") else as_view(x, tensors)
    if op["op"] == "slice":
        return x[tuple(map(slice, op["start"], op["limit"], op.get("step", [1] * x.dim())))]
    return (
        torch.cat(operands, op["axis"])
        if op["op"] == "concatenate"
        else x.permute(op["permutation"])
    )


def dequantize(op, x, scales):
    for axis, size in enumerate(op["block_size"], x.dim() - len(op["block_size"])):
        scales = scales.repeat_interleave(size, axis).narrow(axis, 0, x.shape[axis])
    return x * scales


def grouped_matmul(tokens, weights, firsts, index):
    tokens = tokens[0] if index is None else tokens[0, index.flatten().long()]
    firsts = firsts.flatten().long()
    end = len(tokens) if len(firsts) % len(weights) == 0 else int(firsts[-1])
    runs = tokens.tensor_split(firsts[1:])
    product = torch.cat([run @ weights[i % len(weights)] for i, run in enumerate(runs)])
    return F.pad(product[:end], (0, 0, 0, len(tokens) - end))[None]


def scatter(op, product, named):
    places = named["token_index"] * op["top_k"] + named["token_ks"]
    return torch.zeros_like(product).index_copy(1, places.flatten().long(), product)


def matmul(a, b, named):
    if "k_override" in named:
        a = a * (torch.arange(a.shape[-1]) < named["k_override"])
    return a @ b


def upsample(op, x):
    """Every second place lies on a pixel, and the last one past the edge."""
    if op["op"] == "upsample_nearest":
        return F.interpolate(x, scale_factor=2)
    size = [2 * length + 1 for length in x.shape[2:]]
    x = F.pad(x, (0, 1, 0, 1), mode="replicate")
    return F.interpolate(x, size, mode="bilinear", align_corners=True)[..., :-1, :-1]


def rope(op, x, angles):
    """As a product of complex numbers."""
    half = (op.get("rope_dim") or x.shape[3]) // 2

    def forward(x):
        kept, real, imaginary = x.split([x.shape[3] - 2 * half, half, half], 3)
        turn = torch.exp(1j * angles[: x.shape[2], 0, 0, :half])
        turned = torch.complex(real, imaginary) * turn
        return torch.cat([kept, turned.real, turned.imag], 3) * single(op.get("output_scale", 1))

    return forward(x) if op["op"] == "rope" else gradients(forward, [x], x)[0]
