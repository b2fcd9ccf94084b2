"""Label words that are drawn anew, so that only the demonstrations can tell what they mean."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lowshot.core.errors import LowshotError
from lowshot.core.files import Json
from lowshot.core.streams import shuffled
from lowshot.metavl.settings import NewLabels

_CONSONANTS, _VOWELS, _ENDINGS = [*"bcdfghjklmnprstvwz"], [*"aeiou"], ["", *"klnrt"]
_WORD = re.compile(r"\b[^\W\d_]{3,}\b")
_MOST_TEXTS = 50_000
_KEYWORDS_A_TEXT, _MOST_AN_EXAMPLE = 6, 3
# A word in a smaller share of the texts is one that a language model hardly knows.
_RAREST_SHARE = 1e-4
# Before a label and after it. They vary, so that the skill is not tied to one prompt.
_SEPARATORS = [
    ("\n", "\n\n\n"),
    (" ", "\n"),
    (": ", ".\n"),
    (" It is ", ".\n"),
    (" Answer: ", "\n"),
    (" Name: ", "."),
]


def invented_words(count: int, random: np.random.Generator) -> list[str]:
    """Of one or two syllables, and no two with the same first one."""
    words: dict[str, str] = {}
    while len(words) < count:
        syllables = [random.choice(_CONSONANTS) + random.choice(_VOWELS) for _ in range(2)]
        word = "".join([*syllables[: random.integers(1, 3)], random.choice(_ENDINGS)])
        words[word if count > len(_CONSONANTS) else syllables[0]] = word
    return [*words.values()]


def relabelled(members: Sequence[Json], random: np.random.Generator) -> Sequence[Json]:
    """An episode's rows under new labels, if a demonstration shows the label of its query."""
    *shown, query = members
    if not query["has_options"] or query["output"] not in {row["output"] for row in shown}:
        return members
    labels = sorted({row["output"] for row in members})
    new = dict(zip(labels, invented_words(len(labels), random), strict=True))
    return [row | {"output": new[row["output"]]} for row in members]


class KeywordExample(NamedTuple):
    given: str
    label: str
    ending: str
    is_known: bool  # whether every class has been shown before it


class KeywordEpisodes:
    """Each class is one text, and each of its examples is a few of that text's rarest words."""

    def __init__(self, rows: Sequence[Json], settings: NewLabels) -> None:
        drawn = shuffled(range(len(rows)), _MOST_TEXTS, 0, "keyword texts")
        texts = dict.fromkeys(rows[index]["input"] for index in drawn)
        words = [[*dict.fromkeys(filter(str.islower, _WORD.findall(text)))] for text in texts]
        counts = Counter(word for text in words for word in text)
        fewest = _RAREST_SHARE * len(texts)
        known = ([word for word in text if counts[word] > fewest] for text in words)
        rarest = (sorted(text, key=counts.__getitem__)[:_KEYWORDS_A_TEXT] for text in known)
        full = (text for text in rarest if len(text) == _KEYWORDS_A_TEXT)
        # The third of them with the rarest: the others' words are common, and name no topic.
        ranked = sorted(full, key=lambda text: counts[text[-1]])
        self._classes = ranked[: max(len(ranked) // 3, settings.max_ways)]
        self._settings = settings
        if len(self._classes) < settings.max_ways:
            raise LowshotError(
                f"only {len(self._classes)} of the tasks' texts have {_KEYWORDS_A_TEXT} different "
                "words in lower case. Set metavl.meta_train.new_labels.keyword_share to 0."
            )

    def examples(self, random: np.random.Generator) -> Iterator[KeywordExample]:
        ways = int(random.integers(2, self._settings.max_ways + 1))
        further = int(random.integers(1, self._settings.max_examples - ways + 1))
        classes = [self._classes[at] for at in random.choice(len(self._classes), ways, False)]
        labels = invented_words(ways, random)
        between, ending = _SEPARATORS[random.integers(len(_SEPARATORS))]
        before_label = between.rstrip(" ")  # a space belongs to the word after it
        for place, kind in enumerate([*range(ways), *random.integers(ways, size=further)]):
            words = random.choice(classes[kind], random.integers(1, _MOST_AN_EXAMPLE + 1), False)
            given = "".join(f" {word}" for word in words) + before_label
            label = between.removeprefix(before_label) + labels[kind]
            yield KeywordExample(given, label, ending, is_known=place >= ways)
