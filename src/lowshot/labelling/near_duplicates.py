"""Finding the texts that nearly repeat each other, without comparing every pair.

MinHash with banding (Broder, 1997) proposes pairs, and each is then checked on its words.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from lowshot.core.streams import stream

# Of the distinct words in either of two texts, the share that must be in both.
OVERLAP = 0.8

# A pair with just that overlap shares no band once in 400 times.
_BANDS, _HASHES_PER_BAND = 20, 6
_LEAST_AGREEMENT = 0.68  # over all hashes, for a pair to be checked: 3 standard deviations under
_NEIGHBOURS = 8  # how many others in its band's bucket a text is paired with
_AT_ONCE = 20_000
# Scripts with no spaces count by pairs of letters. Combining marks belong to their word.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|((?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+)"
)
_ASCII_WORD = re.compile(r"\w+")


def words_of(text: str) -> set[str]:
    if text.isascii():
        return {*_ASCII_WORD.findall(text.lower())} or {text}
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    return {pair or word for pair, word in found} or {text}


def _sketches(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """(bands, texts): a key for each band. (texts, hashes): a byte of each smallest hash."""
    count = _BANDS * _HASHES_PER_BAND
    factors = stream(0, "minhash").integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
    keys, brief = np.zeros((_BANDS, len(texts)), np.uint32), np.empty((len(texts), count), np.uint8)
    for start in range(0, len(texts), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        each = [words_of(text) for text in texts[part]]
        words = np.fromiter((crc32(word.encode()) for found in each for word in found), np.uint64)
        words = (words * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(16)  # CRC alone is linear
        firsts = np.cumsum([0, *map(len, each[:-1])])
        for at, factor in enumerate(factors):
            least = (np.minimum.reduceat(words * factor, firsts) >> np.uint64(24)).astype(np.uint32)
            band = keys[at // _HASHES_PER_BAND, part]
            band[:] = band * np.uint32(0x01000193) + least
            brief[part, at] = least.astype(np.uint8)
    return keys, brief


def _likely_pairs(key: NDArray[np.uint32], brief: NDArray[np.uint8]) -> Iterator[list[int]]:
    order = np.argsort(key, kind="stable")
    ordered = key[order]
    for distance in range(1, _NEIGHBOURS + 1):
        same = np.flatnonzero(ordered[distance:] == ordered[:-distance])
        for start in range(0, len(same), _AT_ONCE):
            at = same[start : start + _AT_ONCE]
            pairs = np.column_stack([order[at], order[at + distance]])
            agreement = (brief[pairs[:, 0]] == brief[pairs[:, 1]]).mean(axis=1)
            yield from pairs[agreement >= _LEAST_AGREEMENT].tolist()


def near_duplicate_groups(texts: Sequence[str]) -> list[int]:
    """For each text, the index of the first that it repeats, if only by way of others."""
    parents = [*range(len(texts))]

    def first(at: int) -> int:
        while parents[at] != at:
            parents[at] = parents[parents[at]]
            at = parents[at]
        return at

    @lru_cache(maxsize=_AT_ONCE)
    def words(at: int) -> set[str]:
        return words_of(texts[at])

    keys, brief = _sketches(texts)
    for key in keys:
        for one, other in _likely_pairs(key, brief):
            if (a := first(one)) != (b := first(other)):
                shared = len(words(one) & words(other))
                if shared / (len(words(one)) + len(words(other)) - shared) >= OVERLAP:
                    parents[max(a, b)] = min(a, b)
    return [*map(first, range(len(texts)))]
