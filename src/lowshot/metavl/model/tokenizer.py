"""A language model's tokenizer, for a sequence that is put together from pieces."""

from collections.abc import Sequence
from pathlib import Path

import transformers

from lowshot.core.errors import LowshotError

# A piece is encoded after the first of these that does not merge with it.
_ANCHORS = ("\n", "0")


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        cure = "Save the tokenizer there too, with its `save_pretrained`."
        try:
            # `split_special_tokens`: "<|endoftext|>" in a question is text like any other.
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, local_files_only=True, split_special_tokens=True
            )
        except (OSError, TypeError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise LowshotError(f"{folder} has no usable tokenizer ({reason}). {cure}") from error
        # Without its files, transformers makes a tokenizer that knows only the special tokens.
        if not {*(word := self._alone("a"))} - {*self._tokenizer.all_special_ids}:
            raise LowshotError(f"{folder} has no tokenizer. {cure}")
        if self._tokenizer.eos_token_id is None:
            raise LowshotError(f"the tokenizer in {folder} has no `eos_token` to end a text with.")
        self.end: int = self._tokenizer.eos_token_id
        whole = self._tokenizer.encode("a")
        self.start: list[int] = whole[: whole.index(word[0])]  # what opens every sequence
        self._adds_space = self._continuing("a") != word

    def _alone(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _continuing(self, text: str) -> list[int]:
        for anchor in _ANCHORS:
            before, both = self._alone(anchor), self._alone(anchor + text)
            if both[: len(before)] == before:
                return both[len(before) :]
        return self._alone(text)

    def encode(self, text: str, is_first: bool = False) -> list[int]:
        """Llama's kind puts a space before a text, which only a sequence's first piece may have."""
        return self._continuing(text) if self._adds_space and not is_first else self._alone(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))
