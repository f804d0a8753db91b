"""Splits a text into the words that a search compares. `static/words.js` does the same in the browser."""

import unicodedata

import regex

LONGEST_WORD = 40

# Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean do not set words apart, so each letter is one.
_UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    r"\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003ffff"
)
_INVISIBLE = r"\u00ad\u200c-\u200f\u2060"
_AS_PRINTED = regex.compile(
    rf"[[\p{{L}}\p{{N}}\p{{M}}{_INVISIBLE}]--[{_UNSPACED}\u02bc]]+"
    rf"|[[\p{{L}}\p{{N}}]&&[{_UNSPACED}]][\p{{M}}\uff9e\uff9f]*",
    regex.VERSION1,
)
# Accents, the vowel signs of Hebrew and Arabic, and the signs of transliteration, which few people type.
_IGNORED = regex.compile(
    rf"[{_INVISIBLE}\u02b9-\u02bb\u02be\u02bf\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u0610-\u061a\u0640"
    r"\u064b-\u065f\u0670\u06d6-\u06ed\u1ab0-\u1aff\u1dc0-\u1dff\ufe00-\ufe0f\ufe20-\ufe2f"
    r"\U000e0100-\U000e01ef]"
)
_SPELLINGS = str.maketrans(
    {"ß": "ss", "æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h"}
    | {"\u0131": "i", "\ua75b": "r", "\u03c2": "\u03c3"}  # dotless i, r rotunda, final sigma
    | {"\u0671": "\u0627", "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0629": "\u0647"}
)
_HYPHEN = r"[\-\u00ac\u00ad\u2010\u2e17][ \t]*\r?\n[ \t\r\n]*"
# A capital after a small letter shows a hyphen that belongs there, as in Anglo-Saxon.
_BREAK = regex.compile(rf"(?<=[\p{{L}}\p{{M}}]){_HYPHEN}(?=\p{{Ll}})|(?<=\p{{Lu}}){_HYPHEN}(?=\p{{Lu}})")
_SPACE = regex.compile(r"[ \t\r\n\f]+")


def on_one_line(text: str) -> str:
    """Return a text without line breaks, in which the words that they broke are whole."""
    return _SPACE.sub(" ", _BREAK.sub("", text)).strip(" ")


def printed_words(line: str) -> list[str]:
    """Return the words of a line as they are printed, without punctuation."""
    return [line] if line.isascii() and line.isalnum() else _AS_PRINTED.findall(line)


def folded(printed: str) -> list[str]:
    """Return a printed word without case, accents or ligatures. A few signs, such as ½, are two words."""
    if printed.isascii():
        return [printed.lower()[:LONGEST_WORD]]
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", printed).lower()).translate(_SPELLINGS)
    return [word[:LONGEST_WORD] for word in printed_words(unicodedata.normalize("NFC", plain))]


def words_of(text: str) -> list[str]:
    """Return the folded words of a text, in order."""
    return [word for printed in printed_words(on_one_line(text)) for word in folded(printed)]
