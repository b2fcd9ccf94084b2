# Tables, figures and pages from the small result files. Nothing else can run.

cores: all
allowed-rules: [
  all, metavl, samplesize, naming, evidence, forecast, tables, figures, report,
  table, figure, compare, write_report, write_evidence, write_forecast
]
