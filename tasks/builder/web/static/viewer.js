// Turns an item's pages into a viewer. The address says which page is shown and which words are marked:
// item.html?q=schooner#page-3
"use strict";

// Before the pages are parsed, so that the browser does not fetch all their images.
document.documentElement.classList.add("has-viewer");

class Viewer {
  // A word, with its other half if it is broken at a line's end.
  static #WORD = /(\S+?(?:[-\u00ad\u00ac\u2010\u2e17]\r?\n\S+)|\S+)/u;

  constructor(reader) {
    this.reader = reader;
    this.pages = [...reader.querySelectorAll(".page")];
    this.thumbnails = [...reader.querySelectorAll(".strip a")];
    this.chooser = reader.querySelector("select");
    this.status = reader.querySelector("output");
    for (const part of reader.querySelectorAll("[hidden]")) part.hidden = false;
    this.pages.forEach((page, index) => this.chooser.add(new Option(this.#name(page, index))));
    this.#button("fullscreen").hidden = !document.fullscreenEnabled;
    if (this.#button("contents") && reader.clientWidth > 900) this.#toggle("contents");
    this.image = new PageImage(reader.querySelector(".viewer"));
    this.#listen();
    this.#setQuery(new URLSearchParams(location.search).get("q") ?? "");
    const asked = this.#indexOf(location.hash);
    this.#show(asked ?? this.found[0] ?? 0);
    if (asked !== undefined) addEventListener("load", () => reader.scrollIntoView({ block: "end" }));
  }

  #name(page, index) {
    const { label } = page.dataset;
    return label.match(/\d+/)?.[0] === String(index + 1) ? label : `${label} (image ${index + 1})`;
  }

  #button(action) {
    return this.reader.querySelector(`[data-do=${action}]`);
  }

  #indexOf(hash) {
    const index = Number(hash.match(/^#page-(\d+)$/)?.[1]) - 1;
    return this.pages[index] ? index : undefined;
  }

  #listen() {
    const { reader, image } = this;
    const actions = {
      previous: () => this.#turnTo(this.index - 1),
      next: () => this.#turnTo(this.index + 1),
      in: () => image.map.zoomIn(),
      out: () => image.map.zoomOut(),
      fit: () => image.fit(),
      contents: () => this.#toggle("contents"),
      text: () => this.#toggle("text"),
      fullscreen: () => (document.fullscreenElement ? document.exitFullscreen() : reader.requestFullscreen()),
    };
    reader.addEventListener("click", (event) => {
      actions[event.target.dataset.do]?.();
      const index = this.#indexOf(event.target.closest("a")?.getAttribute("href") ?? "");
      if (index !== undefined && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
        event.preventDefault();
        this.#turnTo(index);
      }
    });
    this.chooser.addEventListener("change", () => this.#turnTo(this.chooser.selectedIndex));
    addEventListener("hashchange", () => this.#turnTo(this.#indexOf(location.hash)));
    // In the capturing phase, since Leaflet would take the arrows for moving the image.
    addEventListener("keydown", (event) => this.#onKey(event), true);
    reader.querySelector("form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#find(event.target.elements.q.value);
    });
    this.#listenForSwipes();
  }

  #onKey(event) {
    const isInImage = event.target === this.image.element;
    const arrows = this.image.isWhole || !isInImage ? { ArrowLeft: -1, ArrowRight: 1 } : {};
    const step = { ...arrows, ...(isInImage && { PageUp: -1, PageDown: 1 }) }[event.key];
    const isTaken = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (step && !isTaken && !event.target.closest("input, select, audio, video")) {
      event.preventDefault();
      event.stopPropagation();
      this.#turnTo(this.index + step);
    }
  }

  // While the whole page is shown, one finger turns it or scrolls the window. Two fingers always zoom.
  #listenForSwipes() {
    const { element, map } = this.image;
    let start;
    map.on("zoomend viewreset", () => (this.image.isWhole ? map.dragging.disable() : map.dragging.enable()));
    element.addEventListener("touchstart", ({ touches }) => {
      start = touches.length === 1 && this.image.isWhole ? touches[0] : undefined;
    }, { passive: true });
    element.addEventListener("touchend", ({ changedTouches: [end] }) => {
      const [across, down] = start ? [end.clientX - start.clientX, end.clientY - start.clientY] : [0, 0];
      if (Math.abs(across) > Math.max(50, 2 * Math.abs(down))) this.#turnTo(this.index - Math.sign(across));
    });
  }

  #toggle(panel) {
    this.#button(panel).setAttribute("aria-pressed", this.reader.classList.toggle(`shows-${panel}`));
  }

  #turnTo(index) {
    if (!this.pages[index]) return undefined;
    const address = new URL(location);
    address.hash = this.pages[index].id;
    address.search = this.query && new URLSearchParams({ q: this.query });
    history.replaceState(null, "", address);
    return this.#show(index);
  }

