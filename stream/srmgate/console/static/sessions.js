// The list of sessions, with its search.

import { h, update, updateList, watchPointer } from "./dom.js";
import { badge, counted, pager, route, sessionLink, severity, status, statuses, userLink, when } from "./components.js";
import { isNew } from "./status-bar.js";

const SORTS = { risk: "Gravest first", time: "Latest first" };
const DAY_MS = 24 * 60 * 60 * 1000;
const COLUMNS = ["Session", "Status", "Incident", "Session risk", "Turns", "Last seen"];
const WARNING_SIGNS = {
  session_id: "Events with no session_id, which the gate cannot remember",
  text: "Results with no text, in which the gate cannot see an injection",
  misnamed_field: "Events refused for a field with the wrong name, such as input for arguments",
  invalid_field: "Events refused for a missing or invalid field",
  not_json: "Events refused as invalid JSON",
  envelope: "Events refused for their envelope, such as Avro or a CloudEvent",
  too_large: "Events refused as too large",
};

function drawWarningSigns(signs) {
  const lines = Object.entries(signs).map(([name, count]) =>
    h("li", {}, `${WARNING_SIGNS[name] ?? name}: `, h("b", {}, count.toLocaleString())));
  return lines.length && h("section", { class: "card warning-signs" },
    h("h2", {}, "An integration may be broken"), h("p", { class: "muted" }, "In the last 24 hours"),
    h("ul", {}, lines));
}

function drawGaps([lostAt, trimmedTo]) {
  const note = (...text) => h("p", { class: "card warning-signs" }, text);
  return [
    lostAt > Date.now() - 30 * DAY_MS && note("The index was missing, and began anew at ", when(lostAt),
      ". Earlier sessions and held calls are not listed, though the gate still has them. ",
      h("code", {}, "srmgate alerts"), " shows their alerts."),
    trimmedTo > 0 && note("The index is at its size limit. It has no clear sessions or timelines from before ",
      when(trimmedTo), "."),
  ];
}

function drawIncident({ incident, cause, refused_ms, released_ms = 0 }) {
  if (!incident?.is_open) {
    return refused_ms > released_ms && h("span", { class: "codes" }, "An action could not be judged");
  }
  // The reasons of the gravest alert come first, since those are why the session is listed.
  const codes = [...new Set([...(cause?.codes ?? []), ...incident.codes])];
  const shown = Math.max(2, cause?.codes.length ?? 0);
  return [severity(incident.severity), h("span", { class: "codes", title: codes.join(", ") },
    cause && `${cause.tool}: `, codes.slice(0, shown).join(", "), codes[shown] && ` +${codes.length - shown}`)];
}

function row(session) {
  const { id, users = [], roles = [], agents = [], risk = 0, threshold } = session;
  const names = [...users.slice(0, 2).map(userLink), ...[...roles, ...agents].slice(0, 4)];
  const meter = { max: threshold, value: risk, "aria-label": "Risk against its threshold" };
  return [
    h("td", {}, sessionLink(id), " ", session.is_new && badge("new", "New"),
      h("p", { class: "muted" }, names.map((name, at) => [at > 0 && " · ", name]))),
    h("td", {}, status(session), " ", session.observed && badge("would", "Observe")),
    h("td", {}, drawIncident(session)),
    h("td", { class: "wide-only number" }, threshold && [
      h("progress", { ...meter, class: risk >= threshold && "over" }),
      risk.toFixed(2), h("span", { class: "muted" }, ` / ${threshold.toFixed(2)}`)]),
    h("td", { class: "wide-only number" }, String(session.turns ?? 0)),
    h("td", { class: "number muted" }, when(session.seen)),
  ];
}

/** A table of sessions. `show` takes a page of them, and the query that it answers. */
export function sessionTable() {
  const rows = h("tbody");
  const pointer = watchPointer(rows);
  const heads = COLUMNS.map((name) => h("th", {}, name));
  let shown;
  return {
    node: h("table", { class: "card sessions" }, h("thead", {}, h("tr", {}, heads)), rows),
    show(items, query) {
      const marked = items.map((each) => ({ ...each, is_new: isNew(each) }));
      updateList(rows, "tr", marked, row, shown === query && pointer.isMoving());
      shown = query;
    },
  };
}

export function sessionsPage(query, refresh) {
  function applyFilter(change) {
    query = { ...query, ...change, start: 0 };
    history.replaceState(null, "", route("sessions", query));
    refresh();
  }
  const search = h("input", {
    type: "search", "aria-label": "Search sessions", value: query.search,
    placeholder: "Search, or user: agent: role: tool: code:",
    input: () => applyFilter({ search: search.value }),
  });
  const sort = h("select", { "aria-label": "Order", change: () => applyFilter({ sort: sort.value }) },
    Object.entries(SORTS).map(([value, text]) => h("option", { value, selected: value === query.sort }, text)));
  const filters = [["", "All sessions"], ...statuses].map(([name, label]) =>
    h("button", { class: `tile ${name}`, value: name, click: () => applyFilter({ status: name }) },
      h("b"), label));
  const matches = h("span", { class: "muted matches", role: "status" });
  const table = sessionTable();
  const foot = h("div", { class: "pager" });
  const [gaps, warnings] = [h("div"), h("div")];
  return {
    title: "Sessions",
    node: [h("h1", {}, "Sessions"), gaps, warnings,
      h("div", { class: "tiles", role: "group", "aria-label": "Status" }, filters),
      h("div", { class: "search" }, search, matches, sort), table.node, foot],
    query: () => query,
    show(page) {
      const total = Object.values(page.counts).reduce((sum, each) => sum + each);
      for (const filter of filters) {
        filter.firstChild.textContent = (page.counts[filter.value] ?? total).toLocaleString();
        filter.setAttribute("aria-pressed", filter.value === (query.status ?? ""));
      }
      update(matches, page.matches, (count) => counted(count, "session"));
      update(gaps, [page.lost_at, page.trimmed_to], drawGaps);
      update(warnings, page.warning_signs, drawWarningSigns);
      table.show(page.items, query);
      const isSound = !page.problem && !page.lost_at;
      const none = total ? "No session matches." : isSound && "No session yet. They appear as agents act.";
      update(foot, [page.items.length > 0, none, page.start, page.more, query], () =>
        [!page.items.length && none, pager(page, "sessions", query)]);
    },
  };
}
