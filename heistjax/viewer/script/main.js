// The state of the page, and the controls that change it.

// Its tick outlives a swap to a shorter episode, so swapping back returns to it.
const state = decoded(location.hash);
const pointNumber = () => data.grid.reduce((at, [, values], axis) => at * values.length + state.places[axis], 0);
const point = () => points[pointNumber()];
const last = () => Math.max(...point().episodes.map(({ frames }) => frames.length - 1));
const now = () => Math.min(state.tick, last());
let timer = null, marked = null;

const address = new Address((restored) => {
  play(false);
  Object.assign(state, restored);
  draw();
});

function change(fields, gesture = null) {
  Object.assign(state, fields);
  draw();
  address.keep(state, gesture);
}

function play(on) {
  if (timer && !on) address.endGesture();
  clearInterval(timer);
  const step = () => (now() < last() ? change({ tick: now() + 1 }, "play") : play(false));
  timer = on ? setInterval(step, 1000 / byId("speed").value) : null;
  byId("play").textContent = on ? "Pause" : "Play";
}

function toggle() {
  if (!timer && now() === last()) change({ tick: 0 }, "play");
  play(!timer);
}

function jump(tick, gesture = null) {
  play(false);
  if (Number.isInteger(tick)) change({ tick: clamp(tick, 0, last()) }, gesture);
}

function slide(axis, place, gesture) {
  change({ places: state.places.with(axis, place) }, gesture);
}

// Through every point of the grid, with its last setting changing fastest.
function swap(by) {
  let rest = clamp(pointNumber() + by, 0, points.length - 1);
  const places = data.grid.toReversed().map(([, { length }]) => {
    const place = rest % length;
    rest = (rest - place) / length;
    return place;
  });
  change({ places: places.reverse() });
}

// On a large board, picking a seat moves in until about 15 tiles show.
function pick(seat) {
  const [episode] = point().episodes, { board } = episode.frames[0], tiles = Math.max(widthOf(board), board.length);
  const near = placeOf(seat, episode, now()) ? Math.max(state.zoom, tiles > 20 ? tiles / 15 : 1) : 1;
  change({ seat, pan: [0, 0], zoom: Math.min(near, MOST_ZOOM) });
}

function zoomBy(factor) {
  const zoom = clamp(state.zoom * factor, 1, MOST_ZOOM);
  change({ zoom, pan: zoom > 1 ? state.pan : [0, 0] }, timer ? "play" : "camera");
}

function panTo(pan) {
  change({ pan }, timer ? "play" : "camera");
}

function filter(kind) {
  const hidden = new Set(state.hidden);
  if (!hidden.delete(kind)) hidden.add(kind);
  change({ hidden });
}

// The parts of the page that are made once.

for (const name of ["game", "players", "summary", "settings"]) byId(name).textContent = data[name];
byId("players").title = data.players;
// A glyph that stands for a crowd is never drawn, since the crowd is.
const crowded = (meaning) => ["several agents", "both thieves"].includes(meaning) && everyEpisode[0].frames[0].pieces.length;
byId("legend").append(...data.legend.filter(([, meaning]) => !crowded(meaning)).map((entry) => sample(...entry)));

const paired = points[0].episodes.length > 1;
document.body.classList.toggle("paired", paired);
document.body.classList.toggle("gridded", data.grid.length > 0);
byId("parting").hidden = byId("pair-keys").hidden = !paired;
byId("grid-keys").hidden = !data.grid.length;
byId("looking").hidden = !everyEpisode.some(({ frames }) => frames[0].board.length);
const sides = points[0].episodes.map((_, i) => new Side(paired ? "AB"[i] : "", { jump, pick, zoomBy, panTo }));

const pickers = [null, ...everySeat].map((seat) =>
  [seat, byId("pickers").appendChild(button(seat?.replaceAll("_", " ") ?? "All", () => pick(seat)))]);

const occurs = (kind) => everyEpisode.some(({ entries }) => entries.some((entry) => entry.kind === kind));
const filters = data.kinds.filter((kind) => kind !== "ending" && occurs(kind)).map((kind) => {
  const made = byId("kinds").appendChild(button(kind, () => filter(kind)));
  made.prepend(element("i", "", `mark ${kind}`));
  return [kind, made];
});

const axes = data.grid.map(([name, values], axis) => {
  const label = byId("grid").appendChild(element("label", "", "slider"));
  const output = label.appendChild(element("output")), input = label.appendChild(element("input"));
  Object.assign(input, { type: "range", min: 0, max: values.length - 1, ariaLabel: name });
  input.addEventListener("input", () => slide(axis, input.valueAsNumber, timer ? "play" : name));
  return { name, values, output, input };
});

function draw() {
  const shown = point(), tick = now();
  Object.assign(byId("tick"), { max: last(), value: tick });
  byId("now").textContent = `tick ${tick} of ${last()}`;
  byId("parting").textContent = byId("parting").title = shown.parting?.text ?? "";
  axes.forEach(({ name, values, output, input }, axis) => {
    input.ariaValueText = values[input.value = state.places[axis]];
    output.textContent = output.title = `${name} = ${input.ariaValueText}`;
  });
  for (const [seat, picker] of pickers) picker.ariaPressed = seat === state.seat;
  for (const [kind, made] of filters) made.ariaPressed = !state.hidden.has(kind);
  Object.assign(byId("truth"), { ariaPressed: Boolean(state.seat) && state.truth, disabled: !state.seat });
  if (marked?.shown !== shown || marked.hidden !== state.hidden) drawMarks(shown, last(), state.hidden, jump);
  marked = { shown, hidden: state.hidden };
  sides.forEach((side, i) => side.draw(shown.episodes[i], { ...state, tick }));
}

const KEYS = {
  " ": toggle,
  ArrowLeft: () => jump(now() - 1, "step"),
  ArrowRight: () => jump(now() + 1, "step"),
  Home: () => jump(0),
  End: () => jump(last()),
  p: () => jump(markedTicks(point(), state.hidden).findLast((tick) => tick < now())),
  n: () => jump(markedTicks(point(), state.hidden).find((tick) => tick > now())),
  d: () => jump(point().parting?.tick),
  w: () => state.seat && change({ truth: !state.truth }),
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  "[": () => swap(-1),
  "]": () => swap(1),
  ...Object.fromEntries([null, ...everySeat].slice(0, 10).map((seat, digit) => [digit, () => pick(seat)])),
};

for (const control of document.querySelectorAll("[data-key]")) control.addEventListener("click", KEYS[control.dataset.key]);
byId("tick").addEventListener("input", (event) => jump(event.target.valueAsNumber, "drag"));
byId("speed").addEventListener("change", () => play(timer !== null));
document.addEventListener("change", () => timer || address.endGesture());

// The listed keys mean the same wherever the focus is. Enter, up and down work the focused control.
for (const type of ["keydown", "keyup"]) {
  document.addEventListener(type, (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (!Object.hasOwn(KEYS, key) || event.metaKey || event.ctrlKey !== event.altKey) return;
    event.preventDefault();
    if (type === "keydown") KEYS[key]();
  });
}
draw();
