// The page of one session: its risk chart, timeline, incident and operators' rulings.

import { eraseButton, pendingFor, sessionButton } from "./commands.js";
import { riskChart } from "./risk-chart.js";
import { h, update, updateList } from "./dom.js";
import {
  badge, campaignLinks, counted, escapeInvisible, pager, ruleLink, rulingLog, section, severity, shortId, status,
  turnLink, userLink, when,
} from "./components.js";
import { EventTexts } from "./event-text.js";
import { drawEntry, withRulings } from "./timeline.js";

function drawIncident([incident, alerts]) {
  if (!incident) return h("p", { class: "muted" }, "Nothing has been alerted.");
  const chips = (ids) => ids.map((id) => h("span", { class: "code" }, id));
  const group = (name, items) => items.length && [h("h3", {}, name), h("p", { class: "links" }, items)];
  return [
    h("p", {}, severity(incident.severity), " ", incident.is_open ? "Open" : "Closed"),
    group("Reasons", incident.codes.map((code) => ruleLink(code))),
    group("MITRE ATLAS and ATT&CK", chips(incident.attacks)), group("OWASP", chips(incident.owasp)),
    alerts.length && h("h3", {}, "Alerts"),
    h("ul", { class: "log" }, alerts.map(({ title, time }) => h("li", {}, title, when(time)))),
  ];
}

// The timeline shows one page, and a held call may be on another.
function drawHeld([id, calls]) {
  const call = ({ tool, turn }) => h("span", {}, h("span", { class: "tool" }, tool), " ", turnLink(id, turn));
  return calls.length && h("p", { class: "card callout held" }, h("b", {}, "Awaits review"), calls.map(call));
}

function drawAbout([session, erasure]) {
  if (!session && erasure) return [`Erased by ${erasure.command.operator}: ${erasure.command.reason} ·`, when(erasure.time)];
  if (!session) return "The console has no session with this id.";
  const { users = [], roles = [], agents = [], turns = 0, observed, began } = session;
  return [status(session), observed && badge("would", "Observe mode: nothing is held"),
    users.map((id) => h("span", {}, "user ", userLink(id), " ·")),
    [...roles, ...agents, counted(turns, "turn"), "since"].join(" · "), when(began)];
}

export function sessionPage(query, refresh) {
  const { id = "" } = query;
  const texts = new EventTexts(refresh);
  let shown;
  const [release, block] = ["release", "block"].map((type) => sessionButton(type, id, () => shown));
  const erase = eraseButton({ session_id: id }, `session ${shortId(id)}`, () => [shown.session]);
  erase.disabled = true;
  const [chart, incident, rulings] = [h("div", { class: "risk-chart" }), h("div"), h("div")];
  const [campaigns, held] = [h("div"), h("div")];
  const about = h("p", { class: "links muted" });
  const [above, below] = [h("div", { class: "pager" }), h("div", { class: "pager" })];
  const timeline = h("ol", { class: "timeline" });
  const legend = [["risk", "Session risk"], ["gate", "Gate risk"], ["review", "Held"], ["block", "Blocked"]];
  const columns = h("div", { class: "columns" },
    h("div", {},
      section("Risk by turn",
        h("p", { class: "legend" }, legend.map(([tone, text]) => h("span", { class: tone }, text))),
        chart),
      section("Timeline", above, timeline, below)),
    h("aside", {}, section("Incident", incident), section("Rulings", rulings)));
  let turnToShow = query.turn;
  function scrollToTurn() {
    const node = [...timeline.children].find((each) => each.dataset.turn === turnToShow);
    turnToShow = null;
    if (!node) return;
    node.tabIndex = -1;
    node.focus({ preventScroll: true });
    node.scrollIntoView({ block: "center" });
  }
  return {
    title: shortId(id),
    node: [
      h("div", { class: "title" }, h("div", {}, h("h1", { class: "name", title: escapeInvisible(id) }, shortId(id)), about),
        h("div", { class: "buttons" }, erase, block, release)),
      campaigns, held, columns,
    ],
    query: () => query,
    /**
     * Goes to another turn of this session without rebuilding the page. False for another session.
     */
    move(next) {
      if (next.id !== id) return false;
      [query, turnToShow] = [next, next.turn];
      return true;
    },
    show(page) {
      update(about, [page.session, page.erasure], drawAbout);
      erase.disabled = !page.session || Boolean(pendingFor(page, id));
      if (!page.session) block.disabled = release.disabled = true;
      columns.hidden = campaigns.hidden = held.hidden = !page.session;
      if (!page.session) return;
      shown = page;
      // Stay on this part of the timeline, so that new events do not push out what is being read.
      if (!query.turn) query = { ...query, start: page.start };
      const blocked = page.session.status === "blocked";
      const isPending = Boolean(pendingFor(page, id));
      release.disabled = isPending || (!blocked && !page.session.incident?.is_open);
      release.classList.toggle("solid", blocked);
      block.disabled = isPending || Boolean(page.session.blocked_by);
      update(chart, [page.curve, page.rulings, chart.clientWidth], ([points, ...rest]) =>
        points.length && riskChart(id, points, ...rest));
      update(held, [id, page.held], drawHeld);
      update(incident, [page.session.incident, page.alerts], drawIncident);
      update(rulings, [...page.rulings, ...page.refused], (all) => rulingLog(all, "No operator has ruled on it."));
      update(campaigns, page.campaigns, campaignLinks);
      const entries = texts.attachTo(page.items).map((each) =>
        (each.hold ? { ...each, blocked, pending: pendingFor(page, id, each) } : each));
      updateList(timeline, "li", withRulings(entries, page), drawEntry.bind(null, id, texts));
      const links = () => pager(page, "session", { id }, ["Earlier", "Later"]);
      const isTrimmed = !page.start && page.session.began <= page.trimmed_to;
      update(above, [page.start, page.more, isTrimmed], () =>
        [isTrimmed && "Earlier entries have been deleted, since the index is full.", links()]);
      update(below, [page.start, page.more], links);
      // Loading the texts changes the entries' heights, so scroll only once all have arrived.
      if (turnToShow && entries.every((each) => each.text || !each.has_event)) scrollToTurn();
    },
  };
}
