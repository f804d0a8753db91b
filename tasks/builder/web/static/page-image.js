// One page's image, to move and zoom, with marks on it. Leaflet draws it from static IIIF tiles.
// A unit of the map is a pixel of the page, so zoom 0 is its full resolution.
"use strict";

class PageImage {
  constructor(element) {
    this.element = element;
    this.map = L.map(element, {
      crs: L.CRS.Simple,
      attributionControl: false,
      zoomControl: false,
      zoomSnap: 0,
      // Leaflet cannot cancel one, so a page that was turned to meanwhile would get the last one's zoom.
      zoomAnimation: false,
      minZoom: -20,
      maxZoom: 1,
      maxBoundsViscosity: 1,
    });
    this.layers = L.layerGroup().addTo(this.map);
    this.marks = [];
    new ResizeObserver(() => this.#resize()).observe(element);
    // Someone who is scrolling past must not be caught: with the whole page shown, the wheel only zooms in.
    element.addEventListener("wheel", (event) => {
      const isPassing = event.deltaY > 0 || element.getBoundingClientRect().top < 0;
      if (this.isWhole && isPassing && !event.ctrlKey) event.stopImmediatePropagation();
    }, { capture: true, passive: true });
  }

  // `page` has its `width` and `height`, and `tiles` with their `side`, or an `image`, or only a `label`.
  show(page) {
    this.page = page;
    this.marks = [];
    this.layers.clearLayers();
    this.element.querySelector(".no-image")?.remove();
    this.bounds = PageImage.#box(0, 0, page.width, page.height);
    this.map.setMaxBounds(null);
    this.fit();
    this.map.setMaxBounds(this.bounds.pad(0.05));
    if (page.image) {
      L.imageOverlay(page.image, this.bounds, { pane: "tilePane", alt: page.label, zIndex: 0 }).addTo(this.layers);
    }
    if (page.tiles) {
      this.#tileLayer(page).addTo(this.layers);
    } else if (!page.image) {
      L.DomUtil.create("p", "no-image", this.element).textContent = `${page.label}: no image`;
    }
  }

  fit() {
    const room = this.map.getSize();
    const zoom = Math.min(1, Math.log2(0.98 * Math.min(room.x / this.page.width, room.y / this.page.height)));
    if (Number.isFinite(zoom)) {
      this.map.options.minZoom = zoom;
      this.map.options.maxZoom = Math.max(1, zoom + 1);
      this.map.setView(this.bounds.getCenter(), zoom, { reset: true });
    }
  }

  get isWhole() {
    return this.map.getZoom() < this.map.getMinZoom() + 0.01;
  }

  // `boxes` are [left, top, width, height], on a page of the size that `measured` has.
  mark(boxes, measured) {
    this.marks.forEach((mark) => this.layers.removeLayer(mark));
    const across = this.page.width / measured.width;
    const down = this.page.height / measured.height;
    this.marks = boxes.map(([left, top, width, height]) => {
      const rim = Math.min(width, height) / 5;
      const box = PageImage.#box((left - rim) * across, (top - rim) * down, (width + 2 * rim) * across, (height + 2 * rim) * down);
      return L.rectangle(box, { className: "match", interactive: false }).addTo(this.layers);
    });
  }

  // Moves to a mark, and zooms until its word can be read.
  showMark(index) {
    const box = this.marks[index].getBounds();
    const legible = Math.log2(28 / Math.max(1, box.getNorth() - box.getSouth()));
    this.map.setView(box.getCenter(), Math.max(legible, this.map.getZoom()), { animate: false });
  }

  #resize() {
    const wasWhole = this.page && this.isWhole;
    this.map.invalidateSize({ animate: false });
    if (wasWhole) this.fit();
  }

  #tileLayer({ tiles, width, height, side }) {
    // Leaflet stretches a tile by up to 1.4 between levels. Drawn this much smaller, it stays sharp.
    const shrink = devicePixelRatio >= 2 ? 4 : 2;
    const coarsest = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / side)));
    const Layer = L.GridLayer.extend({
      createTile({ x, y, z }, done) {
        const scale = 2 ** -z / shrink;
        const [left, top] = [x * side * scale, y * side * scale];
        const region = [Math.min(side * scale, width - left), Math.min(side * scale, height - top)];
        const size = region.map((length) => Math.ceil(length / scale));
        const isAll = region[0] === width && region[1] === height;
        const tile = L.DomUtil.create("div", "tile");
        const image = L.DomUtil.create("img", "", tile);
        image.alt = "";
        // A little over, or hairlines show between tiles.
        [image.style.width, image.style.height] = region.map((length) => `${length / scale / shrink + 0.5}px`);
        image.onload = () => done(null, tile);
        image.onerror = (error) => done(error, tile);
        image.src = `${tiles}/${isAll ? "full" : [left, top, region]}/${size}/0/default.jpg`;
        return tile;
      },
    });
    return new Layer({
      bounds: this.bounds,
      tileSize: side / shrink,
      minZoom: -20,
      maxNativeZoom: -Math.log2(shrink),
      minNativeZoom: -Math.log2(shrink) - coarsest,
    });
  }

  static #box(left, top, width, height) {
    return L.latLngBounds([-top - height, left], [-top, left + width]);
  }
}
