import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_selection import mutual_info_classif
from sklearn.metrics import roc_auc_score

from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.base.settings import TEXT_LABEL_DEFAULTS, Settings, read_settings
from otfcbm.evaluation.information import class_information, inter_concept_leakage, task_leakage
from otfcbm.evaluation.metrics import class_report, measure
from otfcbm.evaluation.predictions import Predictions, predict
from otfcbm.evaluation.sight import concept_aurocs
from otfcbm.method.kan import KanHead
from otfcbm.method.wiring import Wiring
from otfcbm.training.calibration import fit_temperature
from otfcbm.training.objective import Objective
from otfcbm.training.stages import fit_concepts, fit_decision
from otfcbm.training.trainer import fit
from otfcbm.workflows.ablation import AS_PRINTED, STUDIES
from tests.synthetic import EMBEDDINGS, SETTINGS, WIDTH, synthetic_examples

BRIEF = SETTINGS.changed({"min_steps": 8, "cost_epochs": 2})


def trained(examples, settings):
    training, validation = examples.training_and_validation(settings)
    network, _ = fit_concepts(training, Wiring.plain(len(EMBEDDINGS)), EMBEDDINGS, settings)
    fit_decision(network, training, validation, settings)
    return network


@pytest.mark.parametrize("joint", [False, True])
def test_only_joint_training_lets_a_class_reach_a_named_concept(joint):
    examples = synthetic_examples().part("train")
    batch, settings = examples.batch(range(32)), SETTINGS.changed({"joint": joint})
    network, gradients = fit(examples, EMBEDDINGS, BRIEF).network.requires_grad_(), []
    network.head.heights.data.normal_()
    for labels in (batch.labels, batch.labels.flip(0)):
        torch.manual_seed(0)
        loss, _ = Objective(network, settings)(replace(batch, labels=labels), 0.5, False)
        gradients.append(torch.autograd.grad(loss, network.grounding.adapter[1].weight)[0])
    assert torch.equal(*gradients) != joint


def test_training_learns_what_and_where():
    examples = synthetic_examples()
    network = trained(examples, SETTINGS.changed({"edit_share": 0.2}))
    found = predict(network, examples.part("test"))
    metrics = measure(network.head, found, examples.dataset.concepts.keys).metrics
    assert metrics["concept_auroc"].value > 0.97
    assert metrics["top1_all_true"].value == 100
    assert min(metrics[name].value for name in ("top1", "pointing", "plan_pointing")) > 85
    assert metrics["random_pointing"].value == pytest.approx(100 / 6)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    examples, epochs_run = synthetic_examples().part("train"), []

    def dying(steps, description):
        for step in steps:
            epochs_run.append(step)
            if len(epochs_run) == 4:
                raise KeyboardInterrupt
            yield step

    with pytest.raises(KeyboardInterrupt):
        fit(examples, EMBEDDINGS, BRIEF, workspace=tmp_path, track=dying)
    resumed = fit(examples, EMBEDDINGS, BRIEF, workspace=tmp_path, track=dying)
    unbroken = fit(examples, EMBEDDINGS, BRIEF)
    assert epochs_run == [0, 1, 2, 3, 3, 4, 5]
    torch.testing.assert_close(
        resumed.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0
    )
    assert len((tmp_path / "training_log.csv").read_text().splitlines()) == 1 + 6


def test_the_basis_weights_freeze_after_inverse_ot():
    examples = synthetic_examples().part("train")
    runs = [
        fit(examples, EMBEDDINGS, SETTINGS.changed({"epochs": n, "min_steps": 1})) for n in (1, 3)
    ]
    first, second = (run.network.grounding.cost.theta for run in runs)
    assert torch.equal(first, second)
    assert first.count_nonzero() > 10


def test_two_processes_keep_the_same_weights(tmp_path):
    script = f"""if True:
        import os, torch
        from tests.training.test_trainer import *
        fitted = fit(synthetic_examples().part("train"), EMBEDDINGS, BRIEF)
        assert torch.distributed.get_world_size() == 2
        torch.save(fitted.network.state_dict(), {str(tmp_path)!r} + "/" + os.environ["RANK"])
    """
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])
    shared = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    shared |= {
        "ACCELERATE_USE_CPU": "true",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", script], env=os.environ | shared | {"RANK": r, "LOCAL_RANK": r}
        )
        for r in "01"
    ]
    assert [process.wait(240) for process in processes] == [0, 0]
    first, second = (torch.load(tmp_path / rank) for rank in "01")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert first["detector.field.linear"].abs().max() > 0


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_every_ablation_is_a_configuration_that_trains(study):
    examples = synthetic_examples()
    for changes in study.variants.values():
        settings = BRIEF.changed({k: v for k, v in changes.items() if k != "model_labels"})
        logits = predict(trained(examples, settings), examples.part("test")).logits
        assert np.isfinite(logits).all() and logits.std(0).min() > 0


def test_a_damaged_checkpoint_is_made_again(tmp_path):
    examples = synthetic_examples().part("train")
    whole = fit(examples, EMBEDDINGS, BRIEF, workspace=tmp_path).network.state_dict()
    (checkpoint,) = tmp_path.glob("*.pt")
    content = checkpoint.read_bytes()
    middle = len(content) // 2
    for damaged in (content[:middle], content[:middle] + bytes(4000) + content[middle + 4000 :]):
        checkpoint.write_bytes(damaged)
        again = fit(examples, EMBEDDINGS, BRIEF, workspace=tmp_path).network.state_dict()
        torch.testing.assert_close(again, whole, rtol=0, atol=0)


