// The review queue: a card for each call that awaits review, however often it was tried.

import { pendingFor, reviewButtons } from "./commands.js";
import { h, update, updateList, watchPointer } from "./dom.js";
import { badge, campaignLinks, pager, reasons, sessionLink, turnLink, userLink, when, who } from "./components.js";
import { EventTexts } from "./event-text.js";

export function queuePage(query, refresh) {
  const texts = new EventTexts(refresh);
  const list = h("div", { class: "queue", tabindex: -1 });
  const pointer = watchPointer(list);
  const foot = h("div", { class: "pager" });
  // The index hears of a ruling a moment after the operator does.
  const ruledOn = new Set();
  let shownStart;
  function card({ entry: shown, gone }, node) {
    const entry = { ...shown, gone };
    const { session_id: id, user_id, campaign } = entry;
    node.className = `card held ${gone ? "gone" : ""}`;
    return [
      h("header", {}, h("h2", { class: "tool" }, entry.tool ?? "Unread action"),
        sessionLink(id), turnLink(id, entry.turn),
        entry.retries.length && badge("review", `Asked ${entry.retries.length + 1} times`),
        h("span", { class: "muted" }, user_id && ["user ", userLink(user_id), who(entry) && " · "], who(entry)),
        when(entry.time)),
      campaign && campaignLinks([{ id: campaign }]),
      h("div", { class: "call-and-reasons" }, h("div", {}, texts.draw(entry)), reasons(id, entry)),
      reviewButtons(id, entry, texts),
    ];
  }
  return {
    title: "Review queue",
    node: [h("h1", {}, "Review queue"), list, foot],
    query: () => query,
    ruled({ session_id, turn, action_digest }) {
      ruledOn.add(`${turn} ${action_digest} ${session_id}`);
      pointer.reset();
      list.focus({ preventScroll: true });
    },
    show(page) {
      const waiting = page.items.filter((each) => !ruledOn.has(`${each.turn} ${each.digest} ${each.session_id}`));
      const cards = texts.attachTo(waiting).map((entry) => ({
        id: `${entry.digest} ${entry.session_id}`,
        entry: { ...entry, pending: pendingFor(page, entry.session_id, entry) },
      }));
      // Cards stay still while someone is aiming at one, so that a click cannot hit the wrong call.
      const isInUse = pointer.isMoving() || list.querySelector(":focus-visible") || document.querySelector("dialog[open]");
      updateList(list, "article", cards, card, Boolean(isInUse) && shownStart === page.start);
      shownStart = page.start;
      const isEmpty = !page.waiting && !page.problem;
      update(foot, [isEmpty, page.start, page.more], () =>
        [isEmpty && "Nothing awaits review.", pager(page, "queue", query, ["Newer", "Older"])]);
    },
  };
}
