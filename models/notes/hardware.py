"""Which device the encoder runs on, at what precision, and how many tokens it takes at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from models.notes.reading import ModelUnavailable


@dataclass(frozen=True, slots=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    int8: bool = False
    """This says whether the linear layers run in int8, and only the rest in `dtype`."""

    @classmethod
    def choose(cls, device: str | None = None, *, threads: int | None = None, training: bool = False) -> "Hardware":
        if threads:
            torch.set_num_threads(threads)
        name = device or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            chosen = torch.empty(0, device=name).device
        except (RuntimeError, AssertionError) as error:
            raise ModelUnavailable(
                f"The note model cannot use the device {name!r} ({error}). Choose 'cpu', or leave the device unset."
            ) from error
        if chosen.type == "cuda" and training:  # Gradients underflow in float16.
            return cls(chosen, torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32)
        if chosen.type == "cuda":
            torch.set_num_threads(threads or 1)  # Idle ones spin, and take cores from the tokenizer and the screen.
            return cls(chosen, torch.float16)
        if chosen.type != "cpu":
            return cls(chosen, torch.float32)
        # Without the instructions, bfloat16 is emulated and slower than float32.
        dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        return cls(chosen, dtype, int8=not training and torch.cpu._is_avx2_supported())

    def padded(self, length: int) -> int:
        """A GPU's fast kernels need a multiple of 8, and each new shape costs time on first use."""
        return -(-length // 16) * 16 if self.device.type == "cuda" else length

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Group the indices by length. A CPU pays for every padded token, and a GPU for every batch."""
        max_tokens, max_padding = (65_536, 16_384) if self.device.type == "cuda" else (1_024, 24)
        batch: list[int] = []
        tokens = 0
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            padded = (len(batch) + 1) * lengths[index]
            if batch and (padded > max_tokens or padded - tokens - lengths[index] > max_padding):
                yield batch
                batch, tokens = [], 0
            batch.append(index)
            tokens += lengths[index]
        if batch:
            yield batch
