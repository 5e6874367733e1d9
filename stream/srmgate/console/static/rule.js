// The page behind a reason code: what it means, how a call was read, and how to allow the case.

import { alwaysAllowButton } from "./always-allow.js";
import { h, update } from "./dom.js";
import { badge, codeBlock, route, ruleLink, section, sessionLink, turnLink, when } from "./components.js";
import { EventTexts } from "./event-text.js";

const DECISIONS = {
  block: ["block", "Blocks"],
  review: ["review", "Holds for review"],
  note: ["clear", "Holds nothing, and counts against later actions"],
  off: ["clear", "Switched off in this policy"],
};

const withCode = (text) => text.split("`").map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));
const markdown = (text) => text.split(/```\w*/).map((piece, at) =>
  (at % 2 ? codeBlock(piece.trim()) : piece.split("\n\n").map((each) => each.trim() && h("p", {}, withCode(each)))));

function drawMeaning(rule) {
  if (!rule) return h("p", {}, "This server's policy has no such rule. Give it the workers' ", h("code", {}, "--policy"), ".");
  const { meaning, decision, techniques = [], successors = [], conditions } = rule;
  return [
    h("p", {}, withCode(meaning)),
    h("p", { class: "links" }, decision && badge(...DECISIONS[decision]),
      techniques.map((id) => h("span", { class: "code" }, id)),
      successors.length && ["Its cases now come under", successors.map((code) => ruleLink(code))]),
    conditions && h("details", {}, h("summary", {}, "Its conditions"), codeBlock(conditions)),
  ];
}

function drawRemedy(code, rule, entry) {
  if (!rule.conditions) return markdown(rule.remedy);
  const own = entry?.text?.exception;
  return [
    entry?.hold === "waiting" && h("p", {}, "To let it run once, approve it at ", turnLink(entry.session_id, entry.turn), "."),
    h("p", {}, own ? "To allow calls like it from now on, whatever their amount or other arguments, add this to your policy file:"
      : "Add an exception to your policy file, with your own tool and address, path or command:"),
    codeBlock(own ?? `rules:\n  - {code: ${code}, unless: {tool: TOOL, to: ADDRESS}}   # or subject: PATH, or command: COMMAND`),
    alwaysAllowButton(entry),
    h("p", { class: "muted" }, withCode("If the destination is one of your own hosts, list its domain under `internal` " +
      "instead. `srmgate backtest` shows what an edit changes.")),
  ];
}

const drawAdded = ({ time, exception }) => h("li", {},
  h("b", {}, `${exception.operator}: ${exception.reason}`), codeBlock(exception.condition), when(time));

export function rulePage(query, refresh) {
  const { code = "" } = query;
  const texts = new EventTexts(refresh);
  const body = h("div", { class: "rule" });
  const drawCall = (entry) => [
    h("header", {}, h("b", { class: "tool" }, entry.tool), sessionLink(entry.session_id),
      entry.turn && turnLink(entry.session_id, entry.turn)),
    entry.reasons?.filter((each) => each.code === code).map((each) => h("p", {}, each.message)),
    texts.draw(entry),
  ];
  const draw = ([rule, entry, added]) => [
    section("What it means", drawMeaning(rule)),
    entry && section("How this call was read", drawCall(entry)),
    (rule?.conditions || rule?.remedy) &&
      section(rule.conditions ? "How to allow the case" : "What to do", drawRemedy(code, rule, entry)),
    added.length && section("Exceptions added here", h("ul", { class: "log" }, added.map(drawAdded))),
  ];
  return {
    title: code,
    node: [h("h1", { class: "name" }, code), body,
      h("a", { href: route("sessions", { search: `code:${code}` }) }, "Sessions with this reason")],
    query: () => query,
    show(page) {
      const added = page.added.filter((each) => each.exception.rules.includes(code));
      update(body, [page.rule, page.entry && texts.attachTo([page.entry])[0], added], draw);
    },
  };
}
