// A board in an svg. Only the tiles that change are touched, and seats slide over them.

class Board {
  constructor(svg) {
    this.svg = svg;
    this.world = shape("g", { class: "world" }, svg);
    [this.tiles, this.things, this.agents] = ["tiles", "things", "agents"].map((name) => shape("g", { class: name }, this.world));
    this.veil = shape("path", { class: "veil", "shape-rendering": "crispEdges", ...VEIL }, this.world);
    this.ring = shape("rect", { class: "ring piece", x: -0.06, y: -0.06, width: 1.12, height: 1.12, rx: 0.3 }, this.world);
    this.sliding = new Map();
  }

  resize(width, height) {
    Object.assign(this, { width, height });
    this.svg.setAttribute("viewBox", `0 0 ${width || 1} ${height || 1}`);
    this.tiles.replaceChildren();
    this.cells = Array.from({ length: width * height }, (_, i) =>
      shape("use", { x: i % width, y: Math.floor(i / width) }, this.tiles));
  }

  // `veiled` lists tiles by their place in reading order, and `picked` is a seat to ring.
  draw({ board, pieces = [], veiled = [] }, picked = null) {
    const width = widthOf(board), glyphs = [...board.join("")], crowds = new Map();
    if (this.width !== width || this.height !== board.length) this.resize(width, board.length);
    for (const piece of pieces) {
      const place = piece.y * width + piece.x;
      crowds.set(place, [...crowds.get(place) ?? [], piece]);
    }
    this.cells.forEach((cell, i) => {
      const href = tileOf(crowds.has(i) ? FLOOR : glyphs[i]);
      if (cell.getAttribute("href") !== href) cell.setAttribute("href", href);
    });
    this.things.replaceChildren();
    for (const crowd of crowds.values()) crowd.forEach((piece, i) => this.place(piece, i, crowd.length));
    for (const [seat, use] of this.sliding) {
      if (pieces.some((piece) => piece.seat === seat)) continue;
      use.remove();
      this.sliding.delete(seat);
    }
    this.veil.setAttribute("d", veiled.map((i) => `M${i % width} ${Math.floor(i / width)}h1v1h-1z`).join(""));
    const own = picked && pieces.find((piece) => piece.seat === picked);
    this.ring.style.display = own ? "" : "none";
    if (own) this.ring.style.transform = `translate(${own.x}px, ${own.y}px)`;
  }

  // Pieces that share a tile shrink into rows. Two take opposite corners.
  place({ glyph, x, y, seat }, index, count) {
    const across = Math.ceil(Math.sqrt(count)), slot = count === 2 ? 3 * index : index;
    const size = count === 1 ? 1 : count === 2 ? 0.68 : 1.14 / across, step = (1.06 - size) / (across - 1 || 1);
    const [dx, dy] = [slot % across, Math.floor(slot / across)].map((at) => (count > 1 ? at * step - 0.03 : 0));
    const use = this.sliding.get(seat) ?? shape("use", { class: "piece" }, seat ? this.agents : this.things);
    if (seat) this.sliding.set(use.dataset.seat = seat, use);
    use.setAttribute("href", isThing(glyph) ? pieceOf(glyph) : tileOf(glyph));
    use.style.transform = `translate(${x + dx}px, ${y + dy}px) scale(${size})`;
  }
}
