"""Every family of image encoder, against its own library."""

import math
import shutil

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers.models.siglip2.image_processing_siglip2 import convert_image_to_patches

from otfcbm import InputError
from otfcbm.encoders.loading import image_encoder, trainable_encoder
from otfcbm.encoders.prior import activation_prior, likeness_prior
from otfcbm.encoders.runtime import Frozen
from tests.encoders.tiny import (
    MEAN,
    NETWORKS,
    STD,
    error,
    noise,
    save_sentence_encoder,
    save_tiny,
    use_processor,
)

# The side that each is tried at, and the grid that it then gives.
SIZES = dict.fromkeys(NETWORKS, (64, 4)) | {"timm, resnet": (224, 14), "timm, convnext": (224, 14)}
SIZES |= {kind: (56, 4) for kind in NETWORKS if kind.startswith("dino") or "eva" in kind}


def normalised(images):
    return torch.tensor((images / 255 - MEAN) / STD).float().permute(0, 3, 1, 2)


def librarys_summary(kind, network, pixels):
    if kind.startswith("timm"):
        return network.forward_head(network.forward_features(pixels), pre_logits=True)
    if kind == "siglip2":
        patches = torch.stack([convert_image_to_patches(one, 16) for one in pixels])
        mask, shapes = torch.ones(patches.shape[:2]), torch.full((len(pixels), 2), 4)
        return network.vision_model(patches, mask, shapes).pooler_output
    return getattr(network, "vision_model", network)(pixels).pooler_output


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_runtime_gives_the_librarys_summary_and_the_same_patches(
    kind, tmp_path, cache, monkeypatch
):
    network, (side, grid) = save_tiny(kind, tmp_path / "a"), SIZES[kind]
    images, encoder = noise(3, side), image_encoder(str(tmp_path / "a"))
    in_pytorch = encoder(images)
    assert error(in_pytorch.cls, librarys_summary(kind, network, normalised(images))) < 1e-4
    assert in_pytorch.tokens.shape[:2] == in_pytorch.attention.shape == (3, grid * grid)
    assert (in_pytorch.attention > 0).all()

    encoder.settle()
    assert len(list(cache.glob("onnx/*.onnx"))) == 1
    for name, ours in vars(encoder(images)).items():
        assert error(ours, getattr(in_pytorch, name)) < 1e-3
    other_size = encoder(noise(1, 126))
    assert math.isqrt(other_size.tokens.shape[1]) ** 2 == other_size.attention.shape[1]

    use_processor(monkeypatch, bfloat16=True)
    in_bfloat16 = image_encoder(str(shutil.copytree(tmp_path / "a", tmp_path / "b")))
    assert in_bfloat16.key.endswith("bfloat16")
    assert 1e-4 < error(in_bfloat16(images[:1]).tokens, in_pytorch.tokens[:1]) < 0.05


@pytest.mark.parametrize("kind", ["dinov2", "dinov2, gated", "dinov2, registers"])
def test_the_fast_dino_pass_is_the_librarys_in_float32(kind, tmp_path):
    network, images = save_tiny(kind, tmp_path), noise(2, 98)[:, :70]
    network.set_attn_implementation("eager")
    theirs = network(normalised(images), output_attentions=True)
    encoder = image_encoder(str(tmp_path))
    for _ in ("in PyTorch", "in ONNX Runtime"):
        ours = encoder(images)
        assert error(ours.tokens, theirs.last_hidden_state[:, -35:]) < 1e-5
        assert error(ours.attention, theirs.attentions[-1][:, :, 0, -35:].mean(1)) < 1e-5
        encoder.settle()


def test_eight_bit_products_stay_close_and_have_their_own_key(tmp_path, cache):
    save_tiny("dinov2, wide", tmp_path)
    exact, rounded = (image_encoder(str(tmp_path), eight_bit) for eight_bit in (False, True))
    exact.settle(), rounded.settle()
    assert (exact.key[-8:], rounded.key[-5:]) == ("-float32", "-int8")
    nodes = onnx.load(next(cache.glob("onnx/*-int8.onnx"))).graph.node
    assert sum(node.op_type == "DynamicQuantizeMatMul" for node in nodes) == 8
    assert 1e-4 < error(rounded(noise()).tokens, exact(noise()).tokens) < 0.08
    assert torch.equal(rounded(noise()).tokens[1:], rounded(noise()[1:]).tokens)


