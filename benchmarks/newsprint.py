"""Made-up pages whose words are spread as those of old newsprint are, misreadings included."""

import numpy as np

WORDS_A_PAGE, VOCABULARY, MISREAD = 300, 200_000, 0.05
_LETTERS = np.array(list("etaoinshrdlcumwfgypbvkjxqz"))
_SHARES = (shares := 0.87 ** np.arange(len(_LETTERS))) / shares.sum()


class Newsprint:
    """`words` are in order of frequency, which follows Zipf's law. The commoner ones are shorter."""

    def __init__(self) -> None:
        self._random, words = np.random.default_rng(21), dict[str, None]()
        letters = iter("".join(self._random.choice(_LETTERS, 20 * VOCABULARY, p=_SHARES)))
        while len(words) < VOCABULARY:
            length = 2 + int(np.log10(len(words) + 1)) + int(self._random.integers(3))
            words["".join(next(letters) for _ in range(length))] = None
        self.words = list(words)
        frequencies = 1 / np.arange(1, VOCABULARY + 1)
        self._cumulative = np.cumsum(frequencies) / frequencies.sum()

    def page(self) -> str:
        """Return the text of another page."""
        count = int(self._random.integers(WORDS_A_PAGE // 2, WORDS_A_PAGE * 3 // 2))
        words = [self.words[rank] for rank in self._cumulative.searchsorted(self._random.random(count))]
        for at, place, letter in self._random.integers(
            0, (count, 60, 26), (int(count * MISREAD), 3)
        ).tolist():
            word, cut = words[at], place % len(words[at])
            words[at] = word[:cut] + chr(ord("a") + letter) + word[cut + 1 :]
        return "\n".join(" ".join(words[start : start + 10]) for start in range(0, count, 10))
