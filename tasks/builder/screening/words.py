"""The words of a text, in a form that is the same however it was saved or laid out."""

import hashlib
import re
import unicodedata

# Thai, Chinese and Japanese put no spaces between words, so each character counts as one.
UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")


def words_in(text: str) -> list[str]:
    """Return a text's words without case or accents, on which OCR and a typist often differ."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return _WORD.findall(re.sub(r"-\r?\n", "", plain))


def digest_of_words(text: str) -> str:
    """Return a fingerprint of a text's words. It is empty if there are none."""
    letters = "".join(words_in(text))
    return letters and hashlib.sha256(letters.encode()).hexdigest()[:32]
