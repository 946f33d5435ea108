"""Norms and their helpers in PyTorch's terms."""

import torch
from ops import Inexpressible, gradients
from torch.nn import functional as F

# That of generated data, with which a backward pass's statistics were taken.
EPSILON = 2**-10


def axes_of(name, x, scale):
    if name.startswith(("batchnorm", "dbn", "genstats")):
        return [axis for axis in range(x.dim()) if axis != 1]
    if name.startswith("instancenorm"):
        return list(range(2, x.dim()))
    return [axis for axis in range(name.startswith("ada"), x.dim()) if scale.shape[axis] != 1]


def grouped(x, axes):
    """One row for each group, and the way back."""
    order = [axis for axis in range(x.dim()) if axis not in axes] + axes
    moved = x.permute(order)
    rows = moved.reshape(moved.shape[: x.dim() - len(axes)].numel(), -1)
    return rows, lambda y: y.reshape(moved.shape).permute(torch.tensor(order).argsort().tolist())


def normalise(name, x, scale, bias, epsilon):
    rows, restore = grouped(x, axes_of(name, x, scale))
    function = F.rms_norm if name.startswith("rms") else F.layer_norm
    return restore(function(rows, rows.shape[1:], eps=epsilon)) * scale + bias


def running(named, mean, variance, count):
    if "momentum" not in named:
        return {}
    unbiased = variance * count / torch.tensor(count - 1.0, dtype=torch.float64)
    momentum = named["momentum"].item()
    return {
        "next_mean": torch.lerp(named["running_mean"].flatten(), mean, momentum),
        "next_variance": torch.lerp(named["running_variance"].flatten(), unbiased, momentum),
    }


def forward(name, operands, named):
    x, scale, *bias, epsilon = operands
    y = normalise(name, x, scale, bias[0] if bias else named.get("bias", 0), epsilon.item())
    rows, _ = grouped(x, axes_of(name, x, scale))
    variance, mean = torch.var_mean(rows, 1, correction=0)
    spread = rows.square().mean(1) if name == "rmsnorm" else variance
    statistics = {"mean": mean, "inv_variance": (spread + epsilon.item()).rsqrt()}
    if name != "batchnorm":
        return [y], statistics
    return [y, *statistics.values()], running(named, mean, variance, rows.shape[1])


def backward(name, dy, x, scale, epsilon=EPSILON):
    arguments = [x, scale, torch.zeros_like(scale)]
    return gradients(lambda *leaves: normalise(name, *leaves, epsilon), arguments, dy)


def weight_gradient(dy, x, scale):
    """dx is a * dy + b * x + c in each channel, so a fit gives those three."""
    dx, dscale, dbias = backward("batchnorm", dy, x, scale)
    axes = axes_of("batchnorm", x, scale)
    terms = torch.stack([grouped(term, axes)[0] for term in (dy, x, torch.ones_like(x))], 2)
    if (torch.linalg.matrix_rank(terms) < 3).any():
        raise Inexpressible
    return [dscale, dbias, *torch.linalg.lstsq(terms, grouped(dx, axes)[0]).solution.T]


def norm(name, operands, named):
    if name == "genstats":
        rows, _ = grouped(operands[0], axes_of(name, operands[0], None))
        return [rows.sum(1), rows.square().sum(1)], {}
    if name == "bn_finalize":
        total, squares, scale, bias, epsilon, count = (part.flatten() for part in operands)
        mean = total / count
        variance = squares / count - mean**2
        # What batch norm makes of 0 and 1 gives its scale and bias as one line.
        probe = torch.tensor([[0.0], [1.0]], dtype=torch.float64).expand(2, len(mean))
        zero, one = F.batch_norm(probe, mean, variance, scale, bias, eps=epsilon.item())
        results = [one - zero, zero, mean, (variance + epsilon).rsqrt()]
        return results, running(named, mean, variance, count.item())
    if name == "batchnorm_inference" and "epsilon" in named:
        flat = (operand.flatten() for operand in operands[1:])
        return [F.batch_norm(operands[0], *flat, eps=named["epsilon"].item())], {}
    if name == "batchnorm_inference":
        x, mean, inverse, scale, bias = operands
        return [(x - mean) * inverse * scale + bias], {}
    if name == "dbn_weight":
        return weight_gradient(operands[0], operands[1], operands[4]), {}
    if name.endswith("_backward"):
        results = backward(name, *operands[:3], named.get("forward_epsilon", EPSILON))
        return results, {"dbias": results[2]}
    return forward(name, operands, named)
