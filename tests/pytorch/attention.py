"""Attention in PyTorch's terms, one batch at a time."""

import math

import torch
from ops import Inexpressible, gradients, single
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
    if op.get("causal") or "right_bound" in op or "score_causal" in op:
        seen = seen.tril(shift + op.get("right_bound", 0))
    return seen.triu(shift - op["left_bound"] + 1) if "left_bound" in op else seen


def modified(scores, named):
    """The score modifier, which comes before the bias and the masks."""
    scores = scores * named.get("score_factor", 1)
    if "soft_cap" in named:
        scores = named["soft_cap"] * torch.tanh(scores / named["soft_cap"])
    return scores + named.get("score_term", 0)


def blocks_seen(mask, queries, keys):
    bits = (mask.long()[..., None] >> torch.arange(8)).flatten(-2) % 2
    return bits.repeat_interleave(128, -2).repeat_interleave(128, -1)[..., :queries, :keys] != 0


def length(named, name, batch, full):
    if f"cu_{name}" in named:
        return int(named[f"cu_{name}"].flatten().diff()[batch])
    return int(named[name][batch]) if name in named else full


def block_scaled(x, scales, axis):
    return x * scales.repeat_interleave(32, axis)[:, :, : x.shape[2], : x.shape[3]]


def one_batch(op, q, k, v, bias, sink, kept, modifier):
    """o and the scores, with the sink as one more key whose value is 0."""
    heads, queries, keys = q.shape[0], q.shape[1], k.shape[1]
    k, v = (part.repeat_interleave(heads // len(part), 0) for part in (k, v))
    if op.get("alibi"):
        distance = torch.arange(keys) - torch.arange(queries)[:, None]
        bias = bias + alibi_slopes(heads)[:, None, None] * distance
    bias = bias.masked_fill(~visible(op, queries, keys), -math.inf)
    bias = torch.cat([bias, sink.expand(heads, queries, 1)], 2)
    scale = single(op.get("scale", 1))
    scores = F.pad(modified(scale * q @ k.mT, modifier), (0, 1)) + bias
    k, v = (F.pad(part, (0, 0, 0, 1)) for part in (k, v))
    if kept is None and scale > 0 and not modifier:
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
    if "block_mask" in named:
        bias = torch.where(blocks_seen(named["block_mask"], rows, keys), bias, -math.inf)
    outputs = []
    for b in range(len(q)):
        m, n = length(named, "q_lengths", b, rows), length(named, "kv_lengths", b, keys)
        modifier = {
            name: named[name].expand(whole)[b, :, :m, :n]
            for name in ("score_factor", "soft_cap", "score_term")
            if name in named
        }
        o, scores = one_batch(
            op,
            q[b, :, :m],
            k[b, :, :n],
            v[b, :, :n],
            bias.expand(whole)[b, :, :m, :n],
            sink[0],
            None if kept is None else kept[b, :, :m, :n],
            modifier,
        )
        top = scores.amax(2, keepdim=True)
        base = math.log(2) if op.get("stats_log2") else 1
        sums = (scores - top).exp().nan_to_num(0).sum(2, True)
        weights = F.pad(scores.softmax(2)[..., :-1].nan_to_num(0), (0, 1))
        parts = o, scores.logsumexp(2, True) / base, top, sums, weights.amax(2, True)
        outputs.append([F.pad(part, (0, 0, 0, rows - m)) for part in parts])
    return [torch.stack(parts) for parts in zip(*outputs, strict=True)]


def forward(op, operands, named, extras):
    qkv, results = operands[:3], []
    if op["op"] == "sdpa_mxfp8":
        qkv = list(map(block_scaled, qkv, operands[3:], (3, 3, 2)))
    elif op["op"] == "sdpa_fp8":
        qkv = [part * descale for part, descale in zip(qkv, operands[3:6], strict=True)]
    o, *statistics, weights = attend(op, named, *qkv, *extras)
    if op["op"] == "sdpa_fp8":
        o = o * operands[6] * operands[7]
        results = [o * operands[8], weights.max()]
    named_results = dict(zip(("stats", "max", "sum_exp"), statistics, strict=True))
    return [*(results or [o]), o.abs().max()], named_results


def block_scaled_backward(op, operands, named, extras):
    """Each product has a copy of its own, so autograd is taken through them one at a time."""
    q, k, v, _, do, _, q_t, k_t, do_t, _ = operands[:10]
    q, k, v, do, q_t, k_t, do_t = map(
        block_scaled, (q, k, v, do, q_t, k_t, do_t), operands[10:], (3, 3, 3, 3, 2, 2, 2)
    )
    scale = single(op.get("scale", 1))
    extras[0] = extras[0].expand(*q.shape[:3], k.shape[2])

    def output(v, bias):
        return attend(op, named, q, k, v, bias, extras[1])[0]

    dv = gradients(output, [v, extras[0]], do_t)[0]
    # With the values an identity, the output is the probabilities.
    p = output(torch.eye(k.shape[2], dtype=k.dtype).expand(*k.shape[:3], -1), extras[0])
    v_all, k_all = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (v, k_t))
    ds = scale * p * (do @ v_all.mT - (operands[9] * operands[3]).sum(3, True))
    dk = (ds.mT @ q_t).unflatten(1, (k.shape[1], -1)).sum(2)
    results = [ds @ k_all, dk, dv]
    return results + [part.abs().max() for part in results], {}


def attention(op, operands, named):
    zero = torch.zeros(1, 1, 1, 1, dtype=torch.float64)
    extras = [named.get("bias", zero), named.get("sink", zero - math.inf)]
    if "scale_tensor" in named:
        op = op | {"scale": named["scale_tensor"].item()}
    if not op["op"].endswith("_backward"):
        return forward(op, operands, named, extras)
    if "mxfp8" in op["op"]:
        if "dsink" in op:
            raise Inexpressible
        return block_scaled_backward(op, operands, named, extras)
    qkv, fp8 = operands[:3], "fp8" in op["op"]
    upstream = operands[4] * operands[10] if fp8 else operands[4]
    if fp8:
        qkv = [part * descale for part, descale in zip(qkv, operands[6:9], strict=True)]
        # The largest gradient of a score is that of a bias with an element for each.
        extras[0] = extras[0].expand(*qkv[0].shape[:3], qkv[1].shape[2])
    *results, dbias, dsink = gradients(
        lambda *leaves: attend(op, named, *leaves)[0], [*qkv, *extras], upstream
    )
    if fp8:
        of_dp, of_s = operands[12] * operands[17], operands[11] * operands[13]
        results = [
            part * factor for part, factor in zip(results, (of_dp, of_dp, of_s), strict=True)
        ]
        largest = [part.abs().max() for part in (*results, dbias * single(op.get("scale", 1)))]
        results = [
            part * scale for part, scale in zip(results, operands[14:17], strict=True)
        ] + largest
    return results, {"dbias": dbias, "dsink": dsink}
