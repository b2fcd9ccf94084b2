# MetaVL: meta-training, alignment, prediction and scoring.
# Priorities start this long chain before the many short classifier jobs.


rule meta_train:
    input:
        tasks=rules.prepare_tasks.output.tasks,
        language_model=lambda w: metavl.language_model(w.language_model),
    output:
        weights=f"{RUN}/meta_train/{{language_model}}/weights.safetensors",
        metrics=f"{RUN}/meta_train/{{language_model}}/metrics.json",
        record=f"{RUN}/meta_train/{{language_model}}/record.json",
    log:
        f"{RUN}/logs/meta_train/{{language_model}}.log",
    priority: 2
    conda:
        "../envs/models.yaml"
    threads: compute.meta_train.threads
    resources:
        mem_mb=compute.meta_train.mem_mb,
        runtime=compute.meta_train.runtime,
        gpu=1,
    params:
        **plan.params(metavl.meta_train),
    shell:
        SHELL


rule encode_images:
    """Only for a frozen encoder."""
    input:
        table=lambda w: prepared_table(w.image_set),
        images=lambda w: metavl.images(w.image_set).inputs,
        encoder=lambda w: metavl.encoder(w.encoder),
    output:
        features=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/features.npy",
        index_file=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/index.json",
        record=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/record.json",
    log:
        f"{RUN}/logs/encode_images/{{encoder}}/{{image_set}}.log",
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: compute.encode_images.threads
    resources:
        mem_mb=compute.encode_images.mem_mb,
        runtime=compute.encode_images.runtime,
        gpu=1,
    params:
        **plan.params(metavl.encode_images),
    shell:
        SHELL


rule align:
    input:
        unpack(lambda w: model_inputs(w.model, CAPTIONS)),
        captions=rules.prepare_captions.output.captions,
    output:
        weights=f"{RUN}/align/{{model}}/weights.safetensors",
        metrics=f"{RUN}/align/{{model}}/metrics.json",
        record=f"{RUN}/align/{{model}}/record.json",
    log:
        f"{RUN}/logs/align/{{model}}.log",
    priority: 1
    conda:
        "../envs/models.yaml"
    threads: compute.align.threads
    resources:
        mem_mb=compute.align.mem_mb,
        runtime=compute.align.runtime,
        gpu=1,
    params:
        **plan.params(metavl.align),
    shell:
        SHELL


rule predict:
    input:
        unpack(lambda w: model_inputs(w.model, w.dataset)),
        aligned=rules.align.output.weights,
        questions=rules.prepare_questions.output.questions,
    output:
        predictions=f"{RUN}/predict/{{model}}/{{dataset}}/{{condition}}/predictions.jsonl",
        record=f"{RUN}/predict/{{model}}/{{dataset}}/{{condition}}/record.json",
    log:
        f"{RUN}/logs/predict/{{model}}/{{dataset}}/{{condition}}.log",
    conda:
        "../envs/models.yaml"
    threads: compute.predict.threads
    resources:
        mem_mb=compute.predict.mem_mb,
        runtime=compute.predict.runtime,
        gpu=1,
    params:
        **plan.params(metavl.predict),
    shell:
        SHELL


rule score:
    input:
        predictions=expand(
            rules.predict.output.predictions,
            dataset=metavl.datasets,
            condition=STANDARD,
            allow_missing=True,
        ),
        candidates=expand(rules.prepare_questions.output.candidates, dataset=metavl.datasets),
        embedder=lambda _: metavl.embedder(),
    output:
        scores=f"{RUN}/score/{{model}}/scores.json",
        scored=f"{RUN}/score/{{model}}/scored.jsonl",
        record=f"{RUN}/score/{{model}}/record.json",
    log:
        f"{RUN}/logs/score/{{model}}.log",
    conda:
        "../envs/models.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        **plan.params(metavl.score),
    shell:
        SHELL


rule pick_examples:
    input:
        scored=expand(rules.score.output.scored, model=metavl.featured),
        align_metrics=expand(rules.align.output.metrics, model=metavl.featured),
        meta_metrics=expand(
            rules.meta_train.output.metrics, language_model=metavl.meta_trained(metavl.featured)
        ),
        questions=expand(rules.prepare_questions.output.questions, dataset=metavl.datasets),
        images=lambda _: inputs_of(map(metavl.images, [CAPTIONS, *metavl.datasets])),
    output:
        examples=f"{RUN}/pick_examples/examples.json",
        record=f"{RUN}/pick_examples/record.json",
    log:
        f"{RUN}/logs/pick_examples.log",
    conda:
        "../envs/light.yaml"
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        **plan.params(metavl.pick_examples),
    shell:
        SHELL