def test_accelerates_mixed_precision_changes_nothing(monkeypatch):
    examples = synthetic_examples().part("train")
    plain = fit(examples, EMBEDDINGS, BRIEF).network.state_dict()
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    mixed = fit(examples, EMBEDDINGS, BRIEF).network.state_dict()
    torch.testing.assert_close(mixed, plain, rtol=0, atol=0)


def test_the_paper_as_printed_freezes_a_deep_adapter_that_reads_tokens_alone():
    examples, settings = synthetic_examples().part("train"), BRIEF.changed(AS_PRINTED)
    short, long = (
        fit(examples, EMBEDDINGS, settings.changed({"epochs": n, "min_steps": 1})) for n in (1, 3)
    )
    adapter = short.network.grounding.adapter
    kinds = [type(layer).__name__ for layer in adapter[1:]]
    assert kinds == ["Linear", "ReLU", "Linear", "ReLU", "Linear"]
    assert adapter[1].in_features == WIDTH
    torch.testing.assert_close(adapter.state_dict(), long.network.grounding.adapter.state_dict())
    assert not torch.equal(*(run.network.grounding.field.linear for run in (short, long)))
    concepts = long.network.grounding.concepts
    torch.testing.assert_close(concepts @ concepts.T, EMBEDDINGS @ EMBEDDINGS.T, atol=1e-5, rtol=0)


def test_small_classes_are_drawn_as_often_as_large_ones():
    examples = synthetic_examples(classes=2, each=200)
    unequal = examples.only([*range(200), *range(200, 205)])
    drawn = unequal.labels[unequal.draw(64, np.random.default_rng(0))]
    assert np.bincount(drawn).tolist() == [32, 32]


def test_a_misspelt_or_bad_setting_is_an_error(tmp_path):
    (tmp_path / "s.toml").write_text("epoch = 3")
    with pytest.raises(InputError, match=r"no setting 'epoch'\. Did you mean 'epochs'"):
        read_settings(tmp_path / "s.toml")
    with pytest.raises(InputError, match="'epsilon' cannot be 0"):
        Settings().changed({"epsilon": 0})
    assert read_settings(asset("settings", "paper.toml")).shared_width == 768


def test_model_labels_change_the_defaults_but_never_what_the_user_set():
    for_text = Settings().changed({"epochs": Settings().epochs}).with_defaults(TEXT_LABEL_DEFAULTS)
    assert (for_text.epochs, for_text.dead_zone) == (Settings().epochs, 1.5)


def test_auroc_matches_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    truth, scores = random.random((80, 5)) < 0.3, random.random((80, 5)).round(1)
    np.testing.assert_allclose(
        concept_aurocs(scores, truth), roc_auc_score(truth, scores, average=None)
    )


def test_class_information_matches_scikit_learn():
    random = np.random.default_rng(0)
    labels = np.array([*random.integers(20, size=400), 20, 21, 21])
    values = labels / 5 + random.normal(size=len(labels))
    expected = mutual_info_classif(values[:, None], labels, random_state=0)[0]
    assert class_information(values, labels) == pytest.approx(expected, abs=0.005)


def test_leakage_is_zero_for_true_concepts_and_known_for_ones_that_name_the_class():
    labels = np.arange(1200) % 4
    truth = np.stack([labels >= 2, labels % 2 == 1], 1)
    naming = labels[:, None] / 4 + np.random.default_rng(0).uniform(0, 0.01, (1200, 2))
    assert task_leakage(truth.astype(float), truth, labels).tolist() == [0, 0]
    assert inter_concept_leakage(truth.astype(float), truth).tolist() == [0]
    assert task_leakage(naming, truth, labels) == pytest.approx(0.5, abs=0.03)
    assert inter_concept_leakage(naming, truth) == pytest.approx(2, abs=0.1)


def test_true_concepts_leak_nothing_into_each_other_however_rare():
    truth = np.random.default_rng(0).random((600, 8)) < 0.02
    assert not inter_concept_leakage(truth.astype(np.float32), truth).any()


def test_unrounded_labels_order_the_classes_that_lack_a_concept_by_how_nearly_they_have_it():
    examples = synthetic_examples()
    shares = examples.dataset.class_concepts
    nearly, never = (shares[:, 0] == 0) & (shares[:, 1] == 1), ~shares[:, :2].any(1)
    shares[nearly, 0] = 0.4
    network = fit(examples.part("train"), EMBEDDINGS, SETTINGS).network
    found = predict(network, examples.part("test"))
    higher, lower = (found.activations[rows[found.labels], 0] for rows in (nearly, never))
    assert lower.mean() + 0.02 < higher.mean() < 0.5


def test_calibration_recovers_a_known_temperature():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 5)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.06)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    labels, logits = np.array([0] * 6 + [1] * 4), np.log([[0.85, 0.15]] * 10)
    found = Predictions(labels, np.ones((10, 1), bool), np.ones((10, 1)), logits)
    assert class_report(KanHead(1, 2, 2), found).metrics[
        "calibration_error"
    ].value == pytest.approx(0.25)
