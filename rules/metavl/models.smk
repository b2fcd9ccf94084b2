# MetaVL: meta-training, alignment and prediction.
# Its priorities start this long chain before the many classifiers, each link before the next.


rule check_prompts:
    input:
        captions=rules.prepare_captions.output.captions,
        questions=expand(rules.prepare_questions.output.questions, dataset=metavl.datasets),
        language_models=lambda _: [
            *map(metavl.language_model, metavl.conditions.checks().language_models)
        ],
        encoders=lambda _: [metavl.encoder(name) for name, _ in metavl.conditions.checks().encoders],
    output:
        prompts=f"{RUN}/check_prompts/prompts.json",
        record=f"{RUN}/check_prompts/record.json",
    log:
        f"{RUN}/logs/check_prompts.log",
    priority: 4
    conda:
        "../../envs/models.yaml"
    resources:
        **needs(mem_mb=compute.predict.mem_mb, runtime=30),
    params:
        **launcher.params("check_prompts"),
    shell:
        SHELL


# Results and cache keys of format 1 have a *permit* among their inputs: an empty file that was made
# after that check. So a job still lists one that it has, and under --cache still waits for one.
if missing_permits := (metavl.missing_permits() if CACHING else []):

    rule allow_training:
        input:
            rules.check_prompts.output.prompts,
        output:
            touch(missing_permits),
        log:
            f"{RUN}/logs/allow_training.log",
        priority: 4
        localrule: True
        conda:
            "../../envs/light.yaml"
        threads: 1
        resources:
            **needs(mem_mb=100, runtime=5),
        shell:
            "echo 'Images and prompts are checked.' > {log:q}"


rule meta_train:
    input:
        lambda w: permit("meta_train", w.language_model),
        tasks=rules.prepare_tasks.output.tasks,
        language_model=lambda w: metavl.language_model(w.language_model),
    output:
        weights=f"{RUN}/meta_train/{{language_model}}/weights.safetensors",
        metrics=f"{RUN}/meta_train/{{language_model}}/metrics.json",
        record=f"{RUN}/meta_train/{{language_model}}/record.json",
    log:
        f"{RUN}/logs/meta_train/{{language_model}}.log",
    cache: CACHING
    priority: 4
    conda:
        "../../envs/models.yaml"
    threads: compute.meta_train.threads
    resources:
        **on_gpu("meta_train"),
    params:
        **launcher.params("meta_train"),
    shell:
        SHELL


rule import_meta_trained:
    input:
        language_model=lambda w: metavl.language_model(w.language_model),
        source=lambda w: metavl.meta_trained_source(w.language_model),
    output:
        weights=f"{RUN}/import_meta_trained/{{language_model}}/weights.safetensors",
        metrics=f"{RUN}/import_meta_trained/{{language_model}}/metrics.json",
        record=f"{RUN}/import_meta_trained/{{language_model}}/record.json",
    log:
        f"{RUN}/logs/import_meta_trained/{{language_model}}.log",
    priority: 4
    conda:
        "../../envs/models.yaml"
    resources:
        **needs(mem_mb=compute.meta_train.mem_mb, runtime=30),
    params:
        **launcher.params("import_meta_trained"),
    shell:
        SHELL


rule encode_images:
    """Only for a frozen encoder."""
    input:
        lambda w: permit("encode_images", w.encoder),
        table=lambda w: prepared_table(w.image_set),
        images=lambda w: metavl.data.images(w.image_set).inputs,
        encoder=lambda w: metavl.encoder(w.encoder),
    output:
        features=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/features.npy",
        index_file=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/index.json",
        record=f"{RUN}/encode_images/{{encoder}}/{{image_set}}/record.json",
    log:
        f"{RUN}/logs/encode_images/{{encoder}}/{{image_set}}.log",
    cache: CACHING
    priority: 3
    conda:
        "../../envs/models.yaml"
    threads: compute.encode_images.threads
    resources:
        **on_gpu("encode_images"),
    params:
        **launcher.params("encode_images"),
    shell:
        SHELL


rule align:
    input:
        lambda w: permit("align", w.model),
        unpack(lambda w: model_inputs(w.model, CAPTIONS)),
        captions=rules.prepare_captions.output.captions,
    output:
        weights=f"{RUN}/align/{{model}}/weights.safetensors",
        metrics=f"{RUN}/align/{{model}}/metrics.json",
        record=f"{RUN}/align/{{model}}/record.json",
    log:
        f"{RUN}/logs/align/{{model}}.log",
    cache: CACHING
    priority: 3
    conda:
        "../../envs/models.yaml"
    threads: compute.align.threads
    resources:
        **on_gpu("align"),
    params:
        **launcher.params("align"),
    shell:
        SHELL


rule rank_images:
    """Only for the selector `similar`."""
    input:
        unpack(lambda w: feature_inputs(w.encoder, w.dataset)),
        questions=rules.prepare_questions.output.questions,
    output:
        neighbours=f"{RUN}/rank_images/{{encoder}}/{{dataset}}/neighbours.json",
        record=f"{RUN}/rank_images/{{encoder}}/{{dataset}}/record.json",
    log:
        f"{RUN}/logs/rank_images/{{encoder}}/{{dataset}}.log",
    priority: 2
    conda:
        "../../envs/models.yaml"
    threads: compute.encode_images.threads
    resources:
        **on_gpu("rank_images"),
    params:
        **launcher.params("rank_images"),
    shell:
        SHELL


rule predict:
    input:
        unpack(lambda w: model_inputs(w.model, w.dataset)),
        aligned=rules.align.output.weights,
        questions=rules.prepare_questions.output.questions,
        neighbours=lambda w: neighbours_for(w.model, w.dataset, w.condition),
    output:
        predictions=f"{RUN}/predict/{{model}}/{{dataset}}/{{condition}}/predictions.jsonl",
        record=f"{RUN}/predict/{{model}}/{{dataset}}/{{condition}}/record.json",
    log:
        f"{RUN}/logs/predict/{{model}}/{{dataset}}/{{condition}}.log",
    cache: CACHING
    priority: 2
    conda:
        "../../envs/models.yaml"
    threads: compute.predict.threads
    resources:
        **on_gpu("predict"),
    params:
        **launcher.params("predict"),
    shell:
        SHELL
