// Signs in, joins the panels together, and keeps the live view fresh.

import { showCamera } from "./camera.js";
import { $, say, sentence, sleep } from "./dom.js";
import { Drive } from "./drive.js";
import { Floor } from "./floor.js";
import { showHealth, showLost } from "./health.js";
import { History } from "./history.js";
import { showLearning } from "./learning.js";
import { call, keepToken, poll, SignedOut, Socket, useToken } from "./link.js";
import { MapView } from "./map.js";
import { MissionBox } from "./mission.js";

const STATUS_HZ = 2;
const RETRY_S = 1;

function offerStops(seconds, drive) {
  const stop = async (path) => {
    drive?.letGo(); // even if the call fails
    try {
      await call(path, { post: {}, seconds });
      say($("#alarm"), "");
    } catch ({ message }) {
      const unreached = `NOT STOPPED: ${message || "sign in first"}. If the robot is moving, use its remote.`;
      say($("#alarm"), message.startsWith("NOT STOPPED") ? message : unreached);
    }
  };
  $("#stop").onclick = () => stop("/api/stop");
  // A touch that slides is no click, and a hurried one often does.
  $("#estop").onpointerdown = () => stop("/api/estop");
  $("#estop").onclick = ({ detail }) => detail || stop("/api/estop"); // from the keyboard
  window.onkeydown = ({ key, repeat }) => {
    if (key === "Escape" && !repeat) stop("/api/stop");
  };
  $("#alarm button").onclick = () => say($("#alarm"), "");
  $("#release").onclick = () =>
    call("/api/release", { post: {}, seconds }).catch(({ message }) => say($("#alarm"), sentence(message)));
}

function run(budgets) {
  keepToken();
  const { refresh_hz, camera_hz, silence_s } = budgets.console;
  const patience = { seconds: silence_s };
  const socket = new Socket(budgets.rpc.reconnect_s);
  const map = new MapView(({ x, y }) => socket.send({ type: "go", x, y }));
  const drive = new Drive(socket);
  const box = new MissionBox(socket);
  const past = new History(map);
  const floor = new Floor();
  const live = () => document.body.dataset.view === "live";
  let epoch;

  socket.on("event", (event) => "started" in event && floor.forgetTrail());
  poll(refresh_hz, async () => {
    const scene = await call("/api/scene", patience).catch(() => null);
    document.body.classList.toggle("stale", !scene?.step.pose && live());
    if (!scene) return drive.letGo();
    if (scene.epoch !== epoch) floor.clear();
    epoch = scene.epoch;
    floor.add(scene.step);
    if (!live()) return;
    map.show({ ...scene, floor, trail: floor.trail });
    box.showProgress(scene.step);
    socket.seen = scene.stamp_ns;
    drive.renew();
  });
  poll(STATUS_HZ, () =>
    call("/api/status", patience).then((status) => {
      showHealth(status, budgets);
      box.showSession(status.session_id);
    }, showLost),
  );
  poll(camera_hz, async () => live() && showCamera(await call("/api/camera", patience).catch(() => null)));

  for (const tab of document.querySelectorAll("nav button")) {
    tab.onclick = () => {
      drive.letGo();
      past.pause();
      document.body.dataset.view = tab.dataset.shows;
      for (const other of tab.parentNode.children) other.ariaCurrent = other === tab;
      map.reset();
      if (tab.dataset.shows === "history") past.open();
      if (tab.dataset.shows === "learning") showLearning();
    };
  }
  offerStops(budgets.rpc.call_timeout_s, drive);
  $("nav").hidden = $("main").hidden = false;
}

function askForToken() {
  $("#state").textContent = "Signed out";
  $("#sign-in").hidden = false;
  $("#sign-in").onsubmit = (event) => {
    event.preventDefault();
    const pasted = $("#token").value.trim();
    useToken(pasted.replace(/.*#token=/, "")); // the whole link will do
    $("#sign-in").hidden = true;
    $("#token").value = "";
    start();
  };
}

async function start() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) useToken(given);
  window.onhashchange = () => location.reload();
  offerStops();
  for (;;) {
    const budgets = await call("/api/budgets").catch((error) => error);
    if (budgets instanceof SignedOut) return askForToken();
    if (!(budgets instanceof Error)) return run(budgets);
    await sleep(RETRY_S);
  }
}

start();
