"""Finds the pretrained encoder: in a folder, else in the hub's cache, else by downloading it once."""

import hashlib
import logging
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import disable_progress_bars
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor

from models.notes.manifest import Pinned
from models.notes.reading import ModelUnavailable

_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def locate(pinned: Pinned, folder: str | None = None) -> Path:
    if folder is not None:
        return Path(folder).expanduser()
    paths = [try_to_load_from_cache(pinned.name, name, revision=pinned.revision) for name in _FILES]
    if not all(isinstance(path, str) for path in paths):
        disable_progress_bars()
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        try:
            paths = [hf_hub_download(pinned.name, name, revision=pinned.revision) for name in _FILES]
        except Exception as error:  # The hub client raises its own, httpx's and the operating system's errors.
            raise _unavailable(pinned, f"is not cached and cannot be downloaded ({type(error).__name__})") from error
    return Path(str(paths[0])).parent


def load(pinned: Pinned, folder: str | None = None) -> tuple[dict[str, Tensor], Tokenizer]:
    path = locate(pinned, folder)
    try:
        tensors = {
            name.removeprefix("deberta."): value for name, value in load_file(path / "model.safetensors").items()
        }
        tokenizer = Tokenizer.from_buffer((path / "tokenizer.json").read_bytes())
    except (OSError, ValueError, SafetensorError) as error:
        raise _unavailable(pinned, f"cannot be read from {path} ({type(error).__name__}: {error})") from error
    if _fingerprint(tensors) != pinned.fingerprint:
        raise _unavailable(pinned, f"is not the model in {path}")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tensors, tokenizer


def _fingerprint(tensors: dict[str, Tensor]) -> str | None:
    positions = tensors.get("encoder.rel_embeddings.weight")
    return None if positions is None else hashlib.sha256(positions.float().numpy().tobytes()).hexdigest()[:16]


def _unavailable(pinned: Pinned, cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"The note model's encoder, {pinned.name}, {cause}. On a machine with internet access run "
        f"`hf download {pinned.name} {' '.join(_FILES)} --revision {pinned.revision} --local-dir FOLDER`, "
        "copy FOLDER here, and give it as the notes encoder."
    )
