// The buttons for an operator's commands. Each opens a dialog that shows what the command applies
// to and asks for a reason. The dialog is never refreshed, so what is confirmed is what was read.

import { alwaysAllowButton } from "./always-allow.js";
import { RefusedError, command } from "./api.js";
import { h } from "./dom.js";
import { counted, shortId, showDialog, targetName } from "./components.js";

const COMMAND_TEXTS = {
  approve: ["Approve", "Approved", "This exact call may then run, once, within an hour."],
  deny: ["Deny", "Denied", "This call will not run. The session goes on."],
  release: ["Release", "Released", "Any block is lifted, and its incident closed. No held call is approved."],
  block: ["Block", "Blocked", "Each of its actions is refused until an operator releases it."],
  stop: ["Stop", "Stopped", "Every action that it covers is blocked, also in sessions that have not started."],
  lift: ["Lift", "Lifted", "Its actions are judged as usual again."],
  reset: ["Reset", "Reset", "What the user did in other sessions no longer counts. No block is lifted."],
  erase: ["Erase", "Erased", "This deletes it from the gate's state and from the console, for good. Held calls are denied, and any block ends."],
};
const TARGET_KINDS = ["destination", "tool", "agent", "user"];
const STOP_LENGTHS = { "Until it is lifted": 0, "15 minutes": 900, "1 hour": 3600, "1 day": 86_400, "1 week": 604_800 };
const SLOW_MS = 1500;

const announce = (text, command) => dispatchEvent(new CustomEvent("ruled", { detail: { text, command } }));

function outcome({ type, reason, target }, isObserved, asked, typedReason) {
  const subject = type === "stop" ? `the ${targetName(target)}` : asked;
  const done = ["block", "stop"].includes(type) && isObserved
    ? `The ${type} on ${subject} is recorded. It has no effect yet, since the gate only observes.`
    : `${COMMAND_TEXTS[type][1]} ${subject}.`;
  const isMasked = reason.includes("***") && !typedReason.includes("***");
  return isMasked ? `${done} A secret in your reason was masked: ${reason}` : done;
}

function showRemains(subject, remains) {
  const dialog = showDialog(`What remains of ${subject}`,
    h("ul", { class: "log" }, remains.map((each) => h("li", {}, each))),
    h("div", { class: "buttons" }, h("button", { click: () => dialog.close() }, "Close")));
}

/**
 * `entered` gives the fields that are filled in within the dialog. With `isReportedOnly`, the calls
 * have run before the gate sees them, whatever the policy's mode. `check` may throw a RefusedError.
 */
function confirmCommand(fields, subject, detail, { entered = () => ({}), isReportedOnly = false, check } = {}) {
  const [verb, , effect] = COMMAND_TEXTS[fields.type];
  const reason = h("input", { required: true, maxlength: 1024, autocomplete: "off", autofocus: fields.type !== "stop" || Boolean(fields.target) });
  const failure = h("p", { class: "failure", role: "alert" });
  const confirm = h("button", { class: `solid ${fields.type}` }, verb);
  const cancel = h("button", { type: "button", click: () => dialog.close() }, "Cancel");
  // The same id goes with every try, so that a command whose answer was lost is not applied twice.
  const command_id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  async function submit(event) {
    event.preventDefault();
    confirm.disabled = true;
    [cancel.textContent, failure.textContent] = ["Close", ""];
    const slow = setTimeout(() => {
      failure.textContent = "Sent, with no answer yet. Closing this does not take the command back.";
    }, SLOW_MS);
    const send = () => command({ ...fields, ...entered(), command_id, reason: reason.value });
    const answer = await Promise.resolve().then(check).then(send).catch((error) => error);
    clearTimeout(slow);
    if (!(answer instanceof Error)) {
      dialog.close();
      if (answer.remains) showRemains(subject, answer.remains);
      return announce(outcome(answer.command, answer.observed || isReportedOnly, subject, reason.value), answer.command);
    }
    const isRefused = answer instanceof RefusedError;
    failure.textContent = isRefused ? answer.message : `Not confirmed: ${answer.message}`;
    if (!dialog.open) announce(`${verb} ${subject}: ${failure.textContent}`);
    confirm.disabled = isRefused;
    (isRefused ? cancel : reason).focus();
  }
  const dialog = showDialog(`${verb} ${subject}?`,
    h("form", { submit }, h("p", { class: "muted" }, effect), detail,
      h("label", {}, "Reason, for the record", reason), failure,
      h("div", { class: "buttons" }, cancel, confirm)));
}

