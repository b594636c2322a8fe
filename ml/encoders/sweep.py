"""Softmax attention over every instance (v, a, u) of a metapath, in O(E log E) for E edges.

The logit is LeakyReLU(c + s_u), with c = p_v + q_a. Its exponential is e^c e^(s_u) where s_u > -c,
and e^(SLOPE c) e^(SLOPE s_u) elsewhere. So with an address's transactions sorted by s_u, any sum
over u is one running sum from below plus one from above, cut where s_u passes -c.

No exponent is positive: s_u is taken from the address's largest, and the logit from the target's
largest. Running sums are float64, start anew at each address and are never subtracted, so a hub
costs no precision. The sweeps are compiled for the CPU; tensors on a GPU are copied to it and back.
"""

# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from ml.encoders.metapaths import Instances

SLOPE = 0.01

_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)
_inlined = numba.njit(inline="always", **_OPTIONS)


def attend(
    p: Tensor, q: Tensor, s: Tensor, h: Tensor, x: Tensor, instances: Instances
) -> tuple[Tensor, Tensor]:
    """Each target's and head's attention-weighted means of h_u and of x_a.

    p: (targets, heads). q: (addresses, heads). s: (txs, heads). h: (txs, hidden).
    x: (addresses, features), which gets no gradient.
    Returns (targets, heads, hidden) and (targets, heads, features).
    """
    pooled, mixed = _Attend.apply(instances, *(t.cpu().contiguous() for t in (p, q, s, h, x)))
    return pooled.to(h.device), mixed.to(h.device)


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, instances: Instances, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        p, q, s, h, x = (tensor.detach().numpy() for tensor in inputs)
        _, addresses, target_slots, target_starts, members, member_starts = instances
        sizes = np.diff(member_starts)
        owners = np.repeat(np.arange(len(addresses)), sizes)
        order = np.argsort(np.ascontiguousarray(s[members].T))
        ranked = _group(order, members, owners, member_starts)
        ctx.index = (target_slots, target_starts, ranked, member_starts)
        ctx.shift, ctx.total = np.full(p.shape, -np.inf), np.zeros(p.shape)
        ctx.rows = sizes.max(initial=0) + 1
        means = [inputs[0].new_zeros((*p.shape, values.shape[1])) for values in (h, x)]
        sums = np.empty((2, ctx.rows, h.shape[1] + 1))
        _forward(p, q, s, h, x, *ctx.index, ctx.shift, ctx.total, *(m.numpy() for m in means), sums)
        ctx.save_for_backward(*inputs, *means)
        return means[0], means[1]

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor, d_mixed: Tensor) -> Any:
        p, q, s, h, x, pooled, mixed = (tensor.detach().numpy() for tensor in ctx.saved_tensors)
        given = d_pooled.contiguous().numpy(), d_mixed.contiguous().numpy()
        # A softmax's gradient is relative to that of its weighted mean.
        mean = np.einsum("vki,vki->vk", given[0], pooled) + np.einsum(
            "vki,vki->vk", given[1], mixed
        )
        grads = [np.zeros(array.shape) for array in (p, q, s, h)]
        tables = np.empty((2, 2, ctx.rows, h.shape[1] + 1))
        _backward(p, q, s, h, x, *ctx.index, ctx.shift, ctx.total, *given, mean, *grads, *tables)
        return None, *(torch.from_numpy(grad).to(d_pooled.dtype) for grad in grads), None


@_compiled
def _group(order, members, owners, starts):
    """(heads, members): each address's transactions in the order of that head."""
    ranked = np.empty_like(order)
    for k in range(len(order)):
        free = starts.copy()
        for j in order[k]:
            ranked[k, free[owners[j]]] = members[j]
            free[owners[j]] += 1
    return ranked


@_inlined
def _both_forms(z, shift):
    return np.exp(SLOPE * z - shift), np.exp(z - shift)


@_inlined
def _running_sums(s, h, ranked, k, first, size, sums):
    """Sums of (h_u, 1): sums[0, j] in the low form below rank j, sums[1, j] in the high above."""
    width = h.shape[1]
    top = np.float64(s[ranked[k, first + size - 1], k])
    for i in range(width + 1):
        sums[0, 0, i] = sums[1, size, i] = 0.0
    for j in range(size):
        u = ranked[k, first + j]
        low = np.exp(SLOPE * (s[u, k] - top))
        for i in range(width):
            sums[0, j + 1, i] = sums[0, j, i] + low * h[u, i]
        sums[0, j + 1, width] = sums[0, j, width] + low
    for j in range(size - 1, -1, -1):
        u = ranked[k, first + j]
        high = np.exp(s[u, k] - top)
        for i in range(width):
            sums[1, j, i] = sums[1, j + 1, i] + high * h[u, i]
        sums[1, j, width] = sums[1, j + 1, width] + high
    return top


@_inlined
def _cut(s, ranked, k, first, size, c):
    """How many of the address's transactions have c + s_u <= 0."""
    below, above = 0, size
    while below < above:
        middle = (below + above) // 2
        if c + s[ranked[k, first + middle], k] > 0:
            above = middle
        else:
            below = middle + 1
    return below


