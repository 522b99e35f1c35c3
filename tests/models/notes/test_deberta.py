import torch
from transformers import DebertaV2Model

from models.notes import encoder_files, manifest
from models.notes.deberta import Deberta


def test_states_match_transformers_with_padding_and_distant_tokens() -> None:
    pinned = manifest.read(manifest.SHIPPED).encoder
    reference = DebertaV2Model.from_pretrained(encoder_files.locate(pinned), num_hidden_layers=2).eval()
    ours = Deberta(encoder_files.load(pinned)[0], 2, torch.float32)
    tokens = torch.randint(5, 9_000, (2, 160), generator=torch.Generator().manual_seed(0))
    tokens[1, 40:] = 0
    with torch.no_grad():
        expected = reference(tokens, attention_mask=tokens != 0).last_hidden_state
        torch.testing.assert_close(ours(tokens)[tokens != 0], expected[tokens != 0], atol=1e-3, rtol=0)


def test_int8_states_are_close_to_float32() -> None:
    encoder = Deberta(encoder_files.load(manifest.read(manifest.SHIPPED).encoder)[0], 2, torch.float32)
    tokens = torch.arange(1_000, 1_020)[None]
    exact = encoder(tokens)
    encoder.quantize()
    assert torch.cosine_similarity(encoder(tokens), exact, dim=-1).min() > 0.98
