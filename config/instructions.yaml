# The papers' full scale, with meta-training on instruction data as in the MetaVL paper. The tasks
# are built from public sources, unless <data_root>/metaicl_inst has them. See docs/metavl.md.

run: instructions

metavl:
  task_set: instructions
  task_sets:
    instructions: # as much of hr_to_lr_inst_all as can be had
      instructions: true
      folder: metaicl_inst
      build_from: metaicl
      rows_per_task: 16384 # [code]
      share: 0.1 # [code]
      share_from_rows: 1638400 # [code] a set with fewer rows is kept whole
      names: [
        ag_news, amazon_polarity, anli, art, circa, cosmos_qa, dbpedia_14, discovery, emo,
        emotion, freebase_qa, gigaword, google_wellformed_query, hellaswag, imdb, liar, paws,
        piqa, quail, quoref, ropes, sciq, scitail, social_i_qa, swag, tab_fact, wiki_qa, wiqa,
        xsum, yahoo_answers_topics, yelp_polarity, yelp_review_full
      ]
      # The templates of climate_fever, qasc and quarel need fields that the plain rows lack.
      targets: [
        ai2_arc, codah, commonsense_qa, dream, financial_phrasebank, medical_questions_pairs,
        openbookqa, poem_sentiment, sick
      ]

