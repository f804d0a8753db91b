// Reads the files under search/, whose format is in search/segments.py and search/postings.py.
"use strict";

window.stackroomIndex = (() => {
  const FORMAT = 1;
  const WEIGHTS = 8;
  const PAIR_BITS = 28;
  const POSITIONS = 64;
  const PHRASE_WEIGHT = 4;
  const DESCRIPTION_BOOST = 3;

  async function fetchJson(address, options) {
    const response = await fetch(address, options);
    if (!response.ok) throw new Error(`${address}: ${response.status}`);
    const bytes = new Uint8Array(await response.arrayBuffer());
    // Some servers have the browser unpack a .gz file.
    const isPacked = bytes[0] === 0x1f && bytes[1] === 0x8b;
    const { body } = new Response(bytes);
    return new Response(isPacked ? body.pipeThrough(new DecompressionStream("gzip")) : body).json();
  }

  function crc32(word) {
    let crc = -1;
    for (const byte of new TextEncoder().encode(word)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
  }

  function pairHash(first, second) {
    return Math.imul(Math.imul(crc32(first), 0x9e3779b1) + crc32(second), 0x85ebca6b) >>> (32 - PAIR_BITS);
  }

  /** Where each of these counts begins if they are laid end to end, and lastly their sum. */
  function starts(counts) {
    let sum = 0;
    return [0, ...counts.map((count) => (sum += count))];
  }

  /** The place of the last of some sorted values that is not above `wanted`, or else 0. */
  function placeOf(sorted, wanted) {
    return Math.max(0, sorted.findLastIndex((value) => value <= wanted));
  }

  /** Some items' index. Their texts are numbered from 0, and each item's first is its description. */
  class Segment {
    #files = new Map();

    constructor(listed) {
      Object.assign(this, listed);
    }

    async #part(name) {
      const file = this.is_one_file ? "all" : name;
      if (!this.#files.has(file)) this.#files.set(file, fetchJson(`search/${this.name}/${file}.json.gz`));
      return (await this.#files.get(file))[name];
    }

    async open() {
      this.head = await this.#part("head");
      this.itemStarts = starts(this.head.counts);
      this.blockStarts = starts(this.head.textCounts);
      this.total = this.itemStarts.at(-1);
    }

    /** For each text, how well it matches a clause: from 1 to 7, or 0 if it does not. */
    async weigh(clause) {
      const weights = new Uint8Array(this.total);
      const note = (text, weight) => (weights[text] = Math.max(weights[text], weight));
      await Promise.all(clause.map((one) => (one.words.length > 1 ? this.#phrase(one, note) : this.#word(one, note))));
      return weights;
    }

    async #word({ words: [wanted], isPrefix }, note) {
      const { firstWords } = this.head;
      const first = placeOf(firstWords, wanted);
      const last = isPrefix ? placeOf(firstWords, `${wanted}\uffff`) : first;
      const blocks = firstWords.slice(first, last + 1).map((_, offset) => this.#part(`words-${first + offset}`));
      for (const [word, numbers] of (await Promise.all(blocks)).flat()) {
        if (isPrefix ? !word.startsWith(wanted) : word !== wanted) continue;
        let text = 0;
        for (const number of numbers) note((text += Math.floor(number / WEIGHTS)), number % WEIGHTS);
      }
    }

    async #phrase({ words }, note) {
      let places = await this.#pair(words[0], words[1]);
      for (let at = 2; at < words.length && places.length; at++) {
        const next = new Set(await this.#pair(words[at - 1], words[at]));
        const moved = places.map((place) => place - (place % POSITIONS) + ((place + 1) % POSITIONS));
        places = moved.filter((place) => next.has(place));
      }
      for (const place of places) note(Math.floor(place / POSITIONS), PHRASE_WEIGHT);
    }

    /** Where one word seems to be followed by another, each as text * POSITIONS + position. */
    async #pair(first, second) {
      const hash = pairHash(first, second);
      const span = this.total * POSITIONS;
      const places = [];
      let number = -hash * span;
      for (const gap of await this.#part(`pairs-${Math.floor((hash * this.head.pairBlocks) / 2 ** PAIR_BITS)}`)) {
        number += gap;
        if (number >= 0 && number < span) places.push(number);
      }
      return places;
    }

    /** A text, with what a result shows of its `item`. */
    async text(number) {
      const block = placeOf(this.blockStarts, number);
      let offset = number - this.blockStarts[block];
      for (const item of await this.#part(`texts-${block}`)) {
        if (offset < item.texts.length) {
          const [content, page, label, thumbnail] = item.texts[offset];
          return { item, content, page, label, thumbnail };
        }
        offset -= item.texts.length;
      }
      throw new Error(`${this.name} has no text ${number}`);
    }
  }

  /** The items of a segment that pass the filters, each with the range of its texts. */
  function itemsOf(segment, { codes, type, years }) {
    const { head, itemStarts } = segment;
    const isWanted = head.kinds.map(
      ([itsType, ...itsCodes]) =>
        (!type || itsType.toLowerCase() === type) && (!codes || itsCodes.some((code) => codes.has(code))),
    );
    const items = [];
    head.years.forEach((year, at) => {
      if (isWanted[head.kind[at]] && (!years || (year && years.from <= year && year <= years.to))) {
        items.push({ segment, year, description: itemStarts[at], end: itemStarts[at + 1] });
      }
    });
    return items;
  }

  /** The weights of the clauses that an item's description lacks, which one of its other texts must then have. */
  function lackingIn(item, weights) {
    return weights.filter((some) => !some[item.description]);
  }

  function textsWithAll({ description, end }, weights) {
    const texts = [];
    for (let text = description + 1; weights.length && text < end; text++) {
      if (weights.every((some) => some[text])) texts.push(text);
    }
    return texts;
  }

  function isMatch(item, weights) {
    const lacking = lackingIn(item, weights);
    return !lacking.length || textsWithAll(item, lacking).length > 0;
  }

  /** A matching item as a hit, with its score and its matching texts. */
  function hitOf(item, weights, rarities) {
    const scoreOf = (text) => weights.reduce((sum, some, at) => sum + some[text] * rarities[at], 0);
    const lacking = lackingIn(item, weights);
    const isDescribed = !lacking.length;
    const texts = textsWithAll(item, isDescribed ? weights : lacking).map((number) => ({ number, score: scoreOf(number) }));
    const best = texts.reduce((most, { score }) => Math.max(most, score), 0);
    const ofPages = best * (1 + Math.log2(texts.length || 1) / 20);
    const score = ofPages + scoreOf(item.description) * (isDescribed ? DESCRIPTION_BOOST : 1);
    return Object.assign(item, { isDescribed, texts, score });
  }

  class Index {
    constructor({ segments, collections }) {
      this.segments = segments.map((listed) => new Segment(listed));
      this.collections = new Map(Object.entries(collections));
      this.types = [...new Set(segments.flatMap(({ types }) => types))].filter(Boolean).sort();
    }

    /** A collection's code, and the codes of all those below it. */
    withParts(code) {
      const codes = new Set([code]);
      for (const above of codes) {
        for (const [part, { parents }] of this.collections) if (parents.includes(above)) codes.add(part);
      }
      return codes;
    }

    /** The items that seem to match, best first. A phrase must still be confirmed in the text. */
    async search(clauses, { collection, type, years }) {
      const codes = collection && this.withParts(collection);
      const segments = this.segments.filter((one) => !codes || one.codes.some((code) => codes.has(code)));
      // Long words are rare, and a segment that lacks one need not be asked for the others.
      const length = ([{ words }]) => words.join(" ").length;
      const ordered = [...clauses].sort((one, other) => length(other) - length(one));
      const tallies = ordered.map(() => ({ texts: 0, matches: 0 }));
      const searchOne = async (segment) => {
        await segment.open();
        const found = { items: itemsOf(segment, { codes, type, years }), weights: [] };
        for (const [at, clause] of ordered.entries()) {
          if (!found.items.length) break;
          const weights = await segment.weigh(clause);
          tallies[at].texts += segment.total;
          tallies[at].matches += weights.reduce((sum, weight) => sum + (weight > 0), 0);
          found.weights.push(weights);
          found.items = found.items.filter((item) => isMatch(item, found.weights));
        }
        return found;
      };
      const found = await Promise.all(segments.map(searchOne));
      const rarities = tallies.map(({ texts, matches }) => Math.log(1 + texts / (matches || 1)));
      return found
        .flatMap(({ items, weights }) => items.map((item) => hitOf(item, weights, rarities)))
        .sort((one, other) => other.score - one.score || (one.year || 9999) - (other.year || 9999));
    }
  }

  /** The index as it is now. Only its list ever changes, so the other files may come from any cache. */
  async function load() {
    const listed = await fetchJson("search/index.json", { cache: "no-cache" });
    if (listed.format !== FORMAT) throw new Error(`The index has format ${listed.format}.`);
    return new Index(listed);
  }

  return { load };
})();
