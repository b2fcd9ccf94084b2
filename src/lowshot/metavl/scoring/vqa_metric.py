"""The official ten-answer VQA accuracy (Antol et al., 2015), quirks included."""

import re
from collections.abc import Sequence
from functools import lru_cache

REFERENCES = 10

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_DIGIT_COMMA_DIGIT = re.compile(r"[0-9],[0-9]")
_PERIOD = re.compile(r"\.(?![0-9])")
_PERIODS_DELETED = 32  # the official code passes a flag, whose value is 32, as the count
_ARTICLES = {"a", "an", "the"}
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten"
_NUMBERS = {"none": "0"} | {word: str(n) for n, word in enumerate(_NUMBER_WORDS.split())}
_CONTRACTIONS = """
    'ow's'at 'twas ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't
    hadn't've hasn't haven't he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am
    might've mightn't mightn't've must've mustn't needn't not've o'clock oughtn't shan't she'd've
    should've shouldn't shouldn't've somebody'd've somebody'll somebody's someone'd someone'd've
    someone'll someone's something'd something'd've something'll that's there'd there'd've there're
    there's they'd they'd've they'll they're they've wasn't we'd've we've weren't what'll what're
    what's what've when's where'd where's where've who'd who'd've who'll who's who've why'll why're
    why's won't would've wouldn't wouldn't've y'all y'all'd've y'all'll you'd you'd've you'll
    you're you've
"""
# Each with one apostrophe missing; one official entry runs the other way.
_RESTORED = {"somebody'd": "somebodyd"} | {
    word[:at] + word[at + 1 :]: word
    for word in _CONTRACTIONS.split()
    for at, character in enumerate(word)
    if character == "'"
}


def _trim(text: str) -> str:
    return text.replace("\n", " ").replace("\t", " ").strip()


@lru_cache(maxsize=2**16)
def normalise(text: str) -> str:
    """Punctuation, case, number words, articles and contractions, as the official code has them."""
    original = text = _trim(text)
    has_number_comma = _DIGIT_COMMA_DIGIT.search(original)
    for mark in _MARKS:
        delete = has_number_comma or f"{mark} " in original or f" {mark}" in original
        text = text.replace(mark, "" if delete else " ")
    words = _PERIOD.sub("", text, count=_PERIODS_DELETED).lower().split()
    kept = (_NUMBERS.get(word, word) for word in words if word not in _ARTICLES)
    return " ".join(_RESTORED.get(word, word) for word in kept)


def vqa_accuracy(prediction: str, answers: Sequence[str]) -> float:
    """0, 1, 2, 3 and 4 or more matches among ten answers give 0, 0.3, 0.6, 0.9 and 1."""
    prediction, references = _trim(prediction), [_trim(answer) for answer in answers]
    # The official code normalises nothing when the annotators are unanimous.
    if len(set(references)) > 1:
        prediction, references = normalise(prediction), [*map(normalise, references)]
    matches = [reference == prediction for reference in references]
    thirds = sum(min(3, sum(matches) - left_out) for left_out in matches)
    return thirds / (3 * len(matches))
