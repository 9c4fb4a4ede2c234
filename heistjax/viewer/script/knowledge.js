// The board as one seat knows it: every view that it has been shown, laid where it was then.

// Null if the game does not say where that seat's views lie.
function knownTo(seat, episode, tick) {
  const index = episode.seats.indexOf(seat), { board, pieces } = episode.frames[tick];
  if (index < 0 || !episode.frames.some((frame) => frame.seats[index].corner)) return null;
  const width = widthOf(board), glyphs = Array(width * board.length).fill(UNSEEN), seenAt = [];
  for (let at = 0; at <= tick; at++) {
    const { board: view, corner } = episode.frames[at].seats[index];
    if (!corner) continue;
    view.forEach((row, dy) => [...row].forEach((glyph, dx) => {
      const x = corner[0] + dx, y = corner[1] + dy;
      if (x < 0 || y < 0 || x >= width || y >= board.length || lookOf(glyph) === "fog") return;
      // Agents would leave trails, so one is drawn only while it is in sight.
      glyphs[y * width + x] = at < tick && lookOf(glyph) === "disc" ? FLOOR : glyph;
      seenAt[y * width + x] = at;
    }));
  }
  const own = pieces.find((piece) => piece.seat === seat);
  return {
    board: board.map((_, y) => glyphs.slice(y * width, (y + 1) * width).join("")),
    pieces: own ? pieces.filter((piece) => piece === own || (!piece.seat && piece.x === own.x && piece.y === own.y)) : [],
    veiled: seenAt.flatMap((at, i) => (at < tick ? [i] : [])),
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
