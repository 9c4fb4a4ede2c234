// Marks above the tick's slider. Each side has a row for talk and small things, and one for the rest.

const MINOR = ["action", "blocked", "message"];
const WEIGHT = [...MINOR, "alarm", "progress", "escape", "loss", "ending"]; // the last shows, if they share a tick

function drawMarks({ episodes, parting }, last, hidden, jump) {
  const mark = (row, tick, kind, title) => {
    const made = row.appendChild(button("", () => jump(tick), "spot"));
    Object.assign(made, { title, ariaLabel: title, tabIndex: -1 }).style.left = `${(100 * tick) / (last || 1)}%`;
    made.append(element("i", "", `mark ${kind}`));
  };
  byId("marks").replaceChildren();
  episodes.forEach(({ frames }, side) => {
    const lane = byId("marks").appendChild(element("div", "", "lane"));
    if (parting) lane.dataset.letter = "AB"[side];
    for (const minor of [false, true]) {
      const row = lane.appendChild(element("div"));
      frames.forEach(({ entries }, tick) => {
        const shown = entries.filter(({ kind }) => MINOR.includes(kind) === minor && !hidden.has(kind));
        const kind = WEIGHT.findLast((name) => shown.some((entry) => entry.kind === name));
        const lines = shown.map(({ text, gloss }) => (gloss ? `${text}: ${gloss}` : text));
        if (kind) mark(row, tick, kind, `${during(tick)} ${lines.join("\n")}`);
      });
    }
  });
  if (Number.isInteger(parting?.tick)) mark(byId("marks"), parting.tick, "parting", parting.text);
}

// The ticks that have a mark, in order.
function markedTicks({ episodes, parting }, hidden) {
  const ticks = episodes.flatMap(({ entries }) => entries.filter(({ kind }) => !hidden.has(kind)).map(({ tick }) => tick));
  return [...ticks, parting?.tick].filter(Number.isInteger).sort((a, b) => a - b);
}
