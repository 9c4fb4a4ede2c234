// One team's part of the page: its ending, board, seats, standing and log.

function fill(list, rows) {
  list.replaceChildren(...rows.flatMap(([name, text, share]) => {
    const value = element("dd", text);
    if (typeof share === "number") {
      value.appendChild(element("div", "", "bar")).appendChild(element("div")).style.width = `${100 * share}%`;
    }
    return [element("dt", name), value];
  }));
}

// What happens on a tick shows in the next frame, so the log names both.
const during = (tick) => (tick ? `${tick - 1}→${tick}` : "0");

class Side {
  // `letter` is empty unless there are two sides. `actions` has `jump`, `pick`, `zoomBy` and `panTo`.
  constructor(letter, actions) {
    const root = byId("sides").appendChild(byId("side").content.firstElementChild.cloneNode(true));
    Object.assign(this, { letter, actions, part: (name) => root.querySelector(`.${name}`) });
    for (const tag of root.querySelectorAll(".letter")) tag.textContent = letter;
    this.board = new Board(this.part("board"));
    this.camera = new Camera(this.board, actions);
  }

  load(episode) {
    this.episode = episode;
    const { label, ending, frames, seats, entries } = episode, { board } = frames[0];
    Object.assign(this.part("team"), { textContent: this.letter && label, title: label });
    this.part("outcome").textContent = ending;
    this.part("whole").parentNode.classList.toggle("boardless", !board.length);
    this.part("whole").style.setProperty("--shape", `${widthOf(board) || 1} / ${board.length || 1}`);
    this.part("charts").replaceChildren();
    this.charts = episode.charts.map((chart) => new Chart(this.part("charts"), chart));
    this.part("seats").replaceChildren();
    this.cards = seats.map((seat, index) => {
      const card = this.part("seats").appendChild(element("article", "", "card")), { name } = frames[0].seats[index];
      const heading = card.appendChild(element("h2"));
      heading.append(element("b", this.letter, "letter"), button(name, () => this.actions.pick(seat)));
      const body = card.appendChild(element("div", "", "body"));
      const view = new Board(shape("svg", { role: "img", "aria-label": `What ${name} sees` }, body));
      const [fate, deed] = ["fate", "deed"].map((kind) => heading.appendChild(element("small", "", kind)));
      return { card, view, fate, deed, facts: body.appendChild(element("dl")) };
    });
    this.lines = entries.filter(({ kind }) => kind !== "ending").reverse().map((entry) => {
      const line = element("li"), jump = line.appendChild(button("", () => this.actions.jump(entry.tick)));
      const words = element("span", entry.text, "words");
      if (entry.gloss) words.append(" ", element("small", entry.gloss));
      jump.append(element("span", during(entry.tick), "when"), element("i", "", `mark ${entry.kind}`), words);
      return { entry, line };
    });
  }

  draw(episode, { tick: wanted, seat, truth, zoom, pan, hidden }) {
    if (episode !== this.episode) this.load(episode);
    const tick = Math.min(wanted, episode.frames.length - 1), frame = episode.frames[tick];
    const known = seat && !truth ? knownTo(seat, episode, tick) : null;
    const title = known ? `As ${frame.seats[episode.seats.indexOf(seat)].name} knows it` : "Whole board";
    this.board.draw(known ?? frame, seat);
    this.camera.aim(placeOf(seat, episode, tick), zoom, pan);
    this.board.svg.setAttribute("aria-label", `${title}, at tick ${tick}`);
    this.part("title").textContent = title + (tick < wanted ? `, ended at tick ${tick}` : "");
    this.part("caption").replaceChildren(...known
      ? [sample(FLOOR, `sees now${episode.sight ? `, places only within ${episode.sight}` : ""}`), sample(FLOOR, "remembers", true), sample(UNSEEN, "never seen")]
      : frame.together.map((text) => element("li", text)));

    for (const chart of this.charts) chart.draw(tick);
    fill(this.part("gauges"), frame.gauges);
    this.part("chain").replaceChildren(...frame.chain.map(([step, done]) => element("li", step, done ? "done" : "")));
    frame.seats.forEach((shown, index) => this.drawSeat(shown, this.cards[index], episode.seats[index] === seat));
    const lines = this.lines.filter(({ entry }) => entry.tick <= tick && !hidden.has(entry.kind));
    for (const { entry, line } of lines) line.className = entry.kind + (entry.tick === tick ? " new" : "");
    const log = this.part("log");
    if (lines.length !== log.children.length || lines.some(({ line }, i) => line !== log.children[i])) {
      log.replaceChildren(...lines.map(({ line }) => line));
      log.scrollTop = 0;
    }
  }

  drawSeat(seat, { card, view, fate, deed, facts }, picked) {
    card.classList.toggle("left", !seat.active);
    card.classList.toggle("picked", picked);
    fate.textContent = fate.title = seat.fate;
    deed.textContent = deed.title = seat.did && `${seat.did}, reward ${seat.reward < 0 ? "" : "+"}${seat.reward.toFixed(2)}`;
    view.draw(seat);
    view.svg.style.display = seat.board.length ? "" : "none";
    fill(facts, [...seat.why ? [["why", seat.why]] : [], ...seat.facts]);
    if (seat.why) facts.children[1].className = "why";
  }
}
