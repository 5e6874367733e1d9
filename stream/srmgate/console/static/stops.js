// The stop switches that are on, and the record of who set and lifted them.

import { latestSwitch, stopButton, targetButton } from "./commands.js";
import { h, update, updateList } from "./dom.js";
import { rulingLog, section, targetName, userLink, when } from "./components.js";

export const stopLength = ({ until }) => (until ? ["until ", when(until)] : "until it is lifted");

function drawSwitch(stop) {
  const { target, operator, reason, since } = stop;
  const title = target.startsWith("user:") ? ["user ", userLink(target.slice("user:".length))] : targetName(target);
  return [
    h("div", {}, h("b", { class: "name" }, title), h("p", {}, reason),
      h("p", { class: "muted" }, `Set by ${operator} at `, when(since), ", ", stopLength(stop))),
    targetButton("lift", () => since, target),
  ];
}

export function stopsPage() {
  const [list, note, history] = [h("ul", { class: "log switches" }), h("p"), h("div")];
  let seen = 0;
  return {
    title: "Stop switches",
    node: [h("div", { class: "title" }, h("h1", {}, "Stop switches"), stopButton("Set a stop switch", () => seen)),
      section("On now", note, list), section("History", history)],
    query: () => ({}),
    show({ stops, stops_problem, rulings, refused, mode }) {
      seen = latestSwitch(stops);
      const isObserved = mode.observes || mode.except_roles?.length > 0;
      update(note, [stops_problem, stops.length > 0, isObserved], ([problem, any]) => {
        if (problem) return h("span", { class: "failure" }, `The switches cannot be read: ${problem}.`);
        if (!any) return h("span", { class: "muted" }, "No switch is on.");
        return isObserved && h("span", { class: "failure" }, "Where the policy only observes, a switch stops nothing.");
      });
      updateList(list, "li", stops.map((each) => ({ ...each, id: each.target })), drawSwitch);
      update(history, [...rulings, ...refused], (all) => rulingLog(all, "No switch has been set."));
    },
  };
}
