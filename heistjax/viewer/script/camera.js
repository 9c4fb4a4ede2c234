// Zoom and pan. The camera keeps an offset from what it follows, so it goes on following after a drag.

const MOST_ZOOM = 12;

class Camera {
  // It asks `zoomBy` and `panTo` for changes, which both sides share. `pick` is given a seat that was tapped.
  constructor(board, { zoomBy, panTo, pick }) {
    Object.assign(this, { board, panTo, offset: [0, 0], zoom: 1, target: null });
    const { svg } = board, fingers = new Map();
    let travelled = 0, touched = null;
    const spread = () => {
      const [a, b] = fingers.values();
      return b ? Math.hypot(a[0] - b[0], a[1] - b[1]) : 0;
    };
    svg.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      travelled = fingers.size ? Infinity : 0;
      touched = event.target.dataset.seat;
      fingers.set(event.pointerId, [event.clientX, event.clientY]);
      svg.setPointerCapture(event.pointerId);
      svg.classList.add("held");
    });
    svg.addEventListener("pointermove", ({ pointerId, pointerType, clientX, clientY }) => {
      if (!fingers.has(pointerId)) return;
      const [x, y] = fingers.get(pointerId), before = spread(), pixels = this.tile() * fingers.size;
      fingers.set(pointerId, [clientX, clientY]);
      travelled += Math.hypot(clientX - x, clientY - y);
      if (pointerType === "touch" && fingers.size < 2) return;
      this.pan((x - clientX) / pixels, (y - clientY) / pixels);
      if (before && spread()) zoomBy(spread() / before);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      svg.addEventListener(type, ({ pointerId }) => {
        if (fingers.delete(pointerId) && type === "pointerup" && travelled < 6 && touched) pick(touched);
        svg.classList.toggle("held", fingers.size > 0);
      });
    }
    // Two fingers move the board. One finger, like a plain wheel, always scrolls the page.
    svg.addEventListener("touchmove", (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(), { passive: false });
    svg.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      zoomBy(Math.exp(-clamp(event.deltaY, -40, 40) / 200));
    }, { passive: false });
    new ResizeObserver(() => this.aim(this.target, this.zoom, this.offset)).observe(svg.parentNode);
  }

  // A tile's side in pixels.
  tile() {
    const { svg, width, height } = this.board;
    return this.zoom * Math.min(svg.clientWidth / width, svg.clientHeight / height);
  }

  goal() {
    return this.target ?? [this.board.width / 2, this.board.height / 2];
  }

  // The middle of the picture, kept so that it shows as much board as it can.
  centre(offset) {
    const { svg, width, height } = this.board;
    return [[width, svg.clientWidth], [height, svg.clientHeight]].map(([tiles, pixels], axis) => {
      const half = Math.min(pixels / this.tile() / 2 || 0, tiles / 2);
      return clamp(this.goal()[axis] + offset[axis], half, tiles - half);
    });
  }

  pan(dx, dy) {
    if (this.zoom === 1) return;
    const [x, y] = this.centre(this.offset), goal = this.goal();
    this.panTo([x + dx - goal[0], y + dy - goal[1]]);
  }

  aim(target, zoom, offset) {
    Object.assign(this, { target, zoom, offset });
    const { svg, world, width, height } = this.board, [x, y] = this.centre(this.offset);
    svg.classList.toggle("zoomed", zoom > 1);
    world.style.transform = `translate(${width / 2 - zoom * x}px, ${height / 2 - zoom * y}px) scale(${zoom})`;
  }
}
