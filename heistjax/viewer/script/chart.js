// What raised a meter: a band for each source, stacked in the order of the list under it.

const BANDS = ["#d55e00", "#56b4e9", "#f0e442", "#0072b2", "#009e73", "#cc79a7", "#8a8f99"];

class Chart {
  constructor(parent, [name, most, sources]) {
    const figure = parent.appendChild(element("figure")), last = sources[0][1].length - 1;
    const top = Math.max(most, sources.reduce((sum, [, totals]) => sum + totals[last], 0)) || 1;
    const caption = `What raised the ${name}, ticks 0 to ${last}`;
    figure.append(element("figcaption", caption));
    const box = { viewBox: `0 ${-top} ${last || 1} ${top}`, preserveAspectRatio: "none" };
    const svg = shape("svg", { ...box, role: "img", "aria-label": caption }, figure);
    const list = figure.appendChild(element("ul"));
    let below = sources[0][1].map(() => 0);
    this.rows = sources.map(([source, totals], i) => {
      const above = totals.map((total, tick) => below[tick] + total), fill = BANDS[i % BANDS.length];
      const edge = (heights) => heights.map((height, tick) => `${tick},${-height}`);
      shape("polygon", { points: [...edge(above), ...edge(below).reverse()].join(" "), fill }, svg);
      below = above;
      const item = element("li"), label = element("span");
      item.appendChild(element("i", "", "mark")).style.background = fill;
      item.append(label);
      list.prepend(item);
      return { source, totals, label };
    });
    this.cursor = shape("line", { y1: 0, y2: -top }, svg);
  }

  draw(tick) {
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, tick);
    for (const { source, totals, label } of this.rows) label.textContent = `${source}: ${+totals[tick].toFixed(1)}`;
  }
}
