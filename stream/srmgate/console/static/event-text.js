// Loads and draws the text of events. The index does not hold it, so it is fetched separately when
// an entry is first shown.

import { get } from "./api.js";
import { counted } from "./components.js";
import { h } from "./dom.js";

const RETRY_MS = 10_000;
const [LONG_LINES, LONG_CHARACTERS] = [12, 600];

// A long value scrolls in a box of its own, so that it cannot push the other arguments out of sight.
function drawPart({ name, value, notes = [] }) {
  const lines = value.split("\n").length;
  const isLong = lines > LONG_LINES || value.length > LONG_CHARACTERS;
  const size = lines > LONG_LINES ? counted(lines, "line") : counted(value.length, "character");
  return [
    name !== null && h("dt", {}, name),
    h("dd", { class: name === null && "unnamed" },
      h("pre", { class: isLong && "long", tabindex: isLong && 0 }, value || '""'),
      [isLong && `${size}: scroll to read them all.`, ...notes].map((note) => note && h("p", { class: "note" }, note))),
  ];
}

export class EventTexts {
  #known = new Map();
  #isLoading = false;

  /** `onLoad` is called whenever more texts have arrived. */
  constructor(onLoad) {
    this.onLoad = onLoad;
  }

  /**
   * The entries, each with its `text` if that has arrived. Starts loading the missing ones: in full
   * for an action that awaits review, and shortened for the rest.
   */
  attachTo(entries) {
    if (!this.#isLoading) this.#loadNew(entries);
    return entries.map((entry) => ({ ...entry, text: this.#known.get(entry.id)?.text }));
  }

  async #loadNew(entries) {
    const isDue = ({ id, has_event, hold }) => {
      const { text, until = 0 } = this.#known.get(id) ?? {};
      return has_event && (Date.now() > until || (hold === "waiting" && text.whole === false));
    };
    const due = entries.filter(isDue);
    this.#isLoading = true;
    await this.load(due.filter((each) => each.hold === "waiting"), true);
    await this.load(due.filter((each) => each.hold !== "waiting"), false);
    this.#isLoading = false;
  }

  async load(entries, whole) {
    if (!entries.length) return;
    const query = [...entries.map(({ id }) => ["entry", id]), ...(whole ? [["whole", 1]] : [])];
    const failed = (error) => ({ texts: {}, gone: `The text cannot be read. ${error.message}` });
    const { texts, gone } = await get("texts", query).catch(failed);
    for (const { id } of entries) {
      const text = texts[id] ? { ...texts[id], whole } : { gone };
      this.#known.set(id, { text, until: texts[id] ? Infinity : Date.now() + RETRY_MS });
    }
    this.onLoad();
  }

  draw(entry) {
    const { parts, effects = [], gone, whole } = entry.text ?? {};
    if (!parts) {
      const waiting = entry.has_event ? "Loading…" : "The event is invalid, or has not been read.";
      return h("p", { class: "muted" }, gone ?? waiting);
    }
    const more = !whole && parts.some((each) => each.is_cut);
    return [parts.length && h("dl", { class: "text" }, parts.map(drawPart)),
      effects.length && h("p", { class: "effects" }, h("b", {}, "Read as: "), effects.join(" · ")),
      more && h("button", { click: () => this.load([entry], true) }, "Show more")];
  }
}
