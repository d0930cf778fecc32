// One moment on the map, live or replayed. The pen's units are metres in odom, and `px` is a pixel in them.

import { colour } from "./dom.js";
import { outline, rays } from "./floor.js";

const TURN = 2 * Math.PI;
const BODY = { length: 0.7, width: 0.31 };
const RING = { inner: 0.5, depth: 0.42 }; // m, of the histogram round the robot
const TINTS = {
  red: "#ff6161",
  orange: "#ffa245",
  yellow: "#ffe066",
  green: "#62dc7f",
  blue: "#5fa2ff",
  purple: "#b98aff",
  pink: "#ff92c8",
};

export function drawScene(
  pen,
  px,
  { step, floor, trail, route = [], objects = [], places = [], keep_out = [] },
) {
  const stroke = (tint, width, dash = []) => {
    Object.assign(pen, { strokeStyle: tint, lineWidth: width * px, lineJoin: "round", lineCap: "round" });
    pen.setLineDash(dash.map((length) => length * px));
    pen.stroke();
  };
  const fill = (tint, alpha = 1) => {
    Object.assign(pen, { fillStyle: tint, globalAlpha: alpha });
    pen.fill();
    pen.globalAlpha = 1;
  };
  const circle = ({ x, y }, radius) => {
    pen.beginPath();
    pen.arc(x, y, radius * px, 0, TURN);
  };
  const tools = { pen, px, stroke, fill, circle };

  floor.draw(pen);
  for (const { corners } of keep_out) {
    outline(pen, corners);
    pen.closePath();
    fill(colour("bad"), 0.12);
    stroke(colour("bad"), 1, [5, 4]);
  }
  pen.beginPath();
  for (const { x, y, hit } of rays(step)) if (hit) pen.rect(x - 1.25 * px, y - 1.25 * px, 2.5 * px, 2.5 * px);
  fill(colour("scan"));
  outline(pen, trail);
  stroke(colour("warn"), 2, [0.1, 5]);
  if (step.pose && step.vfh_state) drawHistogram(tools, step);
  outline(pen, route);
  stroke(colour("route"), 2.5);
  if (step.decision?.goal_xy) {
    circle(step.decision.goal_xy, 9);
    stroke(colour("route"), 2);
    circle(step.decision.goal_xy, 3);
    fill(colour("route"));
  }
  for (const { name, corners } of keep_out) label(tools, corners[0], name, colour("bad"));
  for (const { name, pose } of places) {
    circle(pose, 4);
    stroke(colour("quiet"), 2);
    label(tools, pose, name, colour("quiet"));
  }
  drawObjects(tools, objects, step.perception?.detections ?? []);
  if (step.pose) drawRobot(tools, step);
}

function drawHistogram({ pen, stroke, fill }, { pose: { x, y }, vfh_state: vfh }) {
  const bin = TURN / vfh.histogram.length;
  vfh.histogram.forEach((density, index) => {
    const from = -Math.PI + (index + 0.12) * bin;
    const to = from + 0.76 * bin;
    pen.beginPath();
    pen.arc(x, y, RING.inner, from, to);
    pen.arc(x, y, RING.inner + 0.015 + density * RING.depth, to, from, true);
    fill(colour(density > vfh.safety_threshold ? "bad" : "accent"), 0.3 + 0.4 * density);
  });
  const along = (length, turn = 0) => ({
    x: x + length * Math.cos(vfh.selected_direction + turn),
    y: y + length * Math.sin(vfh.selected_direction + turn),
  });
  const tip = RING.inner + RING.depth;
  outline(pen, [
    along(RING.inner),
    along(tip),
    along(tip - 0.09, 0.07),
    along(tip),
    along(tip - 0.09, -0.07),
  ]);
  stroke(colour("text"), 2);
}

function drawRobot({ pen, stroke, fill }, { pose, outcome }) {
  const [nose, side] = [BODY.length / 2, BODY.width / 2];
  pen.save();
  pen.translate(pose.x, pose.y);
  pen.rotate(pose.yaw);
  pen.beginPath();
  pen.roundRect(-nose, -side, BODY.length, BODY.width, [0.05, side, side, 0.05]);
  fill(colour("card"));
  stroke(colour(outcome?.collision ? "bad" : "accent"), 2);
  outline(pen, [
    { x: 0.24, y: 0 },
    { x: 0.04, y: 0.085 },
    { x: 0.09, y: 0 },
    { x: 0.04, y: -0.085 },
  ]);
  fill(colour("accent"));
  pen.restore();
}

/** What is in view has a halo, and what is only remembered is fainter. */
function drawObjects(tools, remembered, inView) {
  const same = (a, b) =>
    a.label === b.label && Math.hypot(a.position.x - b.position.x, a.position.y - b.position.y) < 0.5;
  for (const thing of [
    ...remembered.filter((known) => !inView.some((seen) => same(known, seen))),
    ...inView,
  ]) {
    const [seen, word] = [inView.includes(thing), thing.label.split(" ")[0]];
    const tint = Object.hasOwn(TINTS, word) ? TINTS[word] : colour("text");
    tools.circle(thing.position, 13);
    tools.fill(tint, seen ? 0.22 : 0);
    tools.circle(thing.position, 6);
    tools.fill(tint, seen ? 1 : 0.6);
    label(tools, thing.position, thing.label, colour(seen ? "text" : "quiet"));
  }
}

function label({ pen, px }, { x, y }, text, tint) {
  pen.save();
  pen.translate(x, y);
  pen.scale(px, -px);
  pen.setLineDash([]);
  Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", lineWidth: 3 });
  Object.assign(pen, { fillStyle: tint, strokeStyle: colour("back") });
  pen.strokeText(text, 0, 27);
  pen.fillText(text, 0, 27);
  pen.restore();
}
