// The recording, and ways to make elements. Its text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const data = JSON.parse(byId("data").textContent);

const parts = [];
for (const entry of data.pool) parts.push(Array.isArray(entry) ? entry.map((i) => parts[i]) : entry);

// The fields of the records in display_frames.py.
const asSeat = ([name, board, facts, did, reward, active, fate, why, corner]) =>
  ({ name, board, facts, did, reward, active, fate, why, corner });
const asFrame = ([board, gauges, chain, entries, seats, pieces, together], tick) => ({
  board, gauges, chain, together,
  entries: entries.map(([kind, text, gloss]) => ({ tick, kind, text, gloss })),
  seats: seats.map(asSeat),
  pieces: pieces.map(([glyph, x, y, seat]) => ({ glyph, x, y, seat })),
});

// For each point of the grid: each side's episode, and with two, where they part.
const points = parts.at(-1).map(([sides, parting]) => ({
  parting: parting && { tick: parting[0], text: parting[1] },
  episodes: sides.map(([label, ending, seats, packed, charts, sight]) => {
    const frames = packed.map(asFrame);
    return { label, ending, seats, frames, charts, sight, entries: frames.flatMap((frame) => frame.entries) };
  }),
}));
const everyEpisode = points.flatMap((point) => point.episodes);
const everySeat = [...new Set(everyEpisode.flatMap((episode) => episode.seats))];
const widthOf = (rows) => [...rows[0] ?? ""].length;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function button(text, onclick, className = "") {
  return Object.assign(element("button", text, className), { onclick });
}

function shape(tag, attributes, parent) {
  const made = document.createElementNS(byId("sprites").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return parent ? parent.appendChild(made) : made;
}
