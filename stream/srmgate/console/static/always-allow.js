// "Always allow": shows a held call's exception and its backtest, and then has the server write it.

import { allow, get } from "./api.js";
import { codeBlock, counted, shortId, showDialog } from "./components.js";
import { h } from "./dom.js";

const drawWarning = ({ reasons }) => reasons.some((each) => each.code === "steered-by-result") &&
  h("p", { class: "failure" }, "Text in a tool's result asked for this call. If that text was planted, this lets the attack through for good.");

function drawBacktest({ sessions, count, changed }) {
  const change = ({ session_id, first }) => h("li", {},
    h("b", {}, `${shortId(session_id ?? "No session")}, turn ${first.turn}: ${first.current} → ${first.candidate}`),
    h("p", {}, first.call));
  return [
    h("p", {}, h("b", {}, `${count} of ${counted(sessions, "recent session")} would change.`),
      " This backtest uses the events that the server still has in memory, and leaves out operators' rulings."),
    h("ul", { class: "log" }, changed.map(change)),
    count > changed.length && h("p", { class: "muted" }, `And ${count - changed.length} more.`),
  ];
}

async function open(entry) {
  const reason = h("input", { required: true, maxlength: 1024, autocomplete: "off" });
  const failure = h("p", { class: "failure", role: "alert" });
  const confirm = h("button", { class: "solid approve", disabled: true }, "Add to the policy");
  const body = h("div", {}, h("p", { class: "muted" }, "Working out what this would change…"));
  let preview;
  async function submit(event) {
    event.preventDefault();
    confirm.disabled = true;
    const answer = await allow({ entry: entry.id, policy: preview.policy, reason: reason.value }).catch((error) => error);
    if (answer instanceof Error) {
      failure.textContent = `Not confirmed: ${answer.message}`;
      confirm.disabled = false;
      return;
    }
    dialog.close();
    const text = "The exception is in the policy file, and applies in a moment. A call that waits still needs its approval.";
    dispatchEvent(new CustomEvent("ruled", { detail: { text } }));
  }
  const dialog = showDialog("Always allow calls like this?",
    h("form", { submit }, drawWarning(entry), body, failure,
      h("div", { class: "buttons" }, h("button", { type: "button", click: () => dialog.close() }, "Close"), confirm)));
  preview = await get("exception", { entry: entry.id }).catch((error) => error);
  if (preview instanceof Error) {
    body.replaceChildren();
    failure.textContent = preview.message;
    return;
  }
  const { exception, backtest, obstacle, command } = preview;
  const scope = h("p", { class: "muted" }, "This covers every call that it matches, whatever its amount or other arguments. " +
    "It also lists the rules that could hold the call once the first is cleared.");
  body.replaceChildren(h("div", { class: "stack" }, codeBlock(exception), scope, backtest && drawBacktest(backtest), obstacle
    ? [h("p", {}, `${obstacle} Run this where the file is kept. With --events FILE or --brokers it shows a backtest.`),
      codeBlock(command)]
    : h("label", {}, "Reason, for the record", reason)));
  if (obstacle) return confirm.remove();
  confirm.disabled = false;
  reason.focus();
}

export const alwaysAllowButton = (entry) =>
  Boolean(entry?.text?.exception) && h("button", { click: () => open(entry) }, "Always allow");
