# Tables, figures and the report. These read small result files only.


localrules:
    table,
    figure,
    compare,
    write_report,


rule table:
    input:
        unpack(lambda w: result_files(w.paper, name=w.name)),
    output:
        csv=f"{RUN}/tables/{{paper}}_{{name}}.csv",
        md=f"{RUN}/tables/{{paper}}_{{name}}.md",
        tex=f"{RUN}/tables/{{paper}}_{{name}}.tex",
        record=f"{RUN}/records/table/{{paper}}_{{name}}.json",
    log:
        f"{RUN}/logs/table/{{paper}}_{{name}}.log",
    conda:
        "../envs/light.yaml"
    threads: 1
    resources:
        **needs(mem_mb=500, runtime=10),
    params:
        **plan.params("table"),
    shell:
        SHELL


rule figure:
    input:
        unpack(lambda w: result_files(w.paper, name=w.name)),
    output:
        pdf=f"{RUN}/figures/{{paper}}_{{name}}.pdf",
        png=f"{RUN}/figures/{{paper}}_{{name}}.png",
        record=f"{RUN}/records/figure/{{paper}}_{{name}}.json",
    log:
        f"{RUN}/logs/figure/{{paper}}_{{name}}.log",
    conda:
        "../envs/light.yaml"
    threads: 1
    resources:
        **needs(mem_mb=1000, runtime=10),
    params:
        **plan.params("figure"),
    shell:
        SHELL


rule compare:
    input:
        **result_files(*PAPERS),
    output:
        comparison=f"{RUN}/comparison.csv",
        record=f"{RUN}/records/compare.json",
    log:
        f"{RUN}/logs/compare.log",
    conda:
        "../envs/light.yaml"
    threads: 1
    resources:
        **needs(mem_mb=500, runtime=10),
    params:
        **plan.params("compare"),
    shell:
        SHELL


rule write_report:
    input:
        **result_files(*PAPERS),
        comparison=rules.compare.output.comparison,
        figures=figures_of(*PAPERS, kinds=["png"]),
    output:
        page=f"{RUN}/report.html",
        record=f"{RUN}/records/write_report.json",
    log:
        f"{RUN}/logs/write_report.log",
    conda:
        "../envs/light.yaml"
    threads: 1
    resources:
        **needs(mem_mb=500, runtime=10),
    params:
        **plan.params("write_report"),
    shell:
        SHELL
