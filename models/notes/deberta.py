"""DeBERTa-v3's forward pass (He et al., arXiv:2111.09543), with low-rank adapters.

`transformers` projects all 512 relative positions in every layer of every batch, which costs more than a short passage
does, and it cannot stop at a middle layer. A test checks that this gives the same states.
"""

import math
from collections.abc import Mapping
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional

_HEAD_SIZE = 64
_SCALE = 1 / math.sqrt(3 * _HEAD_SIZE)
_BUCKETS = 256
_MAX_DISTANCE = 512
_NORM_EPSILON = 1e-7
_ONLY_AVX2 = torch.cpu._is_avx2_supported() and not torch.cpu._is_vnni_supported()
"""On such a CPU `torch._int_mm` is slower than float32, and oneDNN's own product is faster."""

Tensors = Mapping[str, Tensor]


class Projection(nn.Module):
    """A frozen linear layer, plus `up @ down` while an adapter is being trained."""

    weight: Tensor
    bias: Tensor

    def __init__(self, tensors: Tensors, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.name = name
        self.register_buffer("weight", tensors[f"{name}.weight"].to(dtype))
        self.register_buffer("bias", tensors[f"{name}.bias"].to(dtype))
        self.down: nn.Parameter | None = None
        self.up: nn.Parameter | None = None
        self._weight_step: Tensor | None = None

    def quantize(self) -> None:
        # AVX2 adds each two products in 16 bits, which only weights of 7 bits cannot overflow.
        self.weight, step = _to_int8(self.weight, 63 if _ONLY_AVX2 else 127)
        self._weight_step = step.T
        if _ONLY_AVX2:
            self.weight = torch.ops.onednn.qlinear_prepack(self.weight, None)

    def _in_int8(self, states: Tensor, weight_step: Tensor) -> Tensor:
        rows, step = _to_int8(states, 127)
        if not _ONLY_AVX2:
            return torch.addcmul(self.bias, torch._int_mm(rows, self.weight.T).float().mul_(step), weight_step)
        unsigned, steps = rows.view(torch.uint8) ^ 128, weight_step[0]
        product = torch.ops.onednn.qlinear_pointwise(
            unsigned,
            1.0,
            128,
            self.weight,
            steps,
            steps.new_zeros(1).long(),
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self.bias, product, step)

    def cast(self, states: Tensor) -> Tensor:
        """Cast the states to the precision that `forward` takes, so that several projections can share one copy."""
        return states if self._weight_step is not None else states.to(self.bias.dtype)

    def forward(self, states: Tensor) -> Tensor:
        dtype = self.bias.dtype
        if self._weight_step is not None:
            return self._in_int8(states.flatten(0, -2), self._weight_step).to(dtype).view(*states.shape[:-1], -1)
        states = states.to(dtype)
        output = functional.linear(states, self.weight, self.bias)
        if self.down is None or self.up is None:
            return output
        return output + functional.linear(functional.linear(states, self.down.to(dtype)), self.up.to(dtype))


class Norm(nn.Module):
    """A frozen layer norm. It stays in float32, as does the residual stream."""

    weight: Tensor
    bias: Tensor

    def __init__(self, tensors: Tensors, name: str) -> None:
        super().__init__()
        self.register_buffer("weight", tensors[f"{name}.LayerNorm.weight"].float())
        self.register_buffer("bias", tensors[f"{name}.LayerNorm.bias"].float())

    def forward(self, states: Tensor) -> Tensor:
        return functional.layer_norm(states, self.weight.shape, self.weight, self.bias, _NORM_EPSILON)


class Layer(nn.Module):
    def __init__(self, tensors: Tensors, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.query = Projection(tensors, f"{name}.attention.self.query_proj", dtype)
        self.key = Projection(tensors, f"{name}.attention.self.key_proj", dtype)
        self.value = Projection(tensors, f"{name}.attention.self.value_proj", dtype)
        self.mix = Projection(tensors, f"{name}.attention.output.dense", dtype)
        self.mix_norm = Norm(tensors, f"{name}.attention.output")
        self.widen = Projection(tensors, f"{name}.intermediate.dense", dtype)
        self.narrow = Projection(tensors, f"{name}.output.dense", dtype)
        self.output_norm = Norm(tensors, f"{name}.output")
        self._projected_positions: Tensor | None = None

    def forward(self, states: Tensor, padding: Tensor, positions: Tensor, used: slice, distances: Tensor) -> Tensor:
        inputs = self.query.cast(states)
        query, key, value = (_heads(project(inputs)) for project in (self.query, self.key, self.value))
        position_query, position_key = self._project(positions, used)
        distances = distances.expand(*query.shape[:2], -1, -1)
        content_to_position = torch.einsum("bhld,hpd->bhlp", query, position_key).gather(-1, distances)
        position_to_content = torch.einsum("bhld,hpd->bhlp", key, position_query).gather(-1, distances.mT).mT
        scores = torch.add(padding, query @ key.mT, alpha=_SCALE)  # in float32, as the padding is
        attention = scores.add_(content_to_position, alpha=_SCALE).add_(position_to_content, alpha=_SCALE).softmax(-1)
        attended = (attention.to(value.dtype) @ value).transpose(1, 2).flatten(2)
        states = self.mix_norm(states + self.mix(attended))
        output: Tensor = self.output_norm(states + self.narrow(functional.gelu(self.widen(states))))
        return output

    def quantize(self, positions: Tensor) -> None:
        self._project(positions, slice(None))  # Done once, so it may as well be done at full precision.
        for module in self.children():
            if isinstance(module, Projection):
                module.quantize()

    def _project(self, positions: Tensor, used: slice) -> Tensor:
        if self.query.down is not None:
            return _heads(torch.stack([self.query(positions[used]), self.key(positions[used])]))
        if self._projected_positions is None:
            self._projected_positions = _heads(torch.stack([self.query(positions), self.key(positions)]))
        return self._projected_positions[:, :, used]


class Deberta(nn.Module):
    words: Tensor
    positions: Tensor

    def __init__(self, tensors: Tensors, depth: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.register_buffer("words", tensors["embeddings.word_embeddings.weight"])
        self.word_norm = Norm(tensors, "embeddings")
        self.register_buffer("positions", Norm(tensors, "encoder")(tensors["encoder.rel_embeddings.weight"].float()))
        self.layers = nn.ModuleList(Layer(tensors, f"encoder.layer.{index}", dtype) for index in range(depth))

    def quantize(self) -> None:
        """Switches the linear layers to int8, for reading on a CPU."""
        for layer in self.layers:
            assert isinstance(layer, Layer)
            layer.quantize(self.positions)

    def forward(self, tokens: Tensor, depth: int | None = None) -> Tensor:
        """Return each token's state after `depth` layers, or all of them. Token 0 is padding."""
        padding = torch.where(tokens == 0, -1e9, 0.0)[:, None, None, :]
        used, distances = _relative_positions(tokens.shape[1], tokens.device)
        states: Tensor = self.word_norm(self.words[tokens].float())
        for layer in list(self.layers)[:depth]:
            states = layer(states, padding, self.positions, used, distances)
        return states


def _to_int8(rows: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """Each row has a step of its own, so a token's result cannot depend on the rest of the batch."""
    rows = rows.float()
    step = rows.abs().amax(1, keepdim=True).clamp(min=1e-6) / most
    return (rows / step).round_().to(torch.int8), step


def _heads(states: Tensor) -> Tensor:
    return torch.unflatten(states, -1, (-1, _HEAD_SIZE)).transpose(1, 2).contiguous()


@lru_cache(64)
def _relative_positions(length: int, device: torch.device) -> tuple[slice, Tensor]:
    """Return the rows of the position table that this length uses, and each pair of tokens' row among them."""
    offsets = torch.arange(1 - length, length)
    exact = _BUCKETS // 2
    far = (offsets.abs().clamp(min=exact) / exact).log() / math.log((_MAX_DISTANCE - 1) / exact) * (exact - 1)
    buckets = torch.where(offsets.abs() <= exact, offsets, (far.ceil().long() + exact) * offsets.sign())
    rows = (buckets + _BUCKETS).clamp(0, 2 * _BUCKETS - 1)
    first, last = int(rows[0]), int(rows[-1]) + 1
    first, last = first - first % 8, last + -last % 8  # aligned, for a GPU
    index = torch.arange(length)
    return slice(first, last), (rows[index[:, None] - index[None, :] + length - 1] - first).to(device)
