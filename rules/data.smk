# Getting the datasets and pretrained models.


rule download:
    output:
        file=f"{DOWNLOAD_FOLDER}/{{folder}}/{{file}}",
    log:
        f"{DOWNLOAD_FOLDER}/logs/{{folder}}/{{file}}.log",
    priority: lambda w: 5 - (plan.origins.source(w.folder, w.file).bytes or 0) / 1e12  # small ones first
    localrule: True
    conda:
        "../envs/light.yaml"
    resources:
        **needs(mem_mb=500, runtime=720),
    params:
        **launcher.params("download"),
    shell:
        SHELL


rule fetch_model:
    output:
        manifest=f"{DOWNLOAD_FOLDER}/models/{{kind}}/{{name}}/manifest.json",
    log:
        f"{DOWNLOAD_FOLDER}/logs/models/{{kind}}/{{name}}.log",
    priority: 5
    localrule: True
    conda:
        "../envs/light.yaml"
    resources:
        # hf_xet buffers 2 GB or more of a large file.
        **needs(mem_mb=3500, runtime=720),
    params:
        **launcher.params("fetch_model"),
    shell:
        SHELL


rule generate_data:
    output:
        folder=directory(f"{RUN}/generate_data/{{folder}}"),
        record=f"{RUN}/records/generate_data/{{folder}}.json",
    log:
        f"{RUN}/logs/generate_data/{{folder}}.log",
    priority: 5
    localrule: True
    conda:
        "../envs/light.yaml"
    resources:
        **needs(mem_mb=1000, runtime=10),
    params:
        **launcher.params("generate_data"),
    shell:
        SHELL
