// Components that several pages share: badges, links, times, reasons and the pager.

import { h } from "./dom.js";

const STATUSES = { blocked: "Blocked", review: "Awaits review", flagged: "Flagged", clear: "Clear" };
const SEVERITIES = { 2: "Low", 3: "Medium", 4: "High", 5: "Critical" };
const DECISIONS = { allow: "Allowed", review: "Held", block: "Blocked" };
const PAST_TENSE = {
  approve: "approved", deny: "denied", release: "released", block: "blocked", expire: "ended the approval of",
  stop: "stopped", lift: "lifted the stop of", reset: "reset the memory of", erase: "erased",
};
const WOULD = { allow: "Would allow", review: "Would hold", block: "Would block" };

export const CRITICAL = 5;
export const statuses = Object.entries(STATUSES);
export const route = (page, query) => `#/${page}?${new URLSearchParams(query)}`;
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);
export const severity = (id) => badge(`severity-${id}`, SEVERITIES[id] ?? "Unknown");
export const who = ({ role, agent }) => [role, agent].filter(Boolean).join(" · ");

// An id is stored as it was sent, so it may hold invisible characters, or ones that reverse the
// direction of the text around it.
export const escapeInvisible = (id) =>
  id.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

export function shortId(id) {
  const all = [...escapeInvisible(id)];
  return (all.length > 72 ? [...all.slice(0, 48), "…", ...all.slice(-16)] : all).join("");
}

export const sessionLink = (id) =>
  h("a", { class: "name", href: route("session", { id }), title: escapeInvisible(id) }, shortId(id));

export const userLink = (id) => h("a", { href: route("user", { id }), title: escapeInvisible(id) }, shortId(id));
export const targetName = (target) => shortId(target.replace(":", " "));
export const campaignName = (id) => `Campaign ${shortId(id.slice(0, 8))}`;
export const campaignLink = ({ id }) => h("a", { class: "name", href: route("campaign", { id }) }, campaignName(id));
export const campaignLinks = (campaigns) => campaigns.length &&
  h("p", { class: "card callout blocked" }, h("b", {}, "Part of"), campaigns.map(campaignLink));

export function rulingTitle({ operator, type, turn, target }) {
  const subject = target ? `the ${targetName(target)}` : turn ? `turn ${turn}` : "the session";
  return `${operator} ${PAST_TENSE[type]} ${subject}`;
}

/** Rulings, and commands that a worker refused, the latest first. */
export function rulingLog(rulings, whenEmpty) {
  if (!rulings.length) return h("p", { class: "muted" }, whenEmpty);
  const refusal = ({ operator, type, target }) =>
    `Not carried out: ${operator}'s ${type}${target ? ` of the ${targetName(target)}` : ""}`;
  const item = ({ command, time, refused }) => command && h("li", {},
    h("b", { class: refused && "failure" }, (refused ? refusal : rulingTitle)(command)),
    h("p", {}, refused ?? command.reason), when(time));
  return h("ul", { class: "log" }, rulings.toSorted((a, b) => b.time - a.time).map(item));
}

export const decisionName = (entry) => (entry.observed ? WOULD : DECISIONS)[entry.decision];
export const decision = (entry) =>
  badge(`${entry.decision} ${entry.observed ? "would" : ""}`, decisionName(entry));

export function status(session) {
  if (session.observed && session.status === "blocked") return badge("blocked would", WOULD.block);
  return badge(session.status ?? "clear", STATUSES[session.status ?? "clear"]);
}

export function when(milliseconds) {
  const date = new Date(milliseconds);
  const isToday = date.toDateString() === new Date().toDateString();
  const text = isToday ? date.toLocaleTimeString() : date.toLocaleString();
  return h("time", { title: date.toUTCString() }, text);
}

/** With `entry`, the page also shows how that call was read, and how to allow it. */
export const ruleLink = (code, entry) =>
  h("a", { class: "code", href: route("rule", entry ? { code, entry: entry.id } : { code }) }, code);
export const codeBlock = (text) => h("pre", { class: "text" }, text);
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const section = (title, ...body) => h("section", { class: "card" }, h("h2", {}, title), body);
export const turnLink = (id, turn) =>
  h("a", { class: "turn", href: route("session", { id, turn }) }, `turn ${turn}`);

export function reasons(sessionId, entry) {
  const reason = ({ code, message, turns }) =>
    h("li", {}, h("p", {}, message),
      h("p", { class: "links" }, ruleLink(code, entry), turns.map((turn) => turnLink(sessionId, turn))));
  const list = (some) => h("ul", { class: "reasons" }, some.map(reason));
  const all = entry.reasons ?? [];
  // The gate lists the most serious reasons first.
  if (all.length <= 3) return all.length && list(all);
  return h("div", {}, list(all.slice(0, 2)),
    h("details", {}, h("summary", {}, `${all.length - 2} more reasons`), list(all.slice(2))));
}

/** Links to the pages before and after this one. */
export function pager({ start, length, more }, page, query, [back, forward] = ["Previous", "Next"]) {
  const link = (text, from) => h("a", { href: route(page, { ...query, start: from }) }, text);
  return [start > 0 && link(`← ${back}`, Math.max(0, start - length)),
    more && link(`${forward} →`, start + length)];
}

/** Opens a modal dialog, which is removed when it closes. */
export function showDialog(title, ...body) {
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", close: () => dialog.remove() },
    h("h2", { id: "dialog-title" }, title), body);
  document.body.appendChild(dialog).showModal();
  return dialog;
}
