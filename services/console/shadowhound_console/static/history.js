// Past missions, and replaying one on the map.

import { $, button, fixed, make, say, sentence } from "./dom.js";
import { Floor } from "./floor.js";
import { call, read } from "./link.js";
import { figuresOf } from "./mission.js";

const MOODS = { succeeded: "good", failed: "bad", unfinished: "warn" };
const FRAME_MS = 50;
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export class History {
  #map;
  #floor = null;
  #replay = null;
  #timer = null;
  #listings = 0;
  #chosen = null;

  constructor(map) {
    this.#map = map;
    $("#search").oninput = () => this.#list();
    $("#play").onclick = () => (this.#timer ? this.pause() : this.#play());
    $("#scrub").oninput = () => this.#seek($("#scrub").valueAsNumber);
  }

  async open() {
    $("#player").hidden = true;
    say($("#no-replay"), "A past mission is replayed here.");
    await this.#list();
    $("#missions button")?.click();
  }

  pause() {
    this.#timer = clearInterval(this.#timer);
    $("#play").textContent = "Play";
  }

  async #list() {
    const listing = ++this.#listings;
    const wanted = () => listing === this.#listings;
    const search = $("#search").value;
    const rows = await read(`/api/missions?search=${encodeURIComponent(search)}`, wanted).then(
      (missions) =>
        missions?.length
          ? missions.map((mission) => this.#rowOf(mission))
          : [make("li.quiet", search ? "None matches." : "None in this machine's log.")],
      ({ message }) => [make("li.bad", sentence(message))],
    );
    if (wanted()) $("#missions").replaceChildren(...rows);
  }

  #rowOf({ id, text, started, outcome, mission_result: result }) {
    const row = button(
      "button",
      () => this.#load(id, row),
      make("span.title", text || id),
      make("span.by", WHEN.format(new Date(started)), result && ` · ${figuresOf(result)}`),
      make(`span.pill.${MOODS[outcome]}`, outcome),
    );
    return make("li", row);
  }

  async #load(id, row) {
    this.pause();
    this.#chosen = id;
    for (const other of document.querySelectorAll("#missions button")) other.ariaCurrent = other === row;
    const wanted = () => this.#chosen === id && document.body.dataset.view === "history";
    const replay = await read(`/api/missions/${encodeURIComponent(id)}`, wanted).catch((error) => error);
    if (!replay || !wanted()) return;
    this.#map.reset();
    $("#replay").hidden = false;
    $("#player").hidden = !replay.frames?.length;
    say($("#no-replay"), replay.frames?.length === 0 ? "This mission has no walk to replay." : "");
    $("#replay h2").textContent = replay.mission?.text ?? sentence(replay.message);
    $("#lines").replaceChildren(...(replay.story ?? []).map((line) => this.#lineOf(line)));
    $("#rating").replaceChildren(...(replay instanceof Error ? [] : ratingOf(id)));
    if (replay instanceof Error) return;
    this.#replay = replay;
    (this.#floor ??= new Floor()).clear();
    for (const { step } of replay.frames) this.#floor.add(step);
    $("#scrub").max = Math.max(replay.frames.at(-1)?.t ?? 0, replay.story.at(-1)?.t ?? 0);
    this.#seek(Number($("#scrub").max));
  }

  #lineOf({ t, topic, text, trouble }) {
    const words = make(trouble ? "span.bad" : "span", make("b", topic), text);
    return make(
      "li",
      button("button", () => this.#seek(t), make("span.quiet", `${fixed(t, 1)} s`), words),
    );
  }

  #play() {
    const [scrub, end] = [$("#scrub"), Number($("#scrub").max)];
    let last = performance.now();
    if (scrub.valueAsNumber >= end) this.#seek(0);
    $("#play").textContent = "Pause";
    this.#timer = setInterval(() => {
      const passed = (performance.now() - last) / 1000;
      last += passed * 1000;
      this.#seek(Math.min(scrub.valueAsNumber + passed * parseInt($("#speed").value), end));
      if (scrub.valueAsNumber >= end) this.pause();
    }, FRAME_MS);
  }

  #seek(seconds) {
    const { frames, story } = this.#replay;
    $("#scrub").value = seconds;
    $("#clock").textContent = `${fixed(seconds, 1)} s`;
    story.forEach(({ t }, index) => $("#lines").children[index].classList.toggle("ahead", t > seconds));
    if (!frames.length) return;
    const steps = frames.filter(({ t }, index) => t <= seconds || !index).map(({ step }) => step);
    const seen = new Map(
      steps.flatMap((step) => step.perception?.detections ?? []).map((thing) => [thing.label, thing]),
    );
    this.#map.show({
      step: steps.at(-1),
      floor: this.#floor,
      trail: steps.map(({ pose }) => pose),
      objects: [...seen.values()],
    });
  }
}

function ratingOf(id) {
  const note = make("span.by", "Rate it, for the night to learn from");
  const rate = (score) =>
    call(`/api/missions/${encodeURIComponent(id)}/rating`, { post: { score } }).then(
      () => (note.textContent = score ? "Rated good" : "Rated bad"),
      ({ message }) => (note.textContent = sentence(message)),
    );
  return [note, button("button", () => rate(1), "Good"), button("button", () => rate(0), "Bad")];
}