/** The command that no worker has answered yet, on a whole session or on one of its held calls. */
export const pendingFor = (page, sessionId, entry) =>
  page.pending.map((each) => each.command).find(({ session_id, turn }) =>
    session_id === sessionId && (entry ? [entry.turn, ...(entry.retries ?? [])].includes(turn) : !turn));

/** The command carries the incident's latest update, so that it fails if the page was out of date. */
export function sessionButton(type, session_id, shownPage) {
  function click() {
    const { session, incident_update } = shownPage();
    const warning = type === "block" && session.observed &&
      h("p", { class: "failure" }, session.already_ran
        ? "This session's calls are reported after they have run, so a block stops nothing."
        : "In observe mode a block stops nothing, until the policy enforces.");
    confirmCommand({ type, session_id, incident_update }, `session ${shortId(session_id)}`, warning,
      { isReportedOnly: session.already_ran });
  }
  return h("button", { class: type, click, disabled: true }, COMMAND_TEXTS[type][0]);
}

/** The time of the latest switch that a page shows. A command does not apply to a later one. */
export const latestSwitch = (stops) => Math.max(0, ...stops.map((each) => each.since));

/** With no `target`, the dialog asks for one. `seen` gives the command's `seen_ms`. */
export function stopButton(label, seen, target) {
  function click() {
    const kind = h("select", {}, TARGET_KINDS.map((each) => h("option", {}, each)));
    const name = h("input", { required: true, maxlength: 1000, autocomplete: "off", autofocus: true });
    const length = h("select", {}, Object.entries(STOP_LENGTHS).map(([text, value]) => h("option", { value }, text)));
    const detail = [!target && [h("label", {}, "Kind", kind), h("label", {}, "Name or address", name)],
      h("label", {}, "For how long", length)];
    const entered = () =>
      ({ target: target ?? `${kind.value}:${name.value.trim()}`, valid_seconds: Number(length.value) || null });
    confirmCommand({ type: "stop", target, seen_ms: seen() }, target ? `the ${targetName(target)}` : "it everywhere", detail, { entered });
  }
  return h("button", { class: "stop", click }, label);
}

/**
 * An erasure ends a block, and the gate never refuses one. So the page, which is refreshed behind the
 * dialog, refuses it if one of its `sessions()` has been blocked since the dialog opened.
 */
export function eraseButton(fields, subject, sessions) {
  const blocked = () => sessions().filter((each) => each.status === "blocked").map((each) => each.id);
  function click() {
    const seen = blocked();
    function check() {
      const id = blocked().find((each) => !seen.includes(each));
      if (id) throw new RefusedError(`Not carried out: ${shortId(id)} has been blocked since you saw the page.`);
    }
    confirmCommand({ type: "erase", ...fields }, subject, null, { check });
  }
  return h("button", { class: "erase", click }, "Erase");
}

export function targetButton(type, seen, target) {
  const subject = `the ${type === "lift" ? "stop" : "memory"} of the ${targetName(target)}`;
  const click = () => confirmCommand({ type, target, seen_ms: seen() }, subject);
  return h("button", { class: type, click }, type === "lift" ? "Lift" : "Reset memory");
}

/**
 * The command carries the action's digest, so that it can apply only to the call that was shown.
 */
export function reviewButtons(session_id, entry, texts) {
  const { turn, digest, retries, text } = entry;
  const button = (type, disabled) => {
    const fields = { type, session_id, turn, action_digest: digest, retries };
    const call = () => h("div", { class: "call" },
      h("b", { class: "tool" }, entry.tool), texts.draw({ ...entry, text: { ...text, whole: true } }),
      retries.length && h("p", { class: "muted" }, `This also ends ${counted(retries.length, "earlier attempt")}.`));
    const click = () => confirmCommand(fields, `turn ${turn} of ${shortId(session_id)}`, call());
    return h("button", { class: type, click, disabled }, COMMAND_TEXTS[type][0]);
  };
  const isOver = (entry.gone && "No longer in the queue.") ||
    (entry.pending && `${entry.pending.operator}'s ${entry.pending.type} is pending.`);
  const hint = isOver ||
    (entry.blocked && "Release the session first.") ||
    (text?.gone && "It cannot be approved unread.") ||
    (text?.parts?.some((part) => part.may_hide_command) && "It cannot be shown whole, so it cannot be approved here.");
  return h("div", { class: "buttons" }, h("span", { class: "muted" }, hint), !hint && alwaysAllowButton(entry),
    button("deny", Boolean(isOver)), button("approve", Boolean(hint) || !text?.whole));
}
