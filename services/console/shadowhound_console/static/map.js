// The map's viewport: following the robot, panning, zooming, and choosing a place to go.

import { $, brush, colour, fixed, make } from "./dom.js";
import { drawScene } from "./draw.js";

const SPAN_M = 7; // of the shorter side, at first
const ZOOM = { least: 0.15, most: 5, step: 1.3 };
const DRAG_PX = 6; // a pointer that moves less has clicked
const LEASH = 0.2; // of the shorter side: how far the robot strays from the centre before the map follows

export class MapView {
  #canvas = $("#map");
  #scene = null;
  #centre = null;
  #zoom = 1;
  #following = true;
  #target = null;
  #pointers = new Map();
  #dragged = 0;

  constructor(go) {
    const canvas = this.#canvas;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#dragged = this.#pointers.size || event.button ? Infinity : 0;
      this.#pointers.set(event.pointerId, event);
    };
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointercancel = ({ pointerId }) => this.#pointers.delete(pointerId);
    canvas.onpointerup = (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#dragged < DRAG_PX) this.#aim(this.#placeOf(event));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 600));
    };
    $("#zoom-in").onclick = () => this.#zoomBy(ZOOM.step);
    $("#zoom-out").onclick = () => this.#zoomBy(1 / ZOOM.step);
    $("#recentre").onclick = () => {
      this.#follow(true);
      this.#draw();
    };
    $("#go").onclick = () => {
      go(this.#target);
      this.#aim(null);
    };
    $("#no-go").onclick = () => this.#aim(null);
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  show(scene) {
    if (scene.epoch !== this.#scene?.epoch) this.#target = null; // it was a place in another frame
    this.#scene = scene;
    this.#draw();
    showReadout(scene.step);
  }

  reset() {
    this.#scene = this.#target = null;
    this.#follow(true);
    this.#draw();
    showReadout({});
  }

  get #scale() {
    return (Math.min(this.#canvas.clientWidth, this.#canvas.clientHeight) / SPAN_M) * this.#zoom;
  }

  #placeOf({ offsetX, offsetY }) {
    if (!this.#centre || !this.#scene?.stamp_ns) return null;
    const round = (metres) => Math.round(metres * 100) / 100;
    return {
      x: round(this.#centre.x + (offsetX - this.#canvas.clientWidth / 2) / this.#scale),
      y: round(this.#centre.y - (offsetY - this.#canvas.clientHeight / 2) / this.#scale),
    };
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before || !this.#centre) return;
    this.#pointers.set(event.pointerId, event);
    const other = [...this.#pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    if (other) return this.#zoomBy(apart(event, other) / apart(before, other) || 1);
    if ((this.#dragged += apart(event, before)) < DRAG_PX) return;
    this.#follow(false);
    this.#centre.x -= (event.clientX - before.clientX) / this.#scale;
    this.#centre.y += (event.clientY - before.clientY) / this.#scale;
    this.#draw();
  }

  #follow(following) {
    $("#recentre").ariaPressed = this.#following = following;
    if (following) this.#centre = null;
  }

  #zoomBy(factor) {
    this.#zoom = Math.min(Math.max(this.#zoom * factor, ZOOM.least), ZOOM.most);
    this.#draw();
  }

  #aim(target) {
    this.#target = target;
    this.#draw();
  }

  #draw() {
    const { pen, width, height } = brush(this.#canvas);
    const [pose, scale] = [this.#scene?.step.pose, this.#scale];
    if (pose && this.#following) {
      const leash = (LEASH * SPAN_M) / this.#zoom;
      const drawn = (axis) =>
        Math.min(Math.max((this.#centre ?? pose)[axis], pose[axis] - leash), pose[axis] + leash);
      this.#centre = { x: drawn("x"), y: drawn("y") };
    }
    $("#target").hidden = !this.#target;
    if (!this.#scene || !this.#centre || !scale) return;
    const [left, top] = [width / 2 - this.#centre.x * scale, height / 2 + this.#centre.y * scale];
    pen.save();
    pen.transform(scale, 0, 0, -scale, left, top);
    drawScene(pen, 1 / scale, this.#scene);
    pen.restore();
    drawGrid(pen, { left, top, width, height, scale });
    if (this.#target) {
      const [x, y] = [left + this.#target.x * scale, top - this.#target.y * scale];
      pen.beginPath();
      pen.arc(x, y, 7, 0, 2 * Math.PI);
      Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 2.5 }).stroke();
      const inside = (value, margin, size) => `${Math.min(Math.max(value, margin), size - margin)}px`;
      Object.assign($("#target").style, { left: inside(x, 80, width), top: inside(y, 70, height + 70) });
    }
  }
}

/** A line each metre. */
function drawGrid(pen, { left, top, width, height, scale }) {
  pen.fillStyle = "#8fa1b312";
  for (let x = left % scale; x < width; x += scale) pen.fillRect(Math.round(x), 0, 1, height);
  for (let y = top % scale; y < height; y += scale) pen.fillRect(0, Math.round(y), width, 1);
}

function showReadout({ pose, action }) {
  const figures = pose && {
    position: `${fixed(pose.x, 2)}, ${fixed(pose.y, 2)} m`,
    heading: `${fixed((pose.yaw * 180) / Math.PI, 0)}°`,
    command: `${fixed(Math.hypot(action?.vx ?? 0, action?.vy ?? 0), 2)} m/s, ${fixed(action?.wz ?? 0, 2)} rad/s`,
  };
  $("#readout").replaceChildren(
    ...Object.entries(figures ?? {}).map(([name, text]) => make(`div.${name}`, make("small", name), text)),
  );
}
