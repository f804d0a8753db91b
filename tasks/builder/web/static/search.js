// The search page: its form, its state in the address, and its list of results.
"use strict";

(() => {
  const { Result, element, counted, isPhrase } = window.stackroomResults;
  const FIELDS = ["q", "collection", "year", "type"];
  const ITEMS_AT_ONCE = 10;
  const MOST_WORDS = 64;

  const [form, status, list, more, tips] = ["form", "status", "results", "more", "tips"].map((name) =>
    document.getElementById(`search-${name}`),
  );
  const pageTitle = document.title;
  let current = null;

  /** A fault in what was typed. Its message is for the reader. */
  class QueryError extends Error {}

  function stateOfAddress() {
    const given = new URLSearchParams(location.search);
    const [q, collection, year, type] = FIELDS.map((name) => (given.get(name) ?? "").trim());
    return { q, year, type: type.toLowerCase(), collection: collection.toLowerCase().replace(/^all$/, "") };
  }

  function yearsOf(typed) {
    if (!typed) return null;
    const decade = typed.match(/^(\d{3})0['\u2019]?s$/);
    if (decade) return { from: decade[1] * 10, to: decade[1] * 10 + 9 };
    const [, from, dash, to] = typed.match(/^(\d{4})?\s*(-|\u2013|\u2014|\.\.|\/|to)?\s*(\d{4}|\d{2})?$/) ?? [];
    const isShort = to?.length === 2;
    const last = isShort ? from?.slice(0, 2) + to : to;
    if (!(from || to) || (to && !dash) || (isShort && !(last >= from && from))) {
      throw new QueryError("Give a year like 1914, or years like 1914-1918.");
    }
    const ends = [Number(from ?? 0), Number(last ?? (dash ? 9999 : from))];
    return { from: Math.min(...ends), to: Math.max(...ends) };
  }

  function clausesOf(query) {
    const clauses = window.stackroomWords.parse(query);
    if (query && !clauses.length) throw new QueryError("Only letters and digits can be searched for.");
    if (clauses.flatMap(([{ words }]) => words).length > MOST_WORDS) {
      throw new QueryError(`Search for ${MOST_WORDS} words at most.`);
    }
    return clauses;
  }

  function collectionOptions(index, isWanted, depth = 0) {
    return [...index.collections]
      .filter(([, { parents }]) => isWanted(parents))
      .sort(([, one], [, other]) => one.name.localeCompare(other.name))
      .flatMap(([code, { name }]) => [
        [code, "\u2003".repeat(depth) + name],
        ...collectionOptions(index, (parents) => parents.includes(code), depth + 1),
      ]);
  }

  // A choice that the library does not have is shown too, since it is why nothing is found.
  function fillChoices(select, options, chosen) {
    if (chosen && !options.some(([value]) => value === chosen)) options.push([chosen, chosen]);
    select.replaceChildren(select.options[0], ...options.map(([value, text]) => element("option", { value }, text)));
    select.value = chosen;
  }

  /** One search, and how much of it is shown. Once another has begun, it leaves the page alone. */
  class Search {
    #next = 0;
    #isBusy = false;

    constructor(state, isRetry) {
      Object.assign(this, { state, isRetry });
    }

    async begin() {
      const { q, collection, year, type } = this.state;
      const index = await window.stackroomIndex.load();
      if (this !== current) return;
      fillChoices(form.elements.collection, collectionOptions(index, (parents) => !parents.length), collection);
      fillChoices(form.elements.type, index.types.map((name) => [name.toLowerCase(), name]), type);
      this.clauses = clausesOf(q);
      if (!(q || collection || year || type)) {
        status.textContent = index.segments.length ? "" : "Nothing has been published yet.";
        return;
      }
      this.hits = await index.search(this.clauses, { collection, type, years: yearsOf(year) });
      await this.showMore();
    }

    async showMore() {
      const added = [];
      while (added.length < ITEMS_AT_ONCE && this.#next < this.hits.length && this === current) {
        const some = this.hits.slice(this.#next, this.#next + ITEMS_AT_ONCE - added.length);
        const results = some.map((hit) => new Result(hit, this.clauses, this.state.q));
        const rendered = await Promise.all(results.map((one) => one.render((work) => this.attempt(work))));
        const confirmed = some.filter((_, at) => rendered[at]);
        this.hits.splice(this.#next, some.length, ...confirmed);
        this.#next += confirmed.length;
        added.push(...rendered.filter(Boolean));
      }
      if (this !== current) return;
      const isFirst = !list.children.length;
      list.append(...added);
      if (!isFirst) added[0]?.querySelector("h2 a").focus();
    }

    #report() {
      const { hits, state } = this;
      const isFiltered = state.collection || state.year || state.type;
      const pages = hits.reduce((sum, { texts }) => sum + texts.length, 0);
      const about = this.clauses.some(isPhrase) && this.#next < hits.length ? "About " : "";
      status.textContent = hits.length
        ? `${about}${counted(hits.length, "item")}${pages ? `, with matches on ${counted(pages, "page")}` : ""}`
        : `Nothing was found. Try ${isFiltered ? "without the filters, or with " : ""}fewer or other words.`;
      more.hidden = this.#next >= hits.length;
      tips.hidden = hits.length > 0;
    }

    /** Do one piece of work at a time, and then say how the search stands. */
    async attempt(work) {
      if (this.#isBusy) return;
      this.#isBusy = true;
      list.setAttribute("aria-busy", "true");
      try {
        await work();
        if (this === current && this.hits) this.#report();
      } catch (error) {
        if (this !== current) return;
        // The library may have changed since its list of files was read.
        if (!(error instanceof QueryError || this.isRetry)) return run(true);
        status.textContent =
          error instanceof QueryError ? error.message : "The search could not be loaded. Please try again in a moment.";
      }
      this.#isBusy = this.isRetry = false;
      if (this === current) list.setAttribute("aria-busy", "false");
    }
  }

  function run(isRetry = false) {
    const state = stateOfAddress();
    const search = (current = new Search(state, isRetry));
    form.elements.q.value = state.q;
    form.elements.year.value = state.year;
    document.title = state.q ? `${state.q} – ${pageTitle}` : pageTitle;
    list.replaceChildren();
    more.hidden = true;
    tips.hidden = false;
    if (location.protocol === "file:") {
      status.textContent = "A browser cannot search a folder on disk. Run “stackroom builder serve”, and open its address.";
    } else if (!window.DecompressionStream) {
      status.textContent = "The search needs a newer browser.";
    } else {
      status.textContent = "Searching…";
      return search.attempt(() => search.begin());
    }
  }

  function submit(event) {
    event.preventDefault();
    const given = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
    if (`?${given}` !== location.search) history.pushState(null, "", `?${given}`);
    run();
  }

  form.addEventListener("submit", submit);
  for (const select of form.querySelectorAll("select")) select.addEventListener("change", submit);
  more.addEventListener("click", () => current.attempt(() => current.showMore()));
  // A link within the page, such as the one that skips the header, also fires this.
  addEventListener("popstate", () => JSON.stringify(stateOfAddress()) !== JSON.stringify(current.state) && run());
  run();
})();
