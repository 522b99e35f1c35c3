"""Training on a hospital's history: its raw messages are replayed through the live fold."""

from streams.training.runs import train

__all__ = ["train"]
