"""Small encoders with random weights, saved as their libraries save real ones."""

import json

import numpy as np
import timm
import torch
import transformers as hf
from timm.models._hub import save_for_hf

from otfcbm.encoders import precision

MEAN, STD = (0.7, 0.5, 0.3), (0.2, 0.4, 0.3)
LAYERS = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = LAYERS | {"intermediate_size": 32, "vocab_size": 16, "bos_token_id": 1, "eos_token_id": 2}
VISION = LAYERS | {"intermediate_size": 32, "patch_size": 16}
TIMM_VIT = {"embed_dim": 32, "depth": 2, "num_heads": 2, "img_size": 64}


def _both_towers(config, **vision):
    return hf.AutoModel.from_config(config(text_config=TEXT, vision_config=VISION | vision))


def _dino(config, **changes):
    return hf.AutoModel.from_config(config(**LAYERS | {"patch_size": 14} | changes))


NETWORKS = {
    "dinov2": lambda: _dino(hf.Dinov2Config),
    "dinov2, gated": lambda: _dino(hf.Dinov2Config, use_swiglu_ffn=True),
    "dinov2, registers": lambda: _dino(hf.Dinov2WithRegistersConfig),
    "dinov2, wide": lambda: _dino(hf.Dinov2WithRegistersConfig, hidden_size=384, mlp_ratio=1),
    "clip": lambda: _both_towers(hf.CLIPConfig, image_size=64),
    "siglip": lambda: _both_towers(hf.SiglipConfig, image_size=64),
    "siglip2": lambda: _both_towers(hf.Siglip2Config, num_patches=16),
    "timm, cls": lambda: timm.create_model("vit_tiny_patch16_224", reg_tokens=2, **TIMM_VIT),
    "timm, pooled": lambda: timm.create_model("vit_base_patch16_siglip_224", **TIMM_VIT),
    "timm, eva": lambda: timm.create_model("eva02_tiny_patch14_224", **TIMM_VIT | {"img_size": 56}),
    "timm, resnet": lambda: timm.create_model("test_resnet"),
    "timm, convnext": lambda: timm.create_model("test_convnext"),
}


def save_tiny(kind, folder):
    """Returns the network. Each states an unusual normalisation, so that ignoring it shows."""
    torch.manual_seed(0)
    network = NETWORKS[kind]().eval().requires_grad_(False)
    for weight in network.parameters():  # Or biases of 0 and scales of 1 would hide mistakes.
        weight += torch.randn_like(weight) * 0.05
    if kind.startswith("timm"):
        network.pretrained_cfg |= {"mean": MEAN, "std": STD}
        save_for_hf(network, folder, safe_serialization=True)
    else:
        network.save_pretrained(folder)
        stated = {"image_mean": MEAN, "image_std": STD}
        (folder / "preprocessor_config.json").write_text(json.dumps(stated))
    return network


def save_sentence_encoder(folder, words=("red", "blue"), dtype=torch.float32, **saving):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    hf.BertTokenizer(vocab={word: i for i, word in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    hf.BertModel(hf.BertConfig(**TEXT)).to(dtype).save_pretrained(folder, **saving)
    return str(folder)


def noise(count=2, side=56):
    return np.random.default_rng(0).integers(0, 256, (count, side, side, 3), dtype=np.uint8)


def error(ours, expected):
    assert ours.shape == expected.shape
    return float((ours - expected).norm() / expected.norm())


def use_processor(monkeypatch, bfloat16):
    """Take the path of a processor with or without bfloat16, whichever this one is."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(precision, "has_bfloat16", lambda: bfloat16)
