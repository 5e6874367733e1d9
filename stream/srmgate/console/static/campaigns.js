// The list of campaigns, and the page of one: the sessions that one planted text has steered.

import { stopButton } from "./commands.js";
import { h, update, updateList } from "./dom.js";
import {
  CRITICAL, campaignLink, campaignName, counted, pager, reasons, section, sessionLink, severity, turnLink, userLink,
  when,
} from "./components.js";
import { EventTexts } from "./event-text.js";
import { outcomeBadge } from "./timeline.js";

// The alerts of a large campaign do not list all of its sessions.
const extent = ({ count, listed, users }) =>
  `${counted(count, "session")} of ${count > listed ? "at least " : ""}${counted(users, "user")}`;

export function campaignsPage(query) {
  const [list, foot] = [h("div"), h("div", { class: "pager" })];
  function card(campaign, node) {
    node.className = "card";
    return [h("header", {}, campaignLink(campaign), severity(CRITICAL), extent(campaign), when(campaign.time)),
      h("p", {}, campaign.message)];
  }
  return {
    title: "Campaigns",
    node: [h("h1", {}, "Campaigns"), list, foot],
    query: () => query,
    show(page) {
      updateList(list, "article", page.items, card);
      const isEmpty = !page.campaign_count && !page.problem;
      update(foot, [isEmpty, page.start, page.more], () => [
        isEmpty && "No campaign. One appears when a planted text steers sessions of two or more users.",
        pager(page, "campaigns", query, ["Newer", "Older"]),
      ]);
    },
  };
}

export function campaignPage(query, refresh) {
  const { id = "" } = query;
  const texts = new EventTexts(refresh);
  const about = h("p", { class: "links muted" });
  const [call, list, foot] = [h("div"), h("ul", { class: "log" }), h("div", { class: "pager" })];
  const sessions = section("Sessions", list, foot);
  const drawAbout = (campaign) => (campaign
    ? [severity(CRITICAL), `${extent(campaign)} · since`, when(campaign.began)]
    : "The console has no campaign with this id.");
  const drawCall = (entry) => entry && section("The latest call",
    h("header", {}, h("b", { class: "tool" }, entry.tool), sessionLink(entry.session_id), when(entry.time)),
    h("div", { class: "call-and-reasons held" }, h("div", {}, texts.draw(entry)), reasons(entry.session_id, entry)));
  const drawSession = (each) => [
    h("header", {}, sessionLink(each.session_id), turnLink(each.session_id, each.turn),
      h("span", { class: "muted" }, "user ", userLink(each.user_id)), outcomeBadge(each)),
    h("p", {}, h("span", { class: "tool" }, each.tool), ` ${each.does}`),
  ];
  return {
    title: campaignName(id),
    node: [
      h("div", { class: "title" }, h("div", {}, h("h1", { class: "name" }, campaignName(id)), about),
        // This page shows no switch, so its command replaces none.
        stopButton("Set a stop switch", () => 0)),
      call, sessions,
    ],
    query: () => query,
    show(page) {
      update(about, page.campaign, drawAbout);
      sessions.hidden = !page.campaign;
      update(call, page.call && texts.attachTo([page.call])[0], drawCall);
      updateList(list, "li", page.items.map((each) => ({ ...each, id: each.session_id })), drawSession);
      update(foot, [page.start, page.more], () => pager(page, "campaign", { id }, ["Later", "Earlier"]));
    },
  };
}
