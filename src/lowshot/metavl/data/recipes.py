"""How each dataset's plain MetaICL rows split back into the fields that its templates name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from lowshot.core.files import Json

TEMPLATES_FOLDER = "promptsource"


def template_names(dataset: str) -> list[str]:
    return [f"{dataset}.yaml"]


@cache
def _patterns(layout: str) -> list[re.Pattern[str]]:
    """With fields that take as little as they can, and with fields that take as much."""
    escaped = layout.replace("[SEP]", r"\[SEP\]")
    return [
        re.compile(re.sub(r"\{([A-Za-z]\w*)\}", rf"(?P<\1>{field})", escaped), re.DOTALL)
        for field in (".*?", ".*")
    ]


@dataclass(frozen=True)
class Recipe:
    # A regular expression for the input, in which {name} is a field and [SEP] stands for itself.
    layout: str = "{text}"
    # The outputs, in the order of the dataset's labels. Without them, the row's options serve.
    labels: Sequence[str] = ()
    # Further fields, from the layout's and from `output`, `options` and `label`.
    more: Callable[[Json], Json] = lambda _: {}
    options: int | None = None  # how many a row must have
    template: str | None = None  # of a target task: the one that MetaICL takes

    def fields(self, row: Json) -> Json | None:
        """None unless the row splits in one way only."""
        least, most = (pattern.fullmatch(row["input"]) for pattern in _patterns(self.layout))
        if not least or not most or least.groups() != most.groups():
            return None
        output, options = row["output"], [*(self.labels or row["options"])]
        if self.options not in (None, len(options)) or (self.template and not options):
            return None
        found: Json = {name: text for name, text in least.groupdict().items() if text is not None}
        found |= {"output": output, "options": options}
        if options:
            # An option given twice hides the label's number, which no target's template shows.
            if output not in options or (options.count(output) > 1 and not self.template):
                return None
            found["label"] = options.index(output)
        return found | self.more(found)


def _options_as(*names: str) -> Callable[[Json], Json]:
    return lambda f: dict(zip(names, f["options"], strict=True))


def _answers(f: Json) -> Json:
    return {"answers": {"text": [f["output"]]}}


def _summary(f: Json) -> Json:
    return {"summary": f["output"]}


def _lettered(f: Json) -> Json:
    letters = [chr(ord("A") + at) for at in range(len(f["options"]))]
    return {"choices": {"text": f["options"], "label": letters}, "answerKey": letters[f["label"]]}


def _distractors(f: Json) -> Json:
    wrong = [option for option in f["options"] if option != f["output"]]
    return {"correct_answer": f["output"]} | {f"distractor{n}": o for n, o in enumerate(wrong, 1)}


_SENTIMENT = ("negative", "positive")
_INFERENCE = ("entailment", "neutral", "contradiction")
_PAIR = "sentence 1: {sentence1} [SEP] sentence 2: {sentence2}"
# MetaICL puts nothing between a passage and its question, so a word follows a sentence's end with
# no space. Where the rest has another such seam, the question might start there instead.
_SEAM = (
    r"""(?:(?<=[.!?])|(?<=[.!?]["'\u201d\u2019)]))(?=[A-Z][a-z]|[AI] )"""
    r"(?!.*(?:[a-z\d)][A-Z][a-z]|[.!?][a-z]))"
)
# Its two parts are known only where it is one whole sentence and up to five words of the next.
_SWAG = r"(?P<startphrase>(?P<sent1>[^.!?]*[a-z]{3}[.!?]) (?P<sent2>(?: ?[^\s.!?]++){1,5})|.*)"
_TURN = re.compile(r"(?<![A-Za-z]) (?=[A-Z][a-z]*: )| (?=[FMW]: )")

TRAINING = {
    "ag_news": Recipe(labels=("World", "Sports", "Business", "Sci/Tech")),
    "amazon_polarity": Recipe("title: {title} [SEP] content: {content}", _SENTIMENT),
    "anli": Recipe("premise: {premise} [SEP] hypothesis: {hypothesis}", _INFERENCE),
    "art": Recipe(
        "observation 1: {observation_1} [SEP] observation 2: {observation_2} [SEP] "
        "hypothesis 1: {hypothesis_1} [SEP] hypothesis 2: {hypothesis_2}",
        ("hypothesis 1", "hypothesis 2"),
        lambda f: {"label": f["label"] + 1},
    ),
    "circa": Recipe(
        "context: {context} [SEP] question X: {question_X} [SEP] answer Y: {answer_Y}",
        (
            "Yes",
            "No",
            "In the middle, neither yes nor no",
            "Yes, subject to some conditions",
            "Other",
        ),
        lambda f: {"goldstandard1": f["label"], "goldstandard2": f["label"]},  # as MetaICL does
    ),
    "cosmos_qa": Recipe(
        "{question} [SEP] {context} [SEP]",
        more=_options_as("answer0", "answer1", "answer2", "answer3"),
        options=4,
    ),
    "dbpedia_14": Recipe(
        "{content}",
        (
            *("Company", "EducationalInstitution", "Artist", "Athlete", "OfficeHolder"),
            *("MeanOfTransportation", "Building", "NaturalPlace", "Village", "Animal", "Plant"),
            *("Album", "Film", "WrittenWork"),
        ),
    ),
    "discovery": Recipe(_PAIR, options=174),
    "emo": Recipe(labels=("others", "happy", "sad", "angry")),
    "emotion": Recipe(labels=("sadness", "joy", "love", "anger", "fear", "surprise")),
    "freebase_qa": Recipe(
        "{RawQuestion}", more=lambda f: {"Parses": {"Answers": [{"AnswersName": [[f["output"]]]}]}}
    ),
    "gigaword": Recipe("summarize: {document}", more=_summary),
    "google_wellformed_query": Recipe(
        "{content}", ("not well-formed", "well-formed"), lambda f: {"rating": f["label"]}
    ),
    "hellaswag": Recipe(
        "{ctx}", more=lambda f: {"endings": f["options"], "label": str(f["label"])}, options=4
    ),
    "imdb": Recipe(labels=_SENTIMENT),
    "liar": Recipe(
        "statement: {statement} [SEP] speaker: {speaker} [SEP] context: ?{context}",
        ("false", "half-true", "mostly-true", "true", "barely-true", "pants-fire"),
    ),
    "paws": Recipe(_PAIR, ("not_duplicate", "duplicate")),
    "piqa": Recipe("goal: {goal} [SEP] solution 1{sol1} [SEP] solution 2{sol2}", ("0", "1")),
    "quail": Recipe(
        " {context}" + _SEAM + "{question}",
        more=lambda f: {"answers": f["options"], "correct_answer_id": f["label"]},
        options=4,
    ),
    "quoref": Recipe("question: {question} context: {context}", more=_answers),
    "ropes": Recipe(
        "question: {question} [SEP] situation: {situation} [SEP] background: {background}",
        more=_answers,
    ),
    "sciq": Recipe(" {support}" + _SEAM + "{question}", more=_distractors, options=4),
    "scitail": Recipe(_PAIR, more=lambda f: {"gold_label": f["output"]}),
    "social_i_qa": Recipe(
        " {context}" + _SEAM + "{question}",
        more=lambda f: (
            _options_as("answerA", "answerB", "answerC")(f) | {"label": str(f["label"] + 1)}
        ),
        options=3,
    ),
    "swag": Recipe(_SWAG, more=_options_as("ending0", "ending1", "ending2", "ending3"), options=4),
    "tab_fact": Recipe(
        "statement: {statement} [SEP] table_caption: {table_caption} [SEP] table_text: {table}",
        ("refuted", "entailed"),
        lambda f: {"table_text": re.sub(r" \[n\](?: |$)", "\n", f["table"])},
    ),
    "wiki_qa": Recipe("question: {question} [SEP] answer: {answer}", ("false", "true")),
    "xsum": Recipe("summarize: {document}", more=_summary),
    "yahoo_answers_topics": Recipe(
        "question_title: {question_title} [SEP] question_content: {question_content} [SEP] "
        "best_answer: ?{best_answer}",
        (
            *("Society & Culture", "Science & Mathematics", "Health", "Education & Reference"),
            *("Computers & Internet", "Sports", "Business & Finance", "Entertainment & Music"),
            *("Family & Relationships", "Politics & Government"),
        ),
        lambda f: {"topic": f["label"]},
    ),
    "yelp_polarity": Recipe(labels=_SENTIMENT),
    "yelp_review_full": Recipe(labels=("1", "2", "3", "4", "5")),
}

TARGETS = {
    "ai2_arc": Recipe("{question}", more=_lettered, template="multiple_choice"),
    "codah": Recipe(
        "{question_propmt}",  # the dataset's own spelling
        more=lambda f: {"candidate_answers": f["options"], "correct_answer_idx": f["label"]},
        options=4,
        template="answer_with_option",
    ),
    "commonsense_qa": Recipe("{question}", more=_lettered, template="not_multiple_choice"),
    "dream": Recipe(
        "{question} [SEP] {turns} [SEP]",
        more=lambda f: {
            "dialogue": _TURN.split(f["turns"]),
            "choice": f["options"],
            "answer": f["output"],
        },
        options=3,
        template="read_the_following_conversation_and_answer_the_question",
    ),
    "financial_phrasebank": Recipe(
        "{sentence}", ("negative", "neutral", "positive"), template="bull_bear"
    ),
    "medical_questions_pairs": Recipe(
        "question 1: {question_1} [SEP] question 2: {question_2}",
        ("Similar", "Dissimilar"),  # MetaICL names them the wrong way round; the template does not
        template="basic_v1",
    ),
    "openbookqa": Recipe("{question_stem}", more=_lettered, options=4, template="choices"),
    "poem_sentiment": Recipe(
        "{verse_text}", ("negative", "positive", "no_impact"), template="poem_sentiment_1"
    ),
    "sick": Recipe(
        "sentence 1: {sentence_A} [SEP] sentence 2: {sentence_B}", _INFERENCE, template="entailed"
    ),
}
