# The lookups that MetaVL's rules share.


def prepared_table(image_set):
    if image_set == CAPTIONS:
        return rules.prepare_captions.output.captions
    return expand(rules.prepare_questions.output.questions, dataset=image_set)


def meta_trained_file(kind, language_model):
    imported = language_model in metavl.config.meta_trained_from
    made_by = rules.import_meta_trained if imported else rules.meta_train
    return expand(made_by.output[kind], language_model=language_model)


def meta_trained_files(kind, model):
    return [file for name in metavl.meta_trained(model) for file in meta_trained_file(kind, name)]


def feature_inputs(encoder, image_set):
    """What gives the features of the images of the captions or of a dataset."""
    if metavl.config.encoders[encoder].trainable:
        return {"encoder": metavl.encoder(encoder), "images": metavl.data.images(image_set).inputs}
    stored, names = rules.encode_images.output, {"encoder": encoder, "image_set": image_set}
    return {
        "features": expand(stored.features, **names),
        "feature_index": expand(stored.index_file, **names),
    }


def model_inputs(model, image_set):
    entry = metavl.config.models[model]
    return feature_inputs(entry.encoder, image_set) | {
        "language_model": metavl.language_model(entry.language_model),
        "meta_trained": meta_trained_files("weights", model),
    }


def neighbours_for(wildcards):
    if metavl.conditions.settings(wildcards.dataset, wildcards.condition).selector != "similar":
        return []
    encoder = metavl.config.models[wildcards.model].encoder
    return expand(rules.rank_images.output.neighbours, encoder=encoder, dataset=wildcards.dataset)