# PromptSource's templates (Bach et al., 2022), at the commit that MetaICL names.
sources:
  promptsource:
    ag_news.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/ag_news/templates.yaml]
      bytes: 3616
      sha256: 58194364d5f9b5a490a9c21551832c0694d4397b1b0c85bbc71cd88939315c3f
    ai2_arc.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/ai2_arc/ARC-Challenge/templates.yaml]
      bytes: 3448
      sha256: 2875fc96458afca008cc7e4611db1949a7a65f71e819741d7e81b3218d34cb85
    amazon_polarity.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/amazon_polarity/templates.yaml]
      bytes: 4598
      sha256: 1b3627a1a4904dcc7f12c1cd531655399a1c23fb5d1fc5cb4e5ac62ae13c0b28
    anli.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/anli/templates.yaml]
      bytes: 7409
      sha256: f47a68f876dbbd5fc721b0140ebfe5db4bdb9abab38fa0815a48c708697406c3
    art.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/art/templates.yaml]
      bytes: 6474
      sha256: 9b22b85e75341cfe1787338c4148312889ba8750852a4e5a9902e5b51d6c2bf1
    circa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/circa/templates.yaml]
      bytes: 3947
      sha256: f313d2410dc6467d774dff8930cc71abef1b75fcf936a163c9b48622b85b1a47
    codah.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/codah/fold_0/templates.yaml]
      bytes: 4864
      sha256: 0264ab7b4b5a8ca270dd84670a53dc22eb83cd3192e19e49d29f2f102c375c27
    commonsense_qa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/commonsense_qa/templates.yaml]
      bytes: 3439
      sha256: f91c2882e59272add986fec10bbd24f86bf43021ed2bf9e5ac58bac8528c7067
    cosmos_qa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/cosmos_qa/templates.yaml]
      bytes: 7922
      sha256: e7314c21b0f8812e6ee4dce1d12b65f18c7f2446cb43ea73b9412f678a298f01
    dbpedia_14.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/dbpedia_14/templates.yaml]
      bytes: 3397
      sha256: 6e5ea70d81dba157fffb56487810c8bfaebbaeaed3d5900c4dad2980563291bd
    discovery.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/discovery/discovery/templates.yaml]
      bytes: 20398
      sha256: 9a432a5a4ef3c6f2ac88b60481c3013d3db4d5468358f260abff5cc12ce1de67
    dream.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/dream/templates.yaml]
      bytes: 2507
      sha256: d17f838fa8930d05d150597c351e6c0faa3463a2592bade84f1c22918cde3ce7
    emo.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/emo/templates.yaml]
      bytes: 6571
      sha256: 596ead6d256fe1390fe669faaef3311aa0e433af82a0ef3c24af430d0b794a0f
    emotion.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/emotion/templates.yaml]
      bytes: 2790
      sha256: ace97b2a22ee69c6ac18382cfad6f34a91a9af99082b2bb28928c139e5d5600e
    financial_phrasebank.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/financial_phrasebank/sentences_allagree/templates.yaml]
      bytes: 4171
      sha256: cd50b5bcb574fe5aa78847758b6bbf74061b552c45154d17322044ac9e9a0180
    freebase_qa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/freebase_qa/templates.yaml]
      bytes: 3531
      sha256: fe6d6ff6925b2bb839bda4a0971636c722a5b9c47f8ae218b1ebae0eac24abe8
    gigaword.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/gigaword/templates.yaml]
      bytes: 3443
      sha256: 9cfabf55ac31d133734df92e47aa6333554556e85530e3aae0700b7b118cfe2b
    google_wellformed_query.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/google_wellformed_query/templates.yaml]
      bytes: 2488
      sha256: 031189a1931d329fd8d737dd3c0e0efa785bb44a50d353656f3f6cb1c83c8bef
    hellaswag.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/hellaswag/templates.yaml]
      bytes: 6965
      sha256: b6592802f423c522bbf0810250a5e1cf2bcc26958a200aecaf453e709fe6b387
    imdb.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/imdb/templates.yaml]
      bytes: 4654
      sha256: e2954160115ce547bdab8eed56aea9a4db3cce564b21740a7d8d5a6fd6517635
    liar.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/liar/templates.yaml]
      bytes: 2925
      sha256: 2bf9770f89d1a593627874aab240498bed7a9548bbe641230bed7736ba94bf8a
    medical_questions_pairs.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/medical_questions_pairs/templates.yaml]
      bytes: 4482
      sha256: d8ce8a7cdc9863174b5267d31c2a3573f5bae5eaab04d910969908f27a5f1b32
    openbookqa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/openbookqa/main/templates.yaml]
      bytes: 3713
      sha256: f99c996a5e0a02c0327159565d9d4dd23887a2e74726fee6ca09ec6826cc80b0
    paws.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/paws/labeled_final/templates.yaml]
      bytes: 5876
      sha256: f1796ee6e575bdf2325d7a4140cfa925fbc5b0b15d913ea8b3281e190b8e7df6
    piqa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/piqa/templates.yaml]
      bytes: 5858
      sha256: b4b1c444aaeda0bb4073d0b4b98d356bbe9cc03e05de73967b9fabf9390a0da2
    poem_sentiment.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/poem_sentiment/templates.yaml]
      bytes: 4645
      sha256: c5470033c4a9fa67064d57ecb61beceefc8ac61a26d4a6708e45dd7223db806f
    quail.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/quail/templates.yaml]
      bytes: 7450
      sha256: f1acb7961dc614a5fec0a65b31ce99a933201d8f5089ac3667087b969e76b333
    quoref.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/quoref/templates.yaml]
      bytes: 4947
      sha256: 98cff2449b40dc37743b74b683e68c89bc3250d3861f7265e743ef99f65f2cd3
    ropes.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/ropes/templates.yaml]
      bytes: 6332
      sha256: 0981d3ad2b060e953160ea937df578a336aa759b9eca377cd39a30cdf1792574
    sciq.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/sciq/templates.yaml]
      bytes: 4623
      sha256: c26338c9daa1401bfa7604696f5db4bccf14bd26929edcd6f5647b0b71274239
    scitail.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/scitail/snli_format/templates.yaml]
      bytes: 601
      sha256: f616fea0b5a9a221ab0a8222d3b4253cf436b4b042f1c016dfd079c26eccd35a
    sick.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/sick/templates.yaml]
      bytes: 2608
      sha256: a7d45265bbb3e941a926aaa400d0c0479f20729126b614eaef07afbb83ebf866
    social_i_qa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/social_i_qa/templates.yaml]
      bytes: 3219
      sha256: 711832abb66625e105c338767fe78cb28cb7e63b72b206c197a834d808eb3dbe
    swag.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/swag/regular/templates.yaml]
      bytes: 4311
      sha256: 27da4f92f26920dbbcf9fcd1fe03f1a705a142e1090eb0ea12f88c8dcb044bf5
    tab_fact.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/tab_fact/tab_fact/templates.yaml]
      bytes: 4789
      sha256: 67ae31d509ab7745f25a0dedf7a98bcf2c15954581f20d0d3595608229331d0e
    wiki_qa.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/wiki_qa/templates.yaml]
      bytes: 5780
      sha256: 9ccddaa55b0206f9b0f8ee31239370de517fc986399de5bfc55363e1875c1c62
    xsum.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/xsum/templates.yaml]
      bytes: 4222
      sha256: 8117bd841b463e5b166ba07267fa15a92b23d3c2bc0f42bfd7cd2c4b4e834d87
    yahoo_answers_topics.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/yahoo_answers_topics/templates.yaml]
      bytes: 2995
      sha256: f87def174bb33054371a921a5bc918c03ce46b20c1551bcfc532656c07c961ea
    yelp_polarity.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/yelp_polarity/templates.yaml]
      bytes: 3480
      sha256: 083e120507695e102939b0b6e17783a16c2b5af7af5e6cb8812ac585ed381206
    yelp_review_full.yaml:
      urls: [https://raw.githubusercontent.com/bigscience-workshop/promptsource/4e67a38d9642bde222cb90e36e8a66fd6e4a861a/promptsource/templates/yelp_review_full/templates.yaml]
      bytes: 3094
      sha256: 740b521985e4c12b295df8867ee22431ed3b6a59d871cce5cd4984d869d8a0d3
