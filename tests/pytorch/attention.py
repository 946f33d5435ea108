"""Attention in PyTorch's terms, one batch at a time."""

import math

import torch
from ops import gradients, single
from torch.nn import functional as F


def alibi_slopes(heads):
    def geometric(count):
        return [2 ** (-8 * (i + 1) / count) for i in range(count)]

    power = 2 ** int(math.log2(heads))
    slopes = geometric(power) + geometric(2 * power)[::2][: heads - power]
    return torch.tensor(slopes, dtype=torch.float64)


def unpaged(cache, table):
    if table is None:
        return cache
    return cache[table.flatten(1).long()].transpose(1, 2).flatten(2, 3)


def visible(op, queries, keys):
    shift = keys - queries if op.get("diagonal") == "bottom_right" else 0
    seen = torch.ones(queries, keys, dtype=torch.bool)
    if op.get("causal") or "right_bound" in op:
        seen = seen.tril(shift + op.get("right_bound", 0))
    return seen.triu(shift - op["left_bound"] + 1) if "left_bound" in op else seen


def one_batch(op, q, k, v, bias, sink, kept):
    """o and the scores, with the sink as one more key whose value is 0."""
    heads, queries, keys = q.shape[0], q.shape[1], k.shape[1]
    k, v = (part.repeat_interleave(heads // len(part), 0) for part in (k, v))
    if op.get("alibi"):
        distance = torch.arange(keys) - torch.arange(queries)[:, None]
        bias = bias + alibi_slopes(heads)[:, None, None] * distance
    bias = bias.masked_fill(~visible(op, queries, keys), -math.inf)
    bias = torch.cat([bias, sink.expand(heads, queries, 1)], 2)
    k, v = (F.pad(part, (0, 0, 0, 1)) for part in (k, v))
    scale = single(op.get("scale", 1))
    scores = scale * q @ k.mT + bias
    if kept is None and scale > 0:
        return F.scaled_dot_product_attention(q, k, v, bias, scale=scale), scores
    empty = scores.isneginf().all(2, keepdim=True)
    weights = scores.masked_fill(empty, 0).softmax(2).masked_fill(empty, 0)
    return (weights if kept is None else weights * F.pad(kept, (0, 1))) @ v, scores


def attend(op, named, q, k, v, bias, sink):
    k, v = unpaged(k, named.get("k_table")), unpaged(v, named.get("v_table"))
    rows, keys = q.shape[2], op.get("max_keys", min(k.shape[2], v.shape[2]))
    keys = next((x.shape[2] for x, t in ((k, "k_table"), (v, "v_table")) if t not in named), keys)
    whole = (*q.shape[:3], keys)
    kept = None
    if "dropout_mask" in named:
        kept = (named["dropout_mask"] * named["dropout_scale"]).expand(whole)
    outputs = []
    for b in range(len(q)):
        m, n = (
            int(named[name][b]) if name in named else full
            for name, full in (("q_lengths", rows), ("kv_lengths", keys))
        )
        o, scores = one_batch(
            op,
            q[b, :, :m],
            k[b, :, :n],
            v[b, :, :n],
            bias.expand(whole)[b, :, :m, :n],
            sink[0],
            None if kept is None else kept[b, :, :m, :n],
        )
        top = scores.amax(2, keepdim=True)
        parts = o, scores.logsumexp(2, True), top, (scores - top).exp().sum(2, True)
        outputs.append([F.pad(part, (0, 0, 0, rows - m)) for part in parts])
    return [torch.stack(parts) for parts in zip(*outputs, strict=True)]


def attention(op, operands, named):
    zero = torch.zeros(1, 1, 1, 1, dtype=torch.float64)
    extras = [named.get("bias", zero), named.get("sink", zero - math.inf)]
    qkv, fp8 = operands[:3], "fp8" in op["op"]
    if not op["op"].endswith("_backward"):
        if fp8:
            qkv = [part * descale for part, descale in zip(qkv, operands[3:6], strict=True)]
        o, *statistics = attend(op, named, *qkv, *extras)
        results = [o * operands[8], zero, o.abs().max()] if fp8 else [o]
        return results, dict(zip(("stats", "max", "sum_exp"), statistics, strict=True))
    upstream = operands[4] * operands[10] if fp8 else operands[4]
    if fp8:
        qkv = [part * descale for part, descale in zip(qkv, operands[6:9], strict=True)]
        # The largest gradient of a score is that of a bias with an element for each.
        extras[0] = zero.expand(*qkv[0].shape[:3], qkv[1].shape[2])
    *results, dbias, dsink = gradients(
        lambda *leaves: attend(op, named, *leaves)[0], [*qkv, *extras], upstream
    )
    if fp8:
        largest = [part.abs().max() for part in (*results, dbias * single(op.get("scale", 1)))]
        results = [
            part * scale for part, scale in zip(results, operands[14:17], strict=True)
        ] + largest
    return results, {"dbias": dbias, "dsink": dsink}
