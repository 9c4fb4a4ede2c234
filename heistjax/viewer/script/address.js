// The moment on show, kept in the address after its #.

function encoded({ tick, seat, truth, zoom, pan, places, hidden }) {
  const fields = new URLSearchParams({ tick });
  if (seat) fields.set("seat", seat);
  if (seat && truth) fields.set("board", "whole");
  if (zoom > 1) fields.set("zoom", +zoom.toFixed(2));
  if (pan.some(Boolean)) fields.set("pan", pan.map((tiles) => +tiles.toFixed(2)).join("_"));
  data.grid.forEach(([name, values], axis) => fields.set(`grid.${name}`, values[places[axis]]));
  for (const kind of hidden) fields.append("hide", kind);
  return `#${fields}`;
}

// Whatever is missing or makes no sense takes its default.
function decoded(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  return {
    tick: clamp(parseInt(fields.get("tick") ?? data.start, 10) || 0, 0, Math.max(...everyEpisode.map(({ frames }) => frames.length - 1))),
    seat: everySeat.includes(fields.get("seat")) ? fields.get("seat") : null,
    truth: fields.get("board") === "whole",
    zoom: clamp(parseFloat(fields.get("zoom")) || 1, 1, MOST_ZOOM),
    pan: [0, 1].map((axis) => clamp(parseFloat(fields.get("pan")?.split("_")[axis]) || 0, -1000, 1000)),
    places: data.grid.map(([name, values]) => Math.max(values.indexOf(fields.get(`grid.${name}`)), 0)),
    hidden: new Set(fields.getAll("hide").filter((kind) => data.kinds.includes(kind))),
  };
}

// A run of one gesture, such as playing or dragging, makes one entry in the history.
class Address {
  constructor(restore) {
    this.usable = location.protocol !== "about:"; // a notebook's frame has no address of its own
    addEventListener("hashchange", () => {
      clearTimeout(this.timer);
      this.timer = this.pending = this.gesture = null;
      restore(decoded(location.hash));
    });
  }

  keep(state, gesture) {
    if (!this.usable) return;
    const hash = encoded(state);
    if (gesture && gesture === this.gesture) {
      // Browsers limit how often a page may rewrite its address.
      this.pending = hash;
      this.timer ??= setTimeout(() => this.flush(), 350);
      return;
    }
    this.flush();
    if (hash === location.hash) return;
    this.gesture = gesture;
    this.write("pushState", hash);
  }

  flush() {
    clearTimeout(this.timer);
    if (this.pending) this.write("replaceState", this.pending);
    this.timer = this.pending = null;
  }

  endGesture() {
    this.flush();
    this.gesture = null;
  }

  write(how, hash) {
    try {
      history[how](null, "", hash);
    } catch {
      // A sandbox may refuse. The page works without its address.
    }
  }
}
