// Confirms the index's hits in their texts, and turns them into the elements of the search page.
"use strict";

window.stackroomResults = (() => {
  const { locate, find } = window.stackroomWords;
  const SNIPPET_LENGTH = 240;
  const BEFORE_A_MATCH = 70;
  const PAGES_AT_ONCE = 10;

  function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function counted(count, noun) {
    return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  }

  function isPhrase(clause) {
    return clause.some(({ words }) => words.length > 1);
  }

  /** For each clause, its places in a text. */
  function placesIn(content, clauses) {
    const located = locate(content);
    return clauses.map((clause) => find(clause, located));
  }

  /** A part of a text as nodes, with the places marked. */
  function marked(content, places, from = 0, to = content.length) {
    const nodes = [];
    for (const { start, end } of places.flat().sort((one, other) => one.start - other.start || other.end - one.end)) {
      if (end <= from || start >= to) continue;
      nodes.push(content.slice(from, start), element("mark", {}, content.slice(Math.max(from, start), end)));
      from = end;
    }
    return [...nodes, content.slice(from, to)];
  }

  /** The stretch of a text that has most of the clauses. */
  function snippet(content, places) {
    const reach = SNIPPET_LENGTH - BEFORE_A_MATCH;
    const clausesNear = (at) => places.filter((some) => some.some(({ start }) => start >= at && start < at + reach)).length;
    const candidates = places.flatMap((some) => some.slice(0, 50).map(({ start }) => start));
    const [first = 0] = candidates.sort((one, other) => clausesNear(other) - clausesNear(one) || one - other);
    const from = cutNear(content, Math.min(first - BEFORE_A_MATCH, content.length - SNIPPET_LENGTH));
    const to = cutNear(content, from + SNIPPET_LENGTH);
    const nodes = [from ? "… " : "", ...marked(content, places, from, to), to < content.length ? " …" : ""];
    return element("p", { className: "snippet", dir: "auto" }, ...nodes);
  }

  /** A place at or soon after `at` that is between words, or at least between letters. */
  function cutNear(content, at) {
    if (at <= 0 || at >= content.length) return at <= 0 ? 0 : content.length;
    const space = content.slice(at, at + 20).indexOf(" ");
    return space >= 0 ? at + space + 1 : at + /[\udc00-\udfff]/.test(content[at]);
  }

  /** One item that the index has found. `texts` are those of its hits that have been neither shown nor refuted. */
  class Result {
    constructor(hit, clauses, query) {
      Object.assign(this, { hit, clauses, query, texts: [...hit.texts].sort((one, other) => other.score - one.score) });
    }

    /** Fetch a text, and return it unless a phrase is not really there. */
    async #confirmed(number) {
      const { segment, description } = this.hit;
      const text = await segment.text(number);
      text.isDescription = number === description;
      text.places = placesIn(text.content, this.clauses);
      const lacking = this.clauses.filter((clause, at) => isPhrase(clause) && !text.places[at].length);
      if (!lacking.length) return text;
      const described = placesIn((await segment.text(description)).content, lacking);
      return text.places.some((some) => some.length) && described.every((some) => some.length) ? text : null;
    }

    async #takeNext(count) {
      const taken = this.texts.slice(0, count);
      const texts = await Promise.all(taken.map(({ number }) => this.#confirmed(number)));
      const refuted = taken.filter((_, at) => !texts[at]);
      this.texts = this.texts.slice(count);
      this.hit.texts = this.hit.texts.filter((text) => !refuted.includes(text));
      return texts.filter(Boolean);
    }

    /** Its element, or null if it is no match after all. `onMore` is given the work of showing more of it. */
    async render(onMore) {
      let best;
      while (!best && this.texts.length) [best] = await this.#takeNext(1);
      const text = best ?? (this.hit.isDescribed && (await this.#confirmed(this.hit.description)));
      if (!text) return null;
      const { item } = text;
      const href = this.#address(text);
      const title = element("a", { href, dir: "auto" }, ...marked(item.title, placesIn(item.title, this.clauses)));
      const about = [item.byline, item.type].filter(Boolean).join(" · ");
      const pages = element("ul", { className: "hits" }, best ? this.#pageHit(best) : this.#descriptionHit(text));
      const body = element("div", {}, element("h2", {}, title), element("p", { className: "about" }, about), pages);
      if (this.texts.length) body.append(this.#moreButton(pages, onMore));
      return element("li", { className: "result" }, this.#picture(text, href), body);
    }

    #folder({ id }) {
      return id.slice(0, 10).match(/../g).join("/");
    }

    #address({ item, page, isDescription }) {
      const query = this.query ? `?q=${encodeURIComponent(this.query)}` : "";
      return `${this.#folder(item)}/${item.id}.html${query}${page ? `#page-${page}` : isDescription ? "" : "#text"}`;
    }

    #picture({ item, thumbnail }, href) {
      const name = (thumbnail || item.thumbnail).split("/").map(encodeURIComponent).join("/");
      const src = `${this.#folder(item)}/${item.id.slice(11)}/${name}`;
      const picture = name ? element("img", { src, alt: "", loading: "lazy" }) : item.type;
      // The title is the same link, so the keyboard and screen readers pass over this one.
      const link = element("a", { href, className: "picture", tabIndex: -1 }, picture);
      link.setAttribute("aria-hidden", "true");
      return link;
    }

    #pageHit(text) {
      const name = !text.page ? "Text" : /^[\divxlc]+$|^$/i.test(text.label) ? `Page ${text.label || text.page}` : text.label;
      return element("li", {}, element("a", { href: this.#address(text) }, name), snippet(text.content, text.places));
    }

    #descriptionHit({ item, content }) {
      const hasMatch = (value) => placesIn(value, this.clauses).some((some) => some.length);
      const shown = content.split(" · ").filter((value) => !item.title.includes(value) && hasMatch(value)).join(" · ");
      return shown && element("li", {}, snippet(shown, placesIn(shown, this.clauses)));
    }

    #moreButton(pages, onMore) {
      const button = element("button", { type: "button", className: "more-pages" });
      const relabel = () => (button.textContent = `${counted(this.texts.length, "more page")} in this item`);
      const showMore = async () => {
        const added = (await this.#takeNext(PAGES_AT_ONCE)).map((text) => this.#pageHit(text));
        pages.append(...added);
        relabel();
        (added[0] ?? pages.lastChild).querySelector("a").focus();
        button.hidden = !this.texts.length;
      };
      button.addEventListener("click", () => onMore(showMore));
      relabel();
      return button;
    }
  }

  return { Result, element, counted, isPhrase };
})();
