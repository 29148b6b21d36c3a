import io

import pytest
import sentencepiece
import torch
from transformers import SiglipTokenizer

from otfcbm import InputError
from otfcbm.encoders.sentence import SentenceEncoder
from otfcbm.encoders.siglip import PhraseEncoder
from tests.encoders.tiny import error, save_sentence_encoder, save_tiny


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_sentence_encoder_saved_in_half_precision_runs_in_float32(dtype, tmp_path):
    half = SentenceEncoder(save_sentence_encoder(tmp_path / "half", dtype=dtype))(["red", "blue"])
    full = SentenceEncoder(save_sentence_encoder(tmp_path / "full"))(["red", "blue"])
    assert half.dtype == torch.float32
    assert error(half, full) < 0.01


def test_a_folder_without_its_tokenizer_is_refused(tmp_path):
    save_sentence_encoder(tmp_path)
    for path in [*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")]:
        path.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        SentenceEncoder(str(tmp_path))


def test_siglip_1_reads_phrases_with_sentencepiece(tmp_path):
    save_tiny("siglip", tmp_path)
    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["red blue"]), model_writer=pieces, model_type="char", minloglevel=2
    )
    (tmp_path / "spiece.model").write_bytes(pieces.getvalue())
    SiglipTokenizer(str(tmp_path / "spiece.model")).save_pretrained(tmp_path)
    red, shouted, blue = PhraseEncoder(str(tmp_path))(["red", "RED", "blue"])
    assert error(shouted, red) < 1e-5 < error(blue, red)
