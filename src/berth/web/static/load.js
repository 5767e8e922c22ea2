// The measured load of a host or a server: its hourly history, and the forecast.

import { call } from "./api.js";
import { h, svg } from "./dom.js";
import { percent, usage } from "./format.js";
import { card, later, note, time } from "./parts.js";

const HOUR_MS = 3_600_000;
const TITLES = { VCPU: "Busy threads", MEMORY_MB: "Memory in use" };
const DAY = new Intl.DateTimeFormat("en-GB", { weekday: "short" });
const HOUR = new Intl.DateTimeFormat("en-GB", {
  weekday: "long",
  hour: "2-digit",
  minute: "2-digit",
});

export const loadCard = (plural, id) =>
  later(call(`${plural}/${encodeURIComponent(id)}/load`).then(drawLoad), "Reading the load…");

function drawLoad({ hour, heard_at, use }) {
  if (!heard_at) return card("Measured load", note("No readings have come in."));
  const plots = Object.entries(use).map(([name, series]) => plot(name, series, new Date(hour)));
  return card(
    "Measured load",
    h(".halves", plots),
    note("Hourly means. The dashed line is the forecast. The last reading: ", time(heard_at)),
  );
}

function plot(resource, { total, latest, history, forecast }, hour) {
  const title = h("h3", TITLES[resource] ?? resource);
  if (!total || history.every((value) => value === null)) {
    return h("", title, note("No readings have come in."));
  }
  // The history ends with the present hour, and the forecast begins with it.
  const now = history.length - 1;
  const hours = now + forecast.length - 1;
  const top = Math.max(total, ...history, ...forecast);
  const [x, y] = [(n) => (100 * n) / hours, (value) => 100 - (100 * value) / top];
  const line = (values, first) =>
    values
      .map((value, n) => {
        const point = `${x(first + n)} ${y(value)}`;
        return value === null ? "" : values[n - 1] == null ? `M${point}h0` : `L${point}`;
      })
      .join("");
  const timeOf = (n) => new Date(hour.getTime() + (n - now) * HOUR_MS);
  const midnights = [...Array(hours).keys()].filter((n) => timeOf(n).getHours() === 0);
  const peak = Math.max(...forecast);
  const peakAt = HOUR.format(timeOf(now + forecast.indexOf(peak)));
  const outlook = `Expected to peak at ${percent(peak, total)}%, around ${peakAt}.`;
  return h(
    ".plot",
    h(".title", title, latest !== null && note(usage(resource, latest, total))),
    h(
      ".frame",
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": outlook },
        svg("rect", { class: "future", x: x(now), width: 100 - x(now), height: 100 }),
        svg("path", { class: "grid", d: midnights.map((n) => `M${x(n)} 0V100`).join("") }),
        svg("path", {
          class: "grid",
          d: [0, total / 2, total].map((v) => `M0 ${y(v)}H100`).join(""),
        }),
        svg("path", { class: "history", d: line(history, 0) }),
        svg("path", { class: "forecast", d: line(forecast, now) }),
      ),
      [0, 50, 100].map((share) =>
        h("span.level", { "--at": `${y((total * share) / 100)}%` }, `${share}%`),
      ),
      midnights
        .filter((n) => x(n) < 92)
        .map((n) => h("span.day", { "--at": `${x(n)}%` }, DAY.format(timeOf(n)))),
    ),
    note(outlook),
  );
}
