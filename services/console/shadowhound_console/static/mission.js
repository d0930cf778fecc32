// The mission box: an order goes in, and the newest mission's story comes out, whoever began it.

import { $, button, fixed, make, say, sentence, spaced } from "./dom.js";

const MAX_ENTRIES = 200;

export class MissionBox {
  #socket;
  #story = $("#story");
  #id = null;
  #session = null;
  #waiting = []; // the plan's steps that have not begun
  #step = null;
  #passing = null; // "thinking", or a question: it goes at the next event

  constructor(socket) {
    this.#socket = socket;
    socket.on("event", (event) => this.#tell(event));
    socket.on("refused", (why) => say($("#refused"), sentence(why)));
    // A banner shortens the box, and would push the mission's end out of view.
    new ResizeObserver(() => (this.#story.scrollTop = this.#story.scrollHeight)).observe(this.#story);
    $("#order").onsubmit = (event) => {
      event.preventDefault();
      say($("#refused"), "");
      socket.send({ type: "order", text: $("#words").value, confirm: $("#confirm").checked });
    };
  }

  showProgress({ decision, outcome }) {
    if (!this.#step || !decision) return;
    const metres = decision.goal_xy ? outcome.distance_to_goal : 0;
    const left = metres >= 0.05 && `${fixed(metres, 1)} m to go`;
    const parts = [decision.type, left, decision.reason && `held back: ${decision.reason}`];
    this.#step.lastChild.textContent = spaced(parts.filter(Boolean).join(" · "));
  }

  /** A brainstem that has restarted will never finish the story. */
  showSession(session) {
    if (this.#session && session !== this.#session && this.#story.querySelector(".running, .question")) {
      this.#id = this.#step = null;
      this.#story.replaceChildren(make("p.warn", "The brainstem restarted, which ended the mission."));
    }
    this.#session = session;
  }

  #tell(event) {
    if ("started" in event) this.#begin(event);
    if (event.mission_id !== this.#id) return;
    const story = this.#story;
    const atEnd = story.scrollHeight - story.scrollTop - story.clientHeight < 40;
    if (!("started" in event)) this.#pass(null);
    if (event.plan) {
      this.#waiting = event.plan.steps.map(stepOf);
      story.append(planOf(event.plan, this.#waiting));
    } else if (event.step_started) {
      this.#step = this.#waiting.shift() ?? story.appendChild(stepOf(event.step_started));
      this.#step.classList.add("running");
    } else if (event.step_finished && this.#step) {
      this.#step.className = `step ${event.step_finished.result.status}`;
      this.#step.lastChild.textContent = event.step_finished.result.message;
      this.#step = null;
    } else if (event.note) {
      const note = make("p.warn", event.note);
      if (this.#step) this.#step.lastChild.before(note);
      else story.append(note);
      if (this.#step?.children.length > MAX_ENTRIES) this.#step.children[1].remove();
    } else if (event.question) {
      this.#pass(this.#questionOf(event.question));
    } else if (event.result) {
      story.append(resultOf(event.result));
    }
    while (story.children.length > MAX_ENTRIES) story.children[1].remove();
    if (atEnd || event.question) story.scrollTop = story.scrollHeight;
  }

  #begin({ mission_id, started }) {
    [this.#id, this.#waiting, this.#step] = [mission_id, [], null];
    if ($("#words").value.trim() === started) $("#words").value = ""; // a refused order stays, to send again
    say($("#refused"), "");
    this.#story.replaceChildren(make("h3", started));
    this.#pass(make("p.step.running.quiet", "Thinking"));
  }

  #pass(element) {
    this.#passing?.remove();
    this.#passing = element && this.#story.appendChild(element);
  }

  #questionOf({ text, plan }) {
    const mission_id = this.#id;
    const answer = (words) => {
      if (this.#socket.send({ type: "answer", mission_id, text: words })) form.remove();
    };
    const input = Object.assign(make("input"), { required: true, maxLength: 2000 });
    input.placeholder = input.ariaLabel = plan ? "Or say what to change" : "Your answer";
    const form = make(
      "form.question",
      plan ? planOf(plan, plan.steps.map(stepOf)) : make("p", text),
      plan &&
        make(
          "div.row",
          button("button.primary", () => answer("yes"), "Run it"),
          button("button", () => answer("no"), "Decline"),
        ),
      make("div.row", input, make("button", "Answer")),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      answer(input.value);
    };
    return form;
  }
}

function stepOf({ skill, args = {} }) {
  const given = Object.entries(args).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return make("div.step", make("code", skill, make("span.quiet", given.join(""))), make("p"));
}

function planOf(plan, steps) {
  const who = { cortex: `the cortex (${plan.model})`, local: "the local grammar" }[plan.reasoner];
  const limits = Object.entries(plan.constraints ?? {}).map(([name, value]) => `${spaced(name)} ${value}`);
  return make(
    "div.plan",
    who && make("p.by", `Planned by ${who}. `, sentence(plan.fallback_reason)),
    plan.reasoning && make("p.reasoning", plan.reasoning),
    ...[...plan.notes, ...limits].map((note) => make("p.warn", note)),
    ...steps,
  );
}

export const figuresOf = (result) =>
  `${fixed(result.duration_seconds, 1)} s · ${fixed(result.distance_traveled, 1)} m`;

function resultOf(result) {
  const verdict = result.success ? "Done" : sentence(spaced(result.reason));
  const said = result.message === result.steps.at(-1)?.result.message ? "" : ` ${result.message}`;
  return make(
    `p.result.${result.success ? "good" : "bad"}`,
    make("b", `${verdict}.`),
    said,
    make("span.by", figuresOf(result)),
  );
}
