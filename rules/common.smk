import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from lowshot.core.errors import LowshotError
from lowshot.core.settings import NAME_PATTERN
from lowshot.pipeline.launch import SHELL
from lowshot.pipeline.metavl_config import CAPTIONS
from lowshot.pipeline.metavl_jobs import STANDARD
from lowshot.pipeline.origins import DOWNLOAD_FOLDER, inputs_of
from lowshot.pipeline.plan import Plan

try:
    plan = Plan(
        config,
        root=Path(str(workflow.current_basedir)).resolve().parent,
        use_conda=DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method,
    )
except LowshotError as error:
    sys.exit(f"lowshot: {error}")

if workflow.is_main_process and (notice := plan.download_notice()):
    logger.warning(notice)

RUN, PAPERS, compute = plan.results, plan.config.papers, plan.config.compute
metavl, samplesize = plan.metavl, plan.samplesize


wildcard_constraints:
    condition=STANDARD,
    dataset=NAME_PATTERN,
    encoder=NAME_PATTERN,
    file="[^/]+",
    folder=NAME_PATTERN,
    image_set=NAME_PATTERN,
    language_model=NAME_PATTERN,
    model=NAME_PATTERN,
    paper="metavl|samplesize",
    percent=r"[\d.]+",
    seed=r"\d+",


def prepared_table(image_set):
    if image_set == CAPTIONS:
        return rules.prepare_captions.output.captions
    return expand(rules.prepare_questions.output.questions, dataset=image_set)


def prepared_data():
    files = []
    if "metavl" in PAPERS:
        files += [*map(prepared_table, [CAPTIONS, *metavl.datasets]), metavl.manifests()]
        if any(map(metavl.meta_trained, metavl.models)):
            files.append(rules.prepare_tasks.output.tasks)
    if "samplesize" in PAPERS:
        files += expand(rules.prepare_texts.output.texts, dataset=samplesize.datasets)
    return files


def model_inputs(model, image_set):
    """What a model is built from, to see the images of the captions or of a dataset."""
    entry = metavl.config.models[model]
    files = {
        "language_model": metavl.language_model(entry.language_model),
        "meta_trained": expand(
            rules.meta_train.output.weights, language_model=metavl.meta_trained(model)
        ),
    }
    if metavl.config.encoders[entry.encoder].trainable:
        images = metavl.images(image_set).inputs
        return files | {"encoder": metavl.encoder(entry.encoder), "images": images}
    stored, names = rules.encode_images.output, {"encoder": entry.encoder, "image_set": image_set}
    return files | {
        "features": expand(stored.features, **names),
        "feature_index": expand(stored.index_file, **names),
    }


def result_files(*papers):
    """The small files from which a paper's tables and figures are made."""
    files = {}
    if "metavl" in papers:
        files["scores"] = expand(rules.score.output.scores, model=metavl.models)
        files["alignments"] = expand(rules.align.output.metrics, model=metavl.models)
        files["examples"] = rules.pick_examples.output.examples
    if "samplesize" in papers:
        files["fits"] = expand(rules.fit_curves.output.fits, dataset=samplesize.datasets)
    return files


def tables_of(*papers):
    names = plan.report.tables(*papers)
    return expand(f"{RUN}/tables/{{name}}.{{kind}}", name=names, kind=["csv", "md", "tex"])


def figures_of(*papers, kinds=("pdf", "png")):
    return expand(f"{RUN}/figures/{{name}}.{{kind}}", name=plan.report.figures(*papers), kind=kinds)
