"use strict";
// Draws recorded frames. Text from the recording reaches the page only through textContent.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const parts = [];
for (const entry of data.pool) parts.push(Array.isArray(entry) ? entry.map((i) => parts[i]) : entry);
const episodes = parts.at(-1).map(([verdict, frames]) => ({
  verdict,
  frames: frames.map(([board, gauges, chain, messages, seats]) => ({ board, gauges, chain, messages, seats })),
}));

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function shape(tag, attributes, parent) {
  const made = document.createElementNS(byId("board").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent ? parent.appendChild(made) : made;
}

// Sprites. Nothing rests on hue: pieces carry their glyphs, and terrain differs in lightness or pattern.

const tileOf = (glyph) => `#tile-${glyph.codePointAt(0)}`;
const pieceOf = (glyph) => `#piece-${glyph.codePointAt(0)}`;
const FLOOR = Object.keys(data.looks).find((glyph) => data.looks[glyph][0] === "floor") ?? " ";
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
  const square = { width: 1, height: 1, "shape-rendering": "crispEdges" };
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

// A board in an svg. Only the tiles that change are touched, and agents slide over them.
class Board {
  constructor(svg) {
    this.svg = svg;
  }

  resize(width, height) {
    this.size = `0 0 ${width} ${height}`;
    this.svg.setAttribute("viewBox", this.size);
    this.svg.replaceChildren();
    this.cells = Array.from({ length: width * height }, (_, i) =>
      shape("use", { x: i % width, y: Math.floor(i / width) }, this.svg));
    this.pieces = new Map();
  }

  draw(rows) {
    const width = [...rows[0] ?? ""].length, glyphs = [...rows.join("")];
    this.svg.style.display = width ? "" : "none";
    if (this.size !== `0 0 ${width} ${rows.length}`) this.resize(width, rows.length);
    const sliding = new Set();
    this.cells.forEach((cell, i) => {
      const glyph = glyphs[i];
      const slides = data.looks[glyph][0] === "disc" && glyphs.indexOf(glyph) === glyphs.lastIndexOf(glyph);
      if (slides) {
        sliding.add(glyph);
        this.place(glyph, i % width, Math.floor(i / width));
      }
      const href = tileOf(slides ? FLOOR : glyph);
      if (cell.getAttribute("href") !== href) cell.setAttribute("href", href);
    });
    for (const [glyph, piece] of this.pieces) {
      if (sliding.has(glyph)) continue;
      piece.remove();
      this.pieces.delete(glyph);
    }
  }

  place(glyph, x, y) {
    if (!this.pieces.has(glyph)) this.pieces.set(glyph, shape("use", { href: pieceOf(glyph), class: "piece" }, this.svg));
    this.pieces.get(glyph).style.transform = `translate(${x}px, ${y}px)`;
  }
}

// The parts of the page that are made once.

for (const name of ["game", "players", "summary", "settings"]) byId(name).textContent = data[name];
for (const [glyphs, meaning] of data.legend) {
  const item = byId("legend").appendChild(element("li"));
  const sample = shape("svg", { viewBox: `0 0 ${[...glyphs].length} 1`, "aria-hidden": true }, item);
  [...glyphs].forEach((glyph, x) => shape("use", { href: tileOf(glyph), x }, sample));
  item.append(meaning);
}
byId("talk").hidden = !episodes.some(({ frames }) => frames.some(({ messages }) => messages.length));

const whole = new Board(byId("board"));
const seats = episodes[0].frames[0].seats.map(([name]) => {
  const card = byId("seats").appendChild(element("article", "", "card"));
  const note = card.appendChild(element("h2", name)).appendChild(element("small"));
  const board = new Board(shape("svg", { role: "img", "aria-label": `What ${name} sees` }, card));
  return { card, note, board, facts: card.appendChild(element("dl")) };
});

const axes = data.grid.map(([name, values]) => {
  const label = byId("grid").appendChild(element("label", "", "slider"));
  const output = label.appendChild(element("output"));
  const input = label.appendChild(element("input"));
  Object.assign(input, { type: "range", min: 0, max: values.length - 1, value: 0, ariaLabel: name });
  input.addEventListener("input", draw);
  return { name, values, output, input };
});
byId("grid-keys").hidden = !axes.length;

// Playback. The wanted tick outlives a swap to a shorter episode, so swapping back returns to it.

let wanted = 0, timer = null;
const episode = () => episodes[axes.reduce((at, { values, input }) => at * values.length + input.valueAsNumber, 0)];
const last = () => episode().frames.length - 1;
const now = () => Math.min(wanted, last());

function fill(list, rows) {
  list.replaceChildren(...rows.flatMap(([name, text, share]) => {
    const value = element("dd", text);
    if (typeof share === "number") {
      value.appendChild(element("div", "", "bar")).appendChild(element("div")).style.width = `${100 * share}%`;
    }
    return [element("dt", name), value];
  }));
}

function draw() {
  const { verdict, frames } = episode(), tick = now(), frame = frames[tick];
  Object.assign(byId("tick"), { max: last(), value: tick });
  byId("now").textContent = `tick ${tick} of ${last()}`;
  byId("verdict").textContent = `ends: ${verdict}`;
  byId("board").setAttribute("aria-label", `The whole board at tick ${tick}`);
  for (const { name, values, output, input } of axes) {
    input.ariaValueText = values[input.value];
    output.textContent = `${name} = ${values[input.value]}`;
  }
  whole.draw(frame.board);
  fill(byId("gauges"), frame.gauges);
  byId("chain").replaceChildren(...frame.chain.map(([step, done]) => element("li", step, done ? "done" : "")));
  frame.seats.forEach(([, board, facts, did, reward, active], index) => {
    const seat = seats[index];
    seat.card.classList.toggle("left", !active);
    seat.note.textContent = active ? "" : "has left";
    seat.board.draw(board);
    fill(seat.facts, [...facts, ["did", did || "–"], ["reward", (reward < 0 ? "" : "+") + reward.toFixed(2)]]);
  });
  byId("log").replaceChildren(...frames.slice(0, tick + 1).flatMap(({ messages }, at) => messages.map((text) => {
    const line = element("li", "", at === tick ? "new" : "");
    line.append(element("span", at - 1), element("span", text));
    return line;
  })).reverse());
}

function go(tick) {
  wanted = Math.max(0, Math.min(tick, last()));
  draw();
}

function play(on) {
  clearInterval(timer);
  timer = on ? setInterval(() => (now() < last() ? go(now() + 1) : play(false)), 1000 / byId("speed").value) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function toggle() {
  if (!timer && now() === last()) go(0);
  play(!timer);
}

function jump(tick) {
  play(false);
  go(tick);
}

function swap(by) {
  axes.at(-1)?.input.stepUp(by);
  draw();
}

const KEYS = {
  " ": toggle,
  ArrowLeft: () => jump(now() - 1),
  ArrowRight: () => jump(now() + 1),
  Home: () => jump(0),
  End: () => jump(last()),
  "[": () => swap(-1),
  "]": () => swap(1),
};

byId("play").addEventListener("click", toggle);
byId("back").addEventListener("click", KEYS.ArrowLeft);
byId("forward").addEventListener("click", KEYS.ArrowRight);
byId("tick").addEventListener("input", (event) => jump(event.target.valueAsNumber));
byId("speed").addEventListener("change", () => play(timer !== null));
document.addEventListener("keydown", (event) => {
  // A focused control keeps the keys that work it.
  const owners = event.key === " " ? "button, select" : event.key.length > 1 ? "input, select" : null;
  if (!Object.hasOwn(KEYS, event.key) || event.metaKey || event.ctrlKey !== event.altKey) return;
  if (owners && event.target.matches(owners)) return;
  event.preventDefault();
  KEYS[event.key]();
});
draw();
