# The benchmark's shapes, merged over config/small.yaml, or over config/demo.yaml without real data.

run: bench
papers: [metavl, samplesize]
metavl:
  language_models: {base: distilbert/distilgpt2}
  encoders:
    main: # 7 x 7 tokens
      {library: timm, source: timm/resnet18.a1_in1k, image_size: 224, grid: null, pooled: false}
  align:
    prefix: {start: random, input_norm: true, initial_gain: 0.15}
  predict: {prompt: authors, selector: random}
  meta_train: # the paper's, with half its batch
    demonstrations: 16
    max_example_tokens: 256
    max_sequence_tokens: 1024
    batch_size: 4
    learning_rate: 1.0e-5
    dropout: true
    new_labels: null
  datasets:
    vqa: {test_questions: null, train_questions: null}
samplesize:
  vocabulary_size: 30522