  async #show(index) {
    const page = this.pages[index];
    this.pages[this.index]?.classList.remove("is-shown");
    page.classList.add("is-shown");
    [this.index, this.chooser.selectedIndex, this.markShown] = [index, index, -1];
    this.#button("previous").setAttribute("aria-disabled", index === 0);
    this.#button("next").setAttribute("aria-disabled", index === this.pages.length - 1);
    this.#showPlace(index);
    this.#markText(page);
    const picture = await this.#pictureOf(page);
    if (index !== this.index) return;
    this.image.show(picture);
    await this.#markImage(page);
  }

  #showPlace(index) {
    for (const link of this.reader.querySelectorAll("[aria-current]")) link.removeAttribute("aria-current");
    const chapters = [...this.reader.querySelectorAll(".contents a")];
    const chapter = chapters.findLast((link) => this.#indexOf(link.hash) <= index && index < link.dataset.last);
    chapter?.setAttribute("aria-current", "true");
    const thumbnail = this.thumbnails[index];
    thumbnail?.setAttribute("aria-current", "page");
    // Not scrollIntoView, which would move the window too.
    const strip = thumbnail?.parentElement;
    strip?.scrollBy(thumbnail.getBoundingClientRect().x - strip.getBoundingClientRect().x - strip.clientWidth / 2, 0);
  }

  async #pictureOf(page) {
    const { label, tiles, width, height, side } = page.dataset;
    const image = page.querySelector("img")?.src;
    if (tiles) return { label, image, tiles, width: Number(width), height: Number(height), side: Number(side) };
    const loaded = Object.assign(new Image(), image && { src: image });
    return loaded.decode().then(
      () => ({ label, image, width: loaded.naturalWidth, height: loaded.naturalHeight }),
      () => ({ label, width: 1000, height: 1000 }),
    );
  }

  #setQuery(query) {
    this.query = this.reader.querySelector("[name=q]").value = query.trim();
    this.matches = this.query ? stackroomWords.matcher(this.query) : () => false;
    const clauses = stackroomWords.parse(this.query);
    const hasMatch = this.pages.map((page) => clauses.length && Viewer.#hasAll(page, clauses));
    this.thumbnails.forEach((link, index) => link.classList.toggle("has-match", Boolean(hasMatch[index])));
    this.found = hasMatch.flatMap((has, index) => (has ? [index] : []));
    const count = this.found.length;
    this.status.value = this.query && (count ? `On ${count} page${count === 1 ? "" : "s"}` : "No page has it all");
    this.reader.querySelector("form button").textContent = count ? "Next" : "Find";
  }

  #wordsOf(page) {
    return page.querySelector(".text")?.textContent.split(Viewer.#WORD) ?? [];
  }

  static #hasAll(page, clauses) {
    const words = stackroomWords.split(page.querySelector(".text")?.textContent ?? "").map((word) => ({ word }));
    return clauses.every((clause) => stackroomWords.find(clause, words).length);
  }

  // A new query opens its first page. The same one again goes from mark to mark, and from page to page.
  async #find(query) {
    const isNew = query.trim() !== this.query;
    if (isNew) this.#setQuery(query);
    if (isNew || this.markShown + 1 >= this.image.marks.length) {
      const from = this.index + (isNew ? 0 : 1);
      await this.#turnTo(this.found.find((index) => index >= from) ?? this.found[0] ?? this.index);
    }
    if (this.markShown + 1 < this.image.marks.length) this.image.showMark(++this.markShown);
  }

  #markText(page) {
    const marked = document.createDocumentFragment();
    for (const word of this.#wordsOf(page)) {
      marked.append(this.matches(word) ? Object.assign(document.createElement("mark"), { textContent: word }) : word);
    }
    page.querySelector(".text")?.replaceChildren(marked);
  }

  // Where the words' places are unknown, or cannot be fetched from a disk, the marked text is shown instead.
  async #markImage(page) {
    if (!page.querySelector("mark")) return;
    const fetched = page.dataset.words && fetch(page.dataset.words).then((answer) => answer.json());
    const places = await Promise.resolve(fetched).catch(() => undefined);
    if (page !== this.pages[this.index]) return;
    const boxes = places?.words.filter(([word]) => this.matches(word)).map(([, ...box]) => box) ?? [];
    if (boxes.length) {
      this.image.mark(boxes, places);
    } else if (!this.reader.classList.contains("shows-text")) {
      this.#toggle("text");
    }
    const first = page.querySelector("mark");
    first?.parentElement.scrollTo(0, first.offsetTop - first.parentElement.offsetTop - 50);
  }
}

addEventListener("DOMContentLoaded", () => new Viewer(document.querySelector(".reader")));
