import re
import subprocess
import sys
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file
from transformers import AutoModel, CLIPConfig, CLIPModel, CLIPTokenizer

from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.base.progress import untracked
from otfcbm.data.boxes import WHOLE, crop
from otfcbm.data.images import read_image
from otfcbm.encoders import precision, runtime
from otfcbm.encoders.dino import Dino
from otfcbm.encoders.finder import FINDER, find_subject
from otfcbm.encoders.hub import fetch
from otfcbm.encoders.pixels import IMAGENET
from otfcbm.encoders.sam import Sam2
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.encoders.siglip_vision import PictureEncoder
from otfcbm.evaluation.other_photos import mask_iou
from tests.encoders.tiny import error, use_processor

MALLARD = asset("examples", "mallard.png")
# From the names in facebook/sam-vit-base to those in Meta's own checkpoints, in order.
ORIGINAL_NAMES = [
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv(\d)", lambda m: f"neck.{2 * int(m[1]) - 2}"),
    (r"neck\.layer_norm(\d)", lambda m: f"neck.{2 * int(m[1]) - 1}"),
    (r"mask_embed\.conv(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 3}"),
    (r"mask_embed\.layer_norm(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 2}"),
    (r"upscale_conv(\d)", lambda m: f"output_upscaling.{3 * int(m[1]) - 3}"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"layer_norm", "norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"^(shared_image_embedding|prompt_encoder\.shared_embedding)\.positional_embedding",
     "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
    (r"(mlps\.\d|iou_prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
]  # fmt: skip


def iou_with_the_mallard(mask):
    truth = np.asarray(Image.open(MALLARD).getchannel("A")) > 127
    return (mask & truth).sum() / (mask | truth).sum()


def test_the_real_finder_matches_plain_transformers_in_every_precision(tmp_path, monkeypatch):
    monkeypatch.setenv("OTFCBM_CACHE", str(tmp_path))
    pixels = crop(read_image(MALLARD), WHOLE, (224, 168))[None]
    with torch.no_grad():
        plain = AutoModel.from_pretrained(fetch(FINDER), attn_implementation="eager")
        theirs = plain(IMAGENET.prepare(pixels), output_attentions=True)
    for name, tolerance in {"float32": 1e-4, "bfloat16": 0.05, "int8": 0.35}.items():
        use_processor(monkeypatch, bfloat16=name == "bfloat16")
        encoder = Dino(FINDER, eight_bit=name == "int8")
        encoder.settle()
        ours = encoder(pixels)
        assert encoder.key.endswith(name)
        assert error(ours.tokens, theirs.last_hidden_state[:, -192:]) < tolerance
        assert error(ours.cls, theirs.last_hidden_state[:, 0]) < tolerance
        assert error(ours.attention, theirs.attentions[-1][:, :, 0, -192:].mean(1)) < tolerance


def test_sam_works_on_the_bfloat16_path(mallard, monkeypatch):
    monkeypatch.setattr(runtime, "matmul_dtype", lambda device: torch.bfloat16)
    logits = Sam2()(mallard.image)(np.reshape([0.5, 0.55, *mallard.box], (3, 2)))[0]
    resized = Image.fromarray(logits).resize(mallard.image.shape[1::-1], Image.Resampling.BILINEAR)
    assert iou_with_the_mallard(np.asarray(resized) > 0) > 0.85


def test_an_exported_encoder_needs_no_transformers(birds):
    script = f"""if True:
        import sys, otfcbm
        otfcbm.load("birds").explain({str(MALLARD)!r})
        print("transformers" in sys.modules or "torch._dynamo" in sys.modules)
    """
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert imported == str(precision.has_bfloat16() or torch.cuda.is_available())


@pytest.mark.parametrize("colour", [0, 128, 255])
def test_plain_margins_do_not_move_the_subject(birds, colour):
    photo = read_image(asset("examples", "nuthatch.jpg"))[100:600:2, 300:900:2]
    canvas, saved = (
        np.pad(photo, [(250, 250), (300, 300), (0, 0)], constant_values=colour),
        BytesIO(),
    )
    Image.fromarray(canvas).save(saved, "JPEG", quality=85)
    found = np.array(find_subject(read_image(saved.getvalue())).box) * 3 - 1
    np.testing.assert_allclose(found, find_subject(photo).box, atol=0.06)


def test_a_clip_model_embeds_phrases_and_pictures(tmp_path):
    letters = [letter + end for letter in "abc" for end in ("", "</w>")]
    vocabulary = {word: i for i, word in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(tmp_path)
    tiny = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text = tiny | {"vocab_size": 8, "bos_token_id": 6, "eos_token_id": 7}
    CLIPModel(CLIPConfig(text_config=text, vision_config=tiny, projection_dim=8)).save_pretrained(
        tmp_path
    )
    encode = PhraseEncoder(str(tmp_path))
    np.testing.assert_allclose(encode(["A b", "abc cab"])[0], encode(["a b"])[0], atol=1e-5)
    assert not torch.allclose(*encode(["a", "b"]))
    assert PictureEncoder(str(tmp_path))([np.zeros((20, 20, 3), np.uint8)])["image"].shape == (1, 8)


def test_sam_finds_the_subject_and_obeys_clicks(birds):
    assert iou_with_the_mallard(birds.segment(MALLARD)) > 0.85
    head, body = (45, 186), (137, 116)
    cut = birds.segment(MALLARD, clicks=[(0.72, 0.2, False)])
    assert (cut[head], cut[body]) == (False, True)
    assert birds.segment(MALLARD, clicks=[(0.72, 0.2, False), (0.72, 0.2, True)])[head]


def test_automatic_masks_on_real_photos(birds, shared):
    measured = mask_iou(birds, shared / "pets", untracked)
    assert measured.count == 45
    assert measured.value >= 0.9


@pytest.mark.parametrize(
    ("kind", "subject", "background"),
    [
        ("cougar_body", (0.55, 0.45), (0.25, 0.3)),
        ("crocodile", (0.5, 0.6), (0.5, 0.15)),
        ("sea_horse", (0.7, 0.5), (0.3, 0.65)),
    ],
)
def test_a_subject_that_fills_the_photo_is_cut_from_its_background(
    birds, shared, kind, subject, background
):
    mask = birds.segment(shared / "objects" / kind / "image_0003.jpg")
    columns, rows = (np.array([subject, background]) * mask.shape[::-1]).astype(int).T
    assert mask[rows, columns].tolist() == [True, False]


def test_metas_original_checkpoint_through_segment_anything(birds, tmp_path):
    weights = {}
    for name, tensor in load_file(fetch("facebook/sam-vit-base") / "model.safetensors").items():
        for pattern, replacement in ORIGINAL_NAMES:
            name = re.sub(pattern, replacement, name)
        weights[name] = tensor
    torch.save(weights, tmp_path / "sam_vit_b.pth")
    assert (
        iou_with_the_mallard(birds.segment(MALLARD, sam_checkpoint=tmp_path / "sam_vit_b.pth"))
        > 0.85
    )


def test_a_wrong_checkpoint_is_refused_rather_than_run_with_random_weights(birds, tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(InputError, match="SAM checkpoint"):
        birds.segment(MALLARD, sam_checkpoint=tmp_path / "other.pth")
