// The board as one seat knows it: every view that it has been shown, laid where it was then.

// Calls `visit` with the place in reading order, and the glyph, of each tile that a seat is shown.
function eachSeen({ board, seats }, index, visit) {
  const { board: view, corner } = seats[index], width = widthOf(board);
  (corner ? view : []).forEach((row, dy) => [...row].forEach((glyph, dx) => {
    const x = corner[0] + dx, y = corner[1] + dy;
    if (x >= 0 && y >= 0 && x < width && y < board.length && lookOf(glyph) !== "fog") visit(y * width + x, glyph);
  }));
}

// The glyphs that would leave trails: agents, and whatever ever shows where there was at first only ground.
function passing({ frames, seats }) {
  const first = [...frames[0].board.join("")], found = new Set();
  const note = (place, glyph) => isThing(glyph) && (lookOf(glyph) === "disc" || !isThing(first[place])) && found.add(glyph);
  for (const frame of frames) {
    for (const { glyph, x, y } of frame.pieces) note(y * widthOf(frame.board) + x, glyph);
    seats.forEach((_, index) => eachSeen(frame, index, note));
  }
  return found;
}

// Tiles that are not `veiled` are just as its view has them. Null if the game does not say where views lie.
function knownTo(seat, episode, tick) {
  const index = episode.seats.indexOf(seat), { frames, sight } = episode, { board, pieces } = frames[tick];
  if (index < 0 || !frames.some((frame) => frame.seats[index].corner)) return null;
  const width = widthOf(board), remembered = [], moving = episode.moving ??= passing(episode);
  let seen = [];
  frames.slice(0, tick + 1).forEach((frame) => {
    const own = frame.pieces.find((piece) => piece.seat === seat);
    const far = (place) => sight && Math.max(Math.abs(place % width - own.x), Math.abs(Math.floor(place / width) - own.y)) > sight;
    seen = [];
    eachSeen(frame, index, (place, glyph) => {
      if (glyph === FLOOR && far(place) && remembered[place] && isThing(remembered[place])) return;
      seen[place] = glyph;
      if (!moving.has(glyph)) remembered[place] = glyph;
      else if (place === own?.y * width + own?.x) remembered[place] ??= FLOOR;
    });
  });
  const glyphs = Array.from({ length: width * board.length }, (_, place) => seen[place] ?? remembered[place] ?? UNSEEN);
  const own = pieces.find((piece) => piece.seat === seat), under = own && remembered[own.y * width + own.x];
  return {
    board: board.map((_, y) => glyphs.slice(y * width, (y + 1) * width).join("")),
    pieces: own ? [...pieces.filter(({ glyph, x, y }) => glyph === under && x === own.x && y === own.y), own] : [],
    veiled: remembered.flatMap((_, place) => (seen[place] ? [] : [place])),
  };
}

// Where a seat stands, or last stood.
function placeOf(seat, episode, tick) {
  for (let at = tick; seat && at >= 0; at--) {
    const own = episode.frames[at].pieces.find((piece) => piece.seat === seat);
    if (own) return [own.x + 0.5, own.y + 0.5];
  }
  return null;
}
