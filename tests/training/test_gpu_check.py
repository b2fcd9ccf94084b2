import subprocess
import sys

import pytest
import torch
from configs import PAPER, ROOT

from benchmarks.gpu import check, memory
from benchmarks.gpu.models import Size
from benchmarks.gpu.stages import STAGES
from lowshot.metavl.model.language_model import LanguageModel
from lowshot.training.devices import Compute

TINY, BF16 = Size(layers=1, batch=2, narrower=16), Compute(dtype=torch.bfloat16)


def test_every_stage_runs_and_bf16_agrees_with_fp32():
    rows = [*check.check(BF16, TINY, seconds=0, two_processes=False)]
    assert len(rows) == len(STAGES)
    for row in rows:
        assert row["bf16"] > 0, row
        assert not check.failures(row), row


def test_a_device_that_computes_wrongly_fails(monkeypatch):
    right = LanguageModel.hidden

    def wrong(self, embeddings, *masks, **named):
        faulty = torch.is_autocast_enabled("cpu")
        return right(self, embeddings.flip(1) if faulty else embeddings, *masks, **named)

    monkeypatch.setattr(LanguageModel, "hidden", wrong)
    assert check.failures(next(check.check(BF16, TINY, 0, False))) == ["bf16"]
    assert check.failures({"fp32": float("nan")}) == ["fp32"]


def test_it_does_not_import_snakemake():
    code = "import sys, benchmarks.gpu.check; sys.exit('snakemake' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.skipif(not torch.version.cuda, reason="the sum needs a CUDA build of torch")
def test_aligning_gpt_j_fits_a_48_gb_card():
    budget = PAPER.compute.align
    held = memory.held_bytes(budget.device_batch_size, budget.gradient_checkpointing)
    # Two bytes for each of 6.05 billion parameters.
    assert held["frozen weights"] == pytest.approx(2 * 6.05e9, rel=0.001)
    assert sum(held.values()) < 48e9 - 6e9  # room for CUDA itself and the allocator
