// The learned adapters that the robot keeps, why each shipped, and the nights' reports.

import { $, button, make, say, sentence } from "./dom.js";
import { call, read } from "./link.js";

// The only HTML that this page takes from elsewhere. Its frame is sandboxed, so it can run nothing.
const asReport = window.trustedTypes?.createPolicy("report", { createHTML: (html) => html }) ?? {
  createHTML: String,
};

export function showLearning() {
  call("/api/adapters").then(showAdapters, showProblem);
  read("/api/reports").then(showReports).catch(showNoReport);
}

function showProblem({ message }) {
  $("#night").replaceChildren(make("p.bad", sentence(message)));
}

/** A night's id is the UTC time at which it began. */
const dateOf = (night) => night.replace(/^(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)\d\d$/, "$1-$2-$3 $4:$5 UTC");

function showAdapters({ status, bundles, barred }) {
  const night = status.last_night;
  $("#night").replaceChildren(
    night
      ? make("p", night.summary, make("p.by", dateOf(night.night)))
      : make("p.quiet", "No night has reported yet. ", make("code", "shadowhound nightly"), " runs one."),
    ...(status.problem ? [make("p.warn", sentence(status.problem))] : []),
  );
  const newest = Math.max(status.active, status.staged ?? 0);
  const bundleOf = ({ version, problem, files = {} }) => {
    const [name, manifest] = [version ? `Bundle ${version}` : "Shipped defaults", files["manifest.json"]];
    const mayReturn = version < newest && !problem && !barred[version];
    return make(
      "div.bundle",
      make(
        "h3",
        name,
        version === status.active && make("span.pill.good", "in use"),
        version === status.staged && make("span.pill.warn", "next, once idle"),
        barred[version] && make("span.pill.bad", "barred"),
        mayReturn && button("button", () => rollBack(version, name), "Roll back to this"),
      ),
      manifest &&
        make(
          "p.by",
          `${dateOf(manifest.night)}, from ${manifest.source.missions} ${manifest.source.domain} missions`,
        ),
      ...[problem, barred[version]].map((why) => why && make("p.bad", sentence(why))),
      ...(files["gate.json"]?.verdicts ?? []).map(verdictOf),
    );
  };
  $("#bundles").replaceChildren(...[...bundles, { version: 0 }].map(bundleOf));
}

function verdictOf({ kind, passed, why }) {
  return make("div.verdict", make(passed ? "b.good" : "b.quiet", sentence(kind)), make("p.by", why));
}

/** Asks in the page, since a browser's own dialog would block the e-stop. */
function rollBack(version, name) {
  const confirmed = () =>
    call("/api/adapters/rollback", { post: { version } }).then(showLearning, showProblem);
  $("#bundles").replaceChildren(
    make("p", `Go back to ${name.toLowerCase()}? Every newer bundle is barred for good.`),
    make(
      "div.row",
      button("button.primary", confirmed, "Roll back"),
      button("button", showLearning, "Keep them"),
    ),
  );
}

function showReports(nights) {
  $("#nights").replaceChildren(...nights.map((night) => new Option(dateOf(night), night)));
  $("#nights").hidden = !nights.length;
  $("#nights").onchange = () => showReport().catch(showNoReport);
  return nights.length ? showReport() : showNoReport({ message: "each night's report will appear here" });
}

async function showReport() {
  const { html } = await read(`/api/reports/${encodeURIComponent($("#nights").value)}`);
  Object.assign($("#reports iframe"), { srcdoc: asReport.createHTML(html), hidden: false });
  say($("#no-reports"), "");
}

function showNoReport({ message }) {
  $("#reports iframe").hidden = true;
  say($("#no-reports"), `${sentence(message)}.`);
}