def test_eight_bits_suit_huge_small_and_empty_tokens_and_shared_weights():
    class Twice(torch.nn.Linear):
        def forward(self, x):
            return (x @ self.weight @ self.weight,)

    network = Twice(384, 384).requires_grad_(False)
    tokens = torch.randn(1, 3, 384) * torch.tensor([1e4, 1, 0])[:, None]
    frozen = Frozen(lambda: network, tokens, "twice", [], eight_bit=True)
    frozen.settle()
    ours, expected = frozen(tokens)[0][0], network(tokens)[0][0]
    assert all(1e-4 < error(ours[row], expected[row]) < 0.05 for row in (0, 1))
    assert ours[2].abs().max() < 1e-6


@pytest.mark.parametrize(
    "kind", ["dinov2, registers", "clip", "siglip", "siglip2", "timm, cls", "timm, resnet"]
)
def test_a_tuned_encoder_is_saved_as_one_that_loads(kind, tmp_path):
    save_tiny(kind, tmp_path / "before")
    images, tuned = noise(), trainable_encoder(str(tmp_path / "before")).train()
    before = tuned(images)
    before[:, :16].sum().backward()
    torch.optim.Adam(tuned.parameters(), 1e-2).step()
    tuned.eval().save_pretrained(tmp_path / "after")
    after = tuned(images).detach()
    assert error(after, before.detach()) > 0.01
    assert {path.suffix for path in (tmp_path / "after").iterdir()} == {".json", ".safetensors"}
    encoder = image_encoder(str(tmp_path / "after"))
    encoder.settle()
    assert error(encoder(images).cls, after) < 1e-4


def test_the_priors_find_a_subject_off_the_middle_and_survive_a_blank():
    subject = torch.zeros(14, 14, dtype=torch.bool)
    subject[5:12, 2:9] = True
    torch.manual_seed(0)
    looks = torch.rand(2, 32) * torch.tensor([[0.3], [1]])
    tokens = (looks[subject.flatten().long()] + 0.1 * torch.rand(196, 32))[None]
    for prior in (likeness_prior, lambda x: activation_prior(x.mT.unflatten(2, (14, 14)), 14)):
        attention = prior(tokens)[0].reshape(14, 14)
        assert attention[subject].min() > attention[~subject].quantile(0.9)
        assert prior(torch.ones(1, 196, 32)).flatten().tolist() == pytest.approx([1 / 196] * 196)


def test_a_real_convolutional_net_attends_to_the_subject(shared):
    encoder, right = image_encoder("timm/resnet18.a1_in1k"), []
    encoder.settle()
    for path in sorted((shared / "pets" / "trimaps").glob("*.png"))[::4]:
        photo = Image.open(shared / "pets" / "images" / f"{path.stem}.jpg").convert("RGB")
        pet = np.asarray(Image.open(path).resize((14, 14), Image.Resampling.NEAREST)).ravel()
        attention = encoder(np.asarray(photo.resize((224, 224)))[None]).attention[0].numpy()
        right.append((attention[pet == 1, None] > attention[pet == 2]).mean())
    assert np.mean(right) > 0.85


def test_what_is_no_usable_image_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"is a bert model\. Name a DINOv2, CLIP"):
        image_encoder(save_sentence_encoder(tmp_path / "text"))

    save_tiny("timm, resnet", tmp_path / "pickled")
    (tmp_path / "pickled/model.safetensors").rename(tmp_path / "pickled/pytorch_model.bin")
    with pytest.raises(InputError, match="no weights in safetensors"):
        image_encoder(str(tmp_path / "pickled"))

    save_tiny("clip", tmp_path / "partial")
    weights = load_file(path := tmp_path / "partial/model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if "post_layernorm" not in k}, path)
    with pytest.raises(InputError, match="lacks 2 weights"):
        image_encoder(str(tmp_path / "partial")).load()

    save_tiny("dinov2", tmp_path / "cut")
    (tmp_path / "cut/model.safetensors").write_bytes(b"12345")
    with pytest.raises(InputError, match="Cannot read the encoder"):
        image_encoder(str(tmp_path / "cut")).load()
