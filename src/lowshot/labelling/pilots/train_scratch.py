"""Training the paper's classifier on one subset of a user's labels, and testing it."""

from lowshot.core.files import write_json
from lowshot.core.job import Job
from lowshot.labelling.pilots.labelled import fold_of
from lowshot.labelling.settings import ScratchJob
from lowshot.samplesize.classifier.objective import predicted_classes
from lowshot.samplesize.classifier.tokenize_texts import build_vocabulary, encode
from lowshot.samplesize.classifier.train_classifier import trained_classifier
from lowshot.training.checkpoint import Checkpoint
from lowshot.training.devices import Compute


def train_scratch(settings: ScratchJob, job: Job, compute: Compute) -> None:
    if not (data := fold_of(job.input("texts"), settings)):
        write_json(job.outputs["scores"], {"runs": []})
        return
    size = data.size(settings)
    rows = data.rows(size, settings.seed, settings.training.nested_subsets)
    # Validation rows are labels too, so they come out of the subset and count in its size.
    rows, held = data.validation_first(rows, settings.validation_share)
    texts, labels = [data.pool_texts[row] for row in rows], data.pool_labels[rows]
    vocabulary = build_vocabulary(texts[held:], settings)
    ids = encode(texts, vocabulary, settings)
    model, facts = trained_classifier(
        settings,
        (ids[held:], labels[held:]),
        (ids[:held], labels[:held]),
        words=len(vocabulary),
        classes=data.classes,
        compute=compute,
        checkpoint=Checkpoint.of(job),
    )
    predicted = predicted_classes(model, encode(data.test_texts, vocabulary, settings), compute)
    write_json(
        job.outputs["scores"],
        {"runs": [data.scored(size, rows, settings.seed, predicted)], **facts},
    )
