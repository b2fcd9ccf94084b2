import logging
import shutil

import numpy as np
import pytest
import torch
from configs import PAPER, changed

from lowshot.core.settings import Execution
from lowshot.samplesize.classifier.train_classifier import trained_classifier
from lowshot.samplesize.classifier.transformer import EncoderLayer
from lowshot.samplesize.settings import ClassifierRun
from lowshot.training.checkpoint import Checkpoint
from lowshot.training.devices import Compute


def losses(folder, compile_):
    """Of two epochs whose rows do not fill their last batch, and have any amount of padding."""
    shape = changed(PAPER.samplesize.classifier, width=8, feed_forward=8, layers=1, dropout=0)
    training = changed(PAPER.samplesize.training, max_epochs=2, learning_rate=0.01)
    ids = np.random.default_rng(0).integers(2, 30, (21, 6), dtype=np.int32)
    ids[np.arange(6) > np.arange(21)[:, None] % 6] = 0
    data = ids, ids[:, 0] % 2
    _, facts = trained_classifier(
        ClassifierRun(classifier=shape, training=training, seed=0),
        data,
        data,
        words=30,
        classes=2,
        compute=Compute(execution=Execution(compile=compile_)),
        checkpoint=Checkpoint(folder / "checkpoint.pt", "", minutes=60),
    )
    return [loss for _, loss in facts["training_loss"] + facts["validation_loss"]]


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_one_compiled_graph_serves_every_step_and_trains_alike(tmp_path, caplog):
    torch.compiler.reset()
    counts = torch._dynamo.utils.counters["stats"]
    before = counts["unique_graphs"]
    assert losses(tmp_path, True) == pytest.approx(losses(tmp_path, False), abs=1e-3)
    assert counts["unique_graphs"] == before + 1
    assert "without compiling" not in caplog.text


def test_a_machine_that_cannot_compile_trains_plainly(tmp_path, caplog, monkeypatch):
    def fail(_):
        raise RuntimeError("no Triton")

    monkeypatch.setattr(torch, "compile", lambda *_, **__: fail)
    with caplog.at_level(logging.WARNING):
        assert losses(tmp_path, True) == pytest.approx(losses(tmp_path, False), abs=1e-4)
    assert "without compiling, which failed (RuntimeError: no Triton)" in caplog.text


def test_the_encoder_layer_is_torchs():
    torch.manual_seed(0)
    ours = EncoderLayer(400, 4, 400, dropout=0, batch_first=True)
    hidden, real = torch.randn(3, 5, 400), torch.arange(5) < torch.tensor([[5], [1], [3]])
    stock = torch.nn.TransformerEncoderLayer.forward(ours, hidden, src_key_padding_mask=~real)
    torch.testing.assert_close(ours(hidden, real), stock, atol=1e-5, rtol=0)
