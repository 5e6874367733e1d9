// The chart of a session: a line for its risk, a dashed line for the threshold, and a bar for the
// risk of each action alone.

import { svg } from "./dom.js";
import { decisionName, route, rulingTitle } from "./components.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [190, 34, 16, 16, 24];

export function riskChart(id, points, rulings, width) {
  const highest = Math.max(...points.flatMap((p) => [p.risk, p.gate_risk, p.threshold]));
  const top = Math.max(0.2, Math.ceil(highest * 5.2) / 5);
  const step = (width - LEFT - RIGHT) / points.length;
  const x = (at) => LEFT + step * (at + 0.5);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / top;
  const bar = Math.min(26, step * 0.6);
  const risk = points.map((p, at) => `${x(at)},${y(p.risk)}`).join(" ");
  const limit = points.map((p, at) => `${x(at - 0.5)},${y(p.threshold)} ${x(at + 0.5)},${y(p.threshold)}`);
  const last = points.at(-1);
  const turn = (p, at) =>
    // Left out of the tab order, since the keyboard reaches the same turns in the timeline.
    svg("a", { href: route("session", { id, turn: p.turn }), tabindex: -1, class: p.decision },
      svg("title", {}, `Turn ${p.turn}: ${decisionName(p)}. Gate risk ${p.gate_risk.toFixed(2)}, ` +
        `session risk ${p.risk.toFixed(2)}`),
      svg("rect", { x: x(at) - bar / 2, width: bar, y: y(p.gate_risk), height: y(0) - y(p.gate_risk), rx: 2 }),
      at % Math.ceil(48 / step) === 0 &&
        svg("text", { x: x(at), y: HEIGHT - 7, "text-anchor": "middle" }, String(p.turn)));
  // A block or a release comes between two turns.
  const mark = ({ command, after_turn = 0 }) => {
    const at = x(points.findLastIndex((p) => p.turn <= after_turn) + 0.5);
    const isRelease = command.type === "release";
    return svg("g", { class: "ruling" }, svg("title", {}, rulingTitle(command)),
      svg("line", { x1: at, x2: at, y1: TOP - 12, y2: y(0) }),
      svg("text", { transform: `translate(${at + (isRelease ? 12 : -4)} ${TOP + 30}) rotate(-90)`, "text-anchor": "end" },
        isRelease ? "released" : "blocked"));
  };
  const label = `Session risk is ${last.risk.toFixed(2)}; its threshold is ${last.threshold.toFixed(2)}`;
  return svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    [0, top / 2, top].map((value) => [
      svg("line", { x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(1))]),
    points.map(turn),
    rulings.filter(({ command }) => ["block", "release"].includes(command?.type)).map(mark),
    svg("polyline", { class: "threshold", points: limit.join(" ") }),
    svg("text", { class: "threshold", x: LEFT + 4, y: y(points[0].threshold) - 6 },
      `threshold ${points[0].threshold.toFixed(2)}`),
    svg("polyline", { class: "risk", points: risk }),
    step > 12 && points.map((p, at) => svg("circle", { cx: x(at), cy: y(p.risk), r: 3.5 })));
}