@_compiled
def _forward(
    p, q, s, h, x, target_slots, target_starts, ranked, starts, shift, total, pooled, mixed, sums
):
    heads, width = p.shape[1], h.shape[1]
    for a in range(len(q)):
        for e in range(target_starts[a], target_starts[a + 1]):
            v = target_slots[e]
            for k in range(heads):
                z = np.float64(p[v, k]) + q[a, k] + s[ranked[k, starts[a + 1] - 1], k]
                shift[v, k] = max(shift[v, k], z, SLOPE * z)

    for a in range(len(q)):
        first, size = starts[a], starts[a + 1] - starts[a]
        if size == 1:  # as most are, and then nothing needs summing
            u = ranked[0, first]
            for e in range(target_starts[a], target_starts[a + 1]):
                v = target_slots[e]
                for k in range(heads):
                    z = np.float64(p[v, k]) + q[a, k] + s[u, k]
                    mass = h.dtype.type(np.exp(max(z, SLOPE * z) - shift[v, k]))
                    total[v, k] += mass
                    for i in range(width):
                        pooled[v, k, i] += mass * h[u, i]
                    for i in range(x.shape[1]):
                        mixed[v, k, i] += mass * x[a, i]
            continue
        for k in range(heads):
            top = _running_sums(s, h, ranked, k, first, size, sums)
            for e in range(target_starts[a], target_starts[a + 1]):
                v = target_slots[e]
                c = np.float64(p[v, k]) + q[a, k]
                cut = _cut(s, ranked, k, first, size, c)
                low, high = _both_forms(c + top, shift[v, k])
                mass = low * sums[0, cut, width] + high * sums[1, cut, width]
                total[v, k] += mass
                for i in range(width):
                    pooled[v, k, i] += low * sums[0, cut, i] + high * sums[1, cut, i]
                for i in range(x.shape[1]):
                    mixed[v, k, i] += mass * x[a, i]

    for v in range(len(p)):
        for k in range(heads):
            share = 1 / total[v, k]
            for i in range(width):
                pooled[v, k, i] *= share
            for i in range(x.shape[1]):
                mixed[v, k, i] *= share


@_compiled
def _backward(
    p, q, s, h, x, target_slots, target_starts, ranked, starts, shift, total,
    d_pooled, d_mixed, mean, d_p, d_q, d_s, d_h, sums, d_sums,
):  # fmt: skip
    heads, width = p.shape[1], h.shape[1]
    for a in range(len(q)):
        first, size = starts[a], starts[a + 1] - starts[a]
        if size == 1:
            u = ranked[0, first]
            for e in range(target_starts[a], target_starts[a + 1]):
                v = target_slots[e]
                for k in range(heads):
                    z = np.float64(p[v, k]) + q[a, k] + s[u, k]
                    share = np.exp(max(z, SLOPE * z) - shift[v, k]) / total[v, k]
                    d_share = -mean[v, k]
                    for i in range(x.shape[1]):
                        d_share += d_mixed[v, k, i] * x[a, i]
                    for i in range(width):
                        d_share += d_pooled[v, k, i] * h[u, i]
                    for i in range(width):
                        d_h[u, i] += share * d_pooled[v, k, i]
                    d_z = d_share * share * (1 if z > 0 else SLOPE)
                    d_p[v, k] += d_z
                    d_q[a, k] += d_z
                    d_s[u, k] += d_z
            continue
        for k in range(heads):
            top = _running_sums(s, h, ranked, k, first, size, sums)
            for j in range(size + 1):
                for i in range(width + 1):
                    d_sums[0, j, i] = d_sums[1, j, i] = 0.0

            # Add each target's gradient at the rank where its two running sums meet.
            for e in range(target_starts[a], target_starts[a + 1]):
                v = target_slots[e]
                c = np.float64(p[v, k]) + q[a, k]
                cut = _cut(s, ranked, k, first, size, c)
                low, high = _both_forms(c + top, shift[v, k])
                low, high = low / total[v, k], high / total[v, k]
                d_mass = -np.float64(mean[v, k])
                for i in range(x.shape[1]):
                    d_mass += d_mixed[v, k, i] * x[a, i]
                d_c = d_mass * (SLOPE * low * sums[0, cut, width] + high * sums[1, cut, width])
                for i in range(width):
                    d_c += d_pooled[v, k, i] * (
                        SLOPE * low * sums[0, cut, i] + high * sums[1, cut, i]
                    )
                for i in range(width):
                    d_sums[0, cut, i] += low * d_pooled[v, k, i]
                for i in range(width):
                    d_sums[1, cut, i] += high * d_pooled[v, k, i]
                d_sums[0, cut, width] += low * d_mass
                d_sums[1, cut, width] += high * d_mass
                d_p[v, k] += d_c
                d_q[a, k] += d_c

            # Rank j is in the low sum of every cut above it, and the high sum of all the others.
            for j in range(size - 1, 0, -1):
                for i in range(width + 1):
                    d_sums[0, j, i] += d_sums[0, j + 1, i]
            for j in range(1, size):
                for i in range(width + 1):
                    d_sums[1, j, i] += d_sums[1, j - 1, i]
            for j in range(size):
                u = ranked[k, first + j]
                low, high = _both_forms(s[u, k] - top, 0.0)
                d_score = SLOPE * low * d_sums[0, j + 1, width] + high * d_sums[1, j, width]
                for i in range(width):
                    d_low, d_high = low * d_sums[0, j + 1, i], high * d_sums[1, j, i]
                    d_h[u, i] += d_low + d_high
                    d_score += (SLOPE * d_low + d_high) * h[u, i]
                d_s[u, k] += d_score
