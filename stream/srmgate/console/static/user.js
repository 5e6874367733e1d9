// The page of one user: their sessions, what the gate recalled across them, and any stop switch.

import { eraseButton, latestSwitch, stopButton, targetButton } from "./commands.js";
import { h, update } from "./dom.js";
import {
  badge, campaignLinks, counted, escapeInvisible, pager, rulingLog, section, sessionLink, shortId, turnLink, when,
} from "./components.js";
import { sessionTable } from "./sessions.js";
import { stopLength } from "./stops.js";

function recalledFacts({ copied, gathered, steps = [], other_steps = [], transfers, refused, blocked }) {
  const allSteps = [...steps, ...other_steps];
  return [
    copied && `another session put ${copied.join(", ")} data in what it uses`,
    gathered && `the user lately read ${gathered.join(", ")} data in bulk`,
    allSteps.length && `earlier steps: ${allSteps.join(", ")}`,
    transfers && `${counted(transfers[0], "earlier transfer")} to the same destination`,
    refused && "another session was refused the same",
    blocked && "another session is blocked",
  ].filter(Boolean).join("; ");
}

function drawRecalled(calls) {
  if (!calls.length) return h("p", { class: "muted" }, "No held call has drawn on this user's other sessions.");
  return h("ul", { class: "log" }, calls.map(({ session_id, turn, tool, time, recalled }) =>
    h("li", {}, h("p", { class: "links" }, h("b", { class: "tool" }, tool), sessionLink(session_id), turnLink(session_id, turn)),
      h("p", {}, recalledFacts(recalled)), when(time))));
}

export function userPage(query) {
  const { id = "" } = query;
  const target = `user:${id}`;
  const about = h("p", { class: "links muted" });
  const [buttons, foot] = [h("div", { class: "buttons" }), h("div", { class: "pager" })];
  const [campaigns, recalled, rulings] = [h("div"), h("div"), h("div")];
  const table = sessionTable();
  let shown;
  const seenSwitch = () => latestSwitch(shown.stops);
  return {
    title: shortId(id),
    node: [
      h("div", { class: "title" },
        h("div", {}, h("h1", { class: "name", title: escapeInvisible(id) }, `User ${shortId(id)}`), about), buttons),
      campaigns, table.node, foot,
      h("div", { class: "columns" }, section("Memory across sessions", recalled), section("Rulings", rulings)),
    ],
    query: () => query,
    show(page) {
      shown = page;
      const stop = page.stops.find((each) => each.target === target);
      update(about, [stop, page.total, page.stops_problem, page.mode.observes], ([, total, problem, observes]) => [
        stop && [observes ? badge("blocked would", "Would stop") : badge("blocked", "Stopped"), stopLength(stop), " · "],
        problem && h("span", { class: "failure" }, "It is not known whether this user is stopped. "),
        total ? counted(total, "session") : "The console has no session of this user.",
      ]);
      update(buttons, Boolean(stop), (isStopped) => [
        eraseButton({ target }, `the user ${shortId(id)}, with all their sessions`, () => shown.items),
        targetButton("reset", () => shown.time, target),
        isStopped ? targetButton("lift", seenSwitch, target) : stopButton("Stop", seenSwitch, target),
      ]);
      update(campaigns, page.campaigns, campaignLinks);
      table.node.hidden = !page.total;
      table.show(page.items, query);
      update(foot, [page.start, page.more], () => pager(page, "user", { id }, ["Later", "Earlier"]));
      update(recalled, page.recalled, drawRecalled);
      update(rulings, page.rulings, (all) => rulingLog(all, "No operator has stopped, reset or erased this user."));
    },
  };
}
