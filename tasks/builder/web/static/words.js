// Splits texts and queries into the words that a search compares. search/words.py does the same for the index.
"use strict";

window.stackroomWords = (() => {
  const LONGEST_WORD = 40;
  const SHORTEST_PREFIX = 3;

  // Thai, Lao, Myanmar, Khmer, Chinese, Japanese and Korean do not set words apart, so each letter is one.
  const UNSPACED =
    "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3005-\\u3007\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7a3" +
    "\\uf900-\\ufaff\\uff66-\\uff9d\\u{20000}-\\u{3ffff}";
  const INVISIBLE = "\\u00ad\\u200c-\\u200f\\u2060";
  const AS_PRINTED = new RegExp(
    `(?:(?![${UNSPACED}\\u02bc])[\\p{L}\\p{N}\\p{M}${INVISIBLE}])+` +
      `|(?=[${UNSPACED}])[\\p{L}\\p{N}][\\p{M}\\uff9e\\uff9f]*`,
    "gu",
  );
  const HAS_UNSPACED = new RegExp(`[${UNSPACED}]`, "u");
  // Accents, the vowel signs of Hebrew and Arabic, and the signs of transliteration, which few people type.
  const IGNORED = new RegExp(
    `[${INVISIBLE}\\u02b9-\\u02bb\\u02be\\u02bf\\u0300-\\u036f\\u0483-\\u0489\\u0591-\\u05c7\\u0610-\\u061a\\u0640` +
      "\\u064b-\\u065f\\u0670\\u06d6-\\u06ed\\u1ab0-\\u1aff\\u1dc0-\\u1dff\\ufe00-\\ufe0f\\ufe20-\\ufe2f" +
      "\\u{e0100}-\\u{e01ef}]",
    "gu",
  );
  const SPELLINGS = {
    "\u00df": "ss", "\u00e6": "ae", "\u0153": "oe", "\u00fe": "th", "\u00f8": "o", "\u0142": "l", "\u0111": "d",
    "\u00f0": "d", "\u0127": "h", "\u0131": "i", "\ua75b": "r", "\u03c2": "\u03c3", "\u0671": "\u0627",
    "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0629": "\u0647",
  };
  const BREAK = /[-\u00ac\u00ad\u2010\u2e17][ \t]*\r?\n[ \t\r\n]*/gu;
  const QUOTES = /["\u201c-\u201f\u00ab\u00bb\u300c\u300d\uff02]/u;

  // A capital after a small letter shows a hyphen that belongs there, as in Anglo-Saxon.
  function areOneWord(before, after) {
    const last = [...before].at(-1) ?? "";
    return (/[\p{L}\p{M}]/u.test(last) && /^\p{Ll}/u.test(after)) || (/\p{Lu}/u.test(last) && /^\p{Lu}/u.test(after));
  }

  function withoutBreaks(text) {
    return text.replace(BREAK, (found, at) => {
      const end = at + found.length;
      return areOneWord(text.slice(Math.max(0, at - 2), at), text.slice(end, end + 2)) ? "" : found;
    });
  }

  function folded(printed) {
    if (/^[A-Za-z0-9]+$/.test(printed)) return [printed.toLowerCase().slice(0, LONGEST_WORD)];
    const letters = [...printed.normalize("NFKD").toLowerCase().replace(IGNORED, "")];
    const plain = letters.map((letter) => SPELLINGS[letter] ?? letter).join("");
    return (plain.normalize("NFC").match(AS_PRINTED) ?? []).map((word) => [...word].slice(0, LONGEST_WORD).join(""));
  }

  /** The folded words of a line, each with the `start` and `end` of its printed form. */
  function locate(line) {
    return [...line.matchAll(AS_PRINTED)].flatMap(({ 0: printed, index: start }) =>
      folded(printed).map((word) => ({ word, start, end: start + printed.length })),
    );
  }

  /** The folded words of a text, in order. */
  function split(text) {
    return locate(withoutBreaks(text)).map(({ word }) => word);
  }

  /**
   * A query as its clauses, all of which must match. A clause is a list of spellings, any of which may.
   * A spelling has `words` that follow each other; with `isPrefix` it has one, which is only a word's start.
   */
  function parse(query) {
    const clauses = query.split(QUOTES).flatMap((part, number) => {
      const isQuoted = number % 2 === 1;
      return isQuoted ? [spellingsOf(part)] : part.split(/[\s,;\u3001\uff0c]+/u).flatMap(clausesOf);
    });
    const distinct = new Map(clauses.map((clause) => [JSON.stringify(clause), clause]));
    return [...distinct.values()].filter(([{ words }]) => words.length);
  }

  function clausesOf(typed) {
    const words = split(typed);
    const last = words.at(-1) ?? "";
    if (!/\*\P{L}*$/u.test(typed) || [...last].length < SHORTEST_PREFIX) return [spellingsOf(typed)];
    return [[{ words: words.slice(0, -1) }], [{ words: [last], isPrefix: true }]];
  }

  // "to-day" and "o'clock" are also found as one word, which is what a line's end makes of a hyphen.
  function spellingsOf(typed) {
    const words = split(typed);
    const joined = split(typed.replace(/[-\u2010\u2011'\u2018\u2019\u02bc](?=\p{L})/gu, ""));
    return joined.length === words.length ? [{ words }] : [{ words }, { words: joined }];
  }

  /** Where a clause is among the words that `locate` gave, each place as its `start` and `end`. */
  function find(clause, located) {
    return clause.flatMap(({ words, isPrefix }) =>
      located.flatMap(({ word, start }, at) => {
        const isHere = isPrefix
          ? word.startsWith(words[0])
          : words.every((wanted, offset) => located[at + offset]?.word === wanted);
        return isHere ? [{ start, end: located[at + words.length - 1].end }] : [];
      }),
    );
  }

  /** A function that says whether a word, as it is printed, is one of the query's. */
  function matcher(query) {
    const spellings = parse(query).flat();
    const whole = new Set(spellings.flatMap(({ words }) => words));
    const prefixes = spellings.filter(({ isPrefix }) => isPrefix).map(({ words }) => words[0]);
    const isWanted = (word) => whole.has(word) || prefixes.some((prefix) => word.startsWith(prefix));
    const isWantedAlone = (word) =>
      HAS_UNSPACED.test(word) ? spellings.some(({ words }) => words.join(" ") === word) : isWanted(word);
    const pairs = new Set(spellings.flatMap(({ words }) => words.slice(1).map((word, at) => `${words[at]} ${word}`)));
    return (printed) => {
      const words = split(printed);
      if (words.length > 1 && HAS_UNSPACED.test(printed)) {
        // One letter in common would mark most of a page.
        return words.some((word, at) => isWantedAlone(word) || pairs.has(`${word} ${words[at + 1]}`));
      }
      return words.some(isWanted);
    };
  }

  return { split, locate, parse, find, matcher };
})();
