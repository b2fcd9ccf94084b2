"""The instructions that the paper trains on: MetaICL's list hr_to_lr_inst_all (Min et al.)."""

from collections.abc import Collection, Iterable

PAPER_SET = "hr_to_lr_inst_all"

_NAMES = {
    "ag_news": """
        classify classify-question-first classify-with-choices classify-with-choices-question-first
        recommend which-section which-section-choices
    """,
    "amazon_polarity": """
        Is-this-product-review-positive Is-this-review Is-this-review-negative
        User-recommend-this-product convey-negative-or-positive-sentiment flattering-or-not
        negative-or-positive-tone user-satisfied would-you-buy
    """,
    "anli": """
        GPT-3-style MNLI-crowdsource always-sometimes-never based-on-the-previous-passage
        can-we-infer claim-true-false-inconclusive consider-always-sometimes-never
        does-it-follow-that does-this-imply guaranteed-true guaranteed-possible-impossible
        justified-in-saying must-be-true should-assume take-the-following-as-truth
    """,
    "art": """
        hyp1-1 hyp1-2 hyp2-1 hyp2-2 hyp3 hyp3-reversed hyp4 hyp4-reversed hyp5 hyp5-reversed hyp6
        hyp6-reversed
    """,
    "circa": "goldstandard1-judgement goldstandard2-judgement judgement",
    "cosmos_qa": """
        context-answer-to-question context-description-question-answer-id
        context-description-question-answer-text context-description-question-text
        context-question-description-answer-id context-question-description-answer-text
        context-question-description-text description-context-question-answer-id
        description-context-question-answer-text description-context-question-text no-prompt-id
        no-prompt-text only-question-answer
    """,
    "dbpedia_14": """
        given-a-choice-of-categories- given-a-list-of-category-what-does-the-title-belong-to
        given-list-what-category-does-the-paragraph-belong-to
        pick-one-category-for-the-following-text
    """,
    "discovery": "connector correction discourse make-sense transition",
    "emo": """
        dialogue-between emotional-state feel-when-last-answer feeling final-message
        in-this-dialogue persons-describe persons-infer spoke-last what-emotion-do-you-think
    """,
    "emotion": "Template-0 Template-1 Template-2 Template-3 Template-4 Template-5",
    "freebase_qa": """
        inference-chain-prompt inference-chain-prompt-context qa-context-1 qa-context-2
        qa-template-basic
    """,
    "gigaword": """
        TLDR first-sentence-title generate-summary-for-this in-a-nutshell make-a-title
        reverse-writing write-a-title-for-this-sentence write-an-article write-its-sentence
    """,
    "google_wellformed_query": """
        wellformed-0 wellformed-1 wellformed-2 wellformed-3 wellformed-4 wellformed-5
    """,
    "hellaswag": """
        Appropriate-continuation---Yes-or-No Open-ended-completion Open-ended-start
        Predict-ending-with-hint Randomized-prompts-template
        Reversed-appropriate-continuation---Yes-or-No Topic-of-the-context
        Topic-without-the-ending-answer complete-first-then how-ends if-begins-how-continues
    """,
    "imdb": """
        Movie-Expressed-Sentiment Movie-Expressed-Sentiment-2
        Negation-template-for-positive-and-negative Reviewer-Enjoyment Reviewer-Enjoyment-Yes-No
        Reviewer-Expressed-Sentiment Reviewer-Opinion-bad-good-choices Reviewer-Sentiment-Feeling
        Sentiment-with-choices- Text-Expressed-Sentiment Writer-Expressed-Sentiment
    """,
    "liar": "Template-1 Template-2 Template-3 Template-4 Template-5 Template-6",
    "paws": """
        Concatenation Concatenation-no-label Meaning Meaning-no-label PAWS-ANLI-GPT3
        PAWS-ANLI-GPT3-no-label Rewrite Rewrite-no-label context-question context-question-no-label
        paraphrase-task task-description-no-label
    """,
    "piqa": """
        Correct-the-solution Correct-the-solution-if-false:-from-sol-1
        Correct-the-solution-if-false:-from-sol-2 Does-this-solution-make-sense?-sol1
        Does-this-solution-make-sense?-sol2 choose-the-most-appropriate-solution
        finish-sentence-with-correct-choice no-prompt-needed pick-correct-choice-index
        pick-correct-choice-with-choice-given-before-goal what-is-the-correct-ending
    """,
    "quail": """
        context-description-question-answer-id context-description-question-answer-text
        context-description-question-text context-question-answer-description-id
        context-question-answer-description-text context-question-description-answer-id
        context-question-description-answer-text context-question-description-text
        description-context-question-answer-id description-context-question-answer-text
        description-context-question-text no-prompt-id no-prompt-text
    """,
    "quoref": """
        Answer-Friend-Question Answer-Question-Given-Context Answer-Test Context-Contains-Answer
        Find-Answer Found-Context-Online Given-Context-Answer-Question Guess-Answer
        Guess-Title-For-Context Read-And-Extract- What-Is-The-Answer
    """,
    "ropes": """
        background-new-situation-answer background-situation-middle given-background-situation
        new-situation-background-answer plain-background-situation plain-bottom-hint
        plain-no-background prompt-beginning prompt-bottom-hint-beginning prompt-bottom-no-hint
        prompt-mix read-background-situation
    """,
    "sciq": """
        Direct-Question Direct-Question-(Closed-Book) Multiple-Choice Multiple-Choice-(Closed-Book)
        Multiple-Choice-Question-First
    """,
    "scitail": "Another-Yes-No-Entailment-Framing",
    "social_i_qa": """
        Check-if-a-random-answer-is-valid-or-not Generate-answer
        Generate-the-question-from-the-answer I-was-wondering Show-choices-and-generate-answer
        Show-choices-and-generate-index
    """,
    "swag": """
        appropriate-continuation first-then first-then-key generate-start how-ends open-completion
        reversed-appropriate-continuation
    """,
    "tab_fact": "tab-fact-1 tab-fact-2 tab-fact-3 tab-fact-4 tab-fact-5 tab-fact-6 tab-fact-7",
    "wiki_qa": """
        Decide-good-answer Direct-Answer-to-Question Generate-Question-from-Topic Is-This-True?
        Jeopardy-style Topic-Prediction---Answer-Only Topic-Prediction---Question-Only
        Topic-Prediction---Question-and-Answer-Pair automatic-system exercise found-on-google
    """,
    "wiqa": """
        does-the-supposed-perturbation-have-an-effect effect-with-label-answer
        effect-with-string-answer what-is-the-final-step-of-the-following-process
        what-is-the-missing-first-step what-might-be-the-first-step-of-the-process
        what-might-be-the-last-step-of-the-process
        which-of-the-following-is-the-supposed-perturbation
    """,
    "xsum": """
        DOC-boils-down-to-simple-idea-that DOC-given-above-write-one-sentence
        DOC-how-would-you-rephrase-few-words DOC-tldr DOC-write-summary-of-above article-DOC-summary
        college-roommate-asked-DOC-so-I-recap read-below-DOC-write-abstract summarize-DOC
        summarize-this-DOC-summary
    """,
    "yahoo_answers_topics": "answer-from-qn qa subject title-class topic",
    "yelp_polarity": """
        come-again experience-good-bad format-come-again format-good-bad like-dislike like-dislike-2
        place-good-bad rating-high-low regret-yes-or-no
    """,
    "yelp_review_full": """
        based-on-that format-rating format-score format-star on-a-scale so-i-would this-place
    """,
}

# Each dataset's tasks.
PAPER_INSTRUCTIONS = {
    dataset: [f"inst:{dataset}:{name}" for name in names.split()]
    for dataset, names in _NAMES.items()
}


def instructions_of(datasets: Iterable[str] = PAPER_INSTRUCTIONS) -> list[str]:
    return [task for dataset in datasets for task in PAPER_INSTRUCTIONS.get(dataset, [])]


def listed(tasks: Collection[str]) -> str:
    """Some of the paper's instructions, by dataset."""
    parts = []
    for dataset, whole in PAPER_INSTRUCTIONS.items():
        names = [task.split(":", 2)[2] for task in whole if task in tasks]
        if names:
            which = f"all {len(whole)}" if len(names) == len(whole) else ", ".join(names)
            parts.append(f"{dataset} ({which})")
    return "; ".join(parts)
