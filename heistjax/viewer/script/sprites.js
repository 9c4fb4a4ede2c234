// Sprites. Nothing rests on hue: pieces carry their glyphs, and terrain differs in lightness or pattern.

const tileOf = (glyph) => `#tile-${glyph.codePointAt(0)}`;
const pieceOf = (glyph) => `#piece-${glyph.codePointAt(0)}`;
const UNSEEN = "\0"; // stands for a tile that a seat has never been shown
data.looks[UNSEEN] = ["fog", "6f7684", false];
const lookOf = (glyph) => data.looks[glyph][0];
const isThing = (glyph) => ["disc", "square"].includes(lookOf(glyph));
const FLOOR = Object.keys(data.looks).find((glyph) => lookOf(glyph) === "floor") ?? " ";
// Scaled down from a usual size, since browsers round up tiny fonts.
const LETTER = {
  transform: "translate(.5 .71) scale(.02)", "text-anchor": "middle",
  "font-family": "system-ui, sans-serif", "font-size": 29, "font-weight": 700,
};
const MARKS = {
  floor: ["M0 1H1V0", "#ded9cc", 0.05],
  water: ["M0 .3q.25-.16 .5 0t.5 0M0 .75q.25-.16 .5 0t.5 0", "#a8d4f0", 0.06],
  fog: ["M0 .5L.5 0M0 1L1 0M.5 1L1 .5", "#39404e", 0.06],
};

for (const [glyph, [kind, colour, faint, ink]] of Object.entries(data.looks)) {
  const tile = shape("g", { id: tileOf(glyph).slice(1) }, byId("sprites"));
  // A hair over a tile, or an edge that falls on half a pixel may round both ways and leave a seam.
  const square = { width: 1.001, height: 1.001, "shape-rendering": "crispEdges" };
  if (kind === "disc" || kind === "square") {
    shape("use", { href: tileOf(FLOOR) }, tile);
    const piece = shape("g", { id: pieceOf(glyph).slice(1) }, tile);
    const paint = faint
      ? { fill: "none", stroke: `#${colour}`, "stroke-width": 0.09 }
      : { fill: `#${colour}`, stroke: "#0005", "stroke-width": 0.04 };
    shape("rect", { x: 0.08, y: 0.08, width: 0.84, height: 0.84, rx: kind === "disc" ? 0.42 : 0.16, ...paint }, piece);
    shape("text", { ...LETTER, fill: `#${ink}` }, piece).textContent = glyph;
  } else {
    shape("rect", { ...square, fill: `#${colour}` }, tile);
    const [d, stroke, width] = MARKS[kind] ?? [];
    if (d) shape("path", { d, stroke, "stroke-width": width, fill: "none" }, tile);
    if (faint) shape("rect", { ...square, fill: "#6f7684", opacity: 0.68 }, tile);
  }
}

// Over a tile that a seat only remembers: a shade with dots.
const veil = shape("pattern", { id: "veil", width: 0.25, height: 0.25, patternUnits: "userSpaceOnUse" }, byId("sprites"));
shape("rect", { width: 0.25, height: 0.25, fill: "#4a5160", opacity: 0.42 }, veil);
shape("circle", { cx: 0.125, cy: 0.125, r: 0.03, fill: "#1b2029", opacity: 0.6 }, veil);
const VEIL = { fill: "url(#veil)" };

// An item of a legend.
function sample(glyphs, meaning, veiled = false) {
  const item = element("li"), count = [...glyphs].length;
  const svg = shape("svg", { viewBox: `0 0 ${count} 1`, "aria-hidden": true }, item);
  [...glyphs].forEach((glyph, x) => shape("use", { href: tileOf(glyph), x }, svg));
  if (veiled) shape("rect", { width: count, height: 1, ...VEIL }, svg);
  item.append(meaning);
  return item;
}
