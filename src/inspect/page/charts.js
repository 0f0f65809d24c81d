// Axes, zooming and pointing, which all the charts share.

const MARGIN = { left: 62, right: 14, top: 24, bottom: 38 };

function linearScale([low, high], [start, end]) {
  const scale = (value) => start + ((value - low) / (high - low)) * (end - start);
  scale.invert = (place) => low + ((place - start) / (end - start)) * (high - low);
  scale.ticks = (count, leastStep = 0) => {
    const rough = Math.max((high - low) / count, leastStep);
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
  };
  return scale;
}

function logScale(domain, range) {
  const powers = linearScale(domain.map(Math.log10), range);
  const scale = (value) => powers(Math.log10(value));
  scale.ticks = (count) => powers.ticks(count, 1).map((power) => 10 ** power);
  return scale;
}

/** From the power of ten below `low` to that above `high`. */
const decades = (low, high) => [10 ** Math.floor(Math.log10(low)), 10 ** (Math.floor(Math.log10(high)) + 1)];

/** An axis is {domain, title, text}, and perhaps {isLog, leastStep}. */
function axes(x, y, xAxis, yAxis, width, height) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const upright = (value) => [
    svg("line", { class: "grid", x1: x(value), x2: x(value), y1: xAxis.isLog ? MARGIN.top : bottom, y2: bottom + 4 }),
    x(value) < width - 20 && svg("text", { x: x(value), y: bottom + 17, "text-anchor": "middle" }, xAxis.text(value)),
  ];
  const level = (value) => [
    svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, yAxis.text(value)),
  ];
  return [
    x.ticks(Math.max(width / 110, 2), xAxis.leastStep).map(upright),
    y.ticks(yAxis.isLog ? 8 : 5, yAxis.leastStep).map(level),
    svg("text", { x: (MARGIN.left + right) / 2, y: height - 3, "text-anchor": "middle" }, xAxis.title),
    svg("text", { x: 0, y: 11 }, yAxis.title),
  ];
}

/** A rectangle between two values on each axis, which is never too thin to see. Null if it is out of view. */
function spanning(x, y, [left, right], [bottom, top], attributes) {
  if (x(right) < MARGIN.left || x(left) > x.end) return null;
  const [width, height] = [Math.max(x(right) - x(left), 0.75), Math.max(y(bottom) - y(top), 0.75)];
  const edges = width > 4 && height > 3 && attributes.class.match(/mark|track/) ? " edged" : "";
  return svg("rect", { x: x(left), y: y(top), width, height, ...attributes, class: attributes.class + edges });
}

/** Calls `zoom` with the ends of each drag across `surface`, in pixels. */
function watchDrags(surface, zoom) {
  surface.addEventListener("pointerdown", (down) => {
    const { left, height } = surface.getBoundingClientRect();
    const brush = svg("rect", { class: "brush", y: MARGIN.top, height: height - MARGIN.top - MARGIN.bottom });
    const ends = (event) => [down.clientX - left, event.clientX - left].sort((a, b) => a - b);
    const drag = new AbortController();
    const follow = (event) => {
      const [from, to] = ends(event);
      surface.append(filled(brush, { x: from, width: to - from }, []));
    };
    const finish = (event) => {
      const [from, to] = ends(event);
      drag.abort();
      brush.remove();
      if (event.type === "pointerup" && to - from > 6) zoom(from, to);
    };
    addEventListener("pointermove", follow, { signal: drag.signal });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, finish, { signal: drag.signal });
  });
}

/**
 * `draw(x, y)` gives the marks, and `drawPicked(x, y, step)` those that show the chosen step. A mark with a data-step
 * can be pointed at. Dragging zooms into a linear x axis.
 */
function chart({ label, height, xAxis, yAxis, draw, drawPicked }) {
  const surface = svg("svg", { height, role: "img", "aria-label": label });
  const reset = html("button", { hidden: "" }, "Show all");
  const frame = html("div", { class: xAxis.isLog ? "chart" : "chart zooms" }, surface, reset);
  const outlines = svg("g");
  let [domain, x, y] = [xAxis.domain, null, null];

  const showPicked = () => x && replaceContent(outlines, picked && drawPicked(x, y, picked));
  const redraw = () => {
    const width = frame.clientWidth;
    const [inner, tall] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
    if (inner <= 0) return;
    x = (xAxis.isLog ? logScale : linearScale)(domain, [MARGIN.left, MARGIN.left + inner]);
    x.end = MARGIN.left + inner;
    y = (yAxis.isLog ? logScale : linearScale)(yAxis.domain, [MARGIN.top + tall, MARGIN.top]);
    const box = { x: MARGIN.left, y: MARGIN.top - 6, width: inner, height: tall + 7 };
    const clipped = svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, draw(x, y), outlines);
    surface.setAttribute("width", width);
    replaceContent(surface, axes(x, y, xAxis, yAxis, width, height), clipped);
    reset.hidden = domain === xAxis.domain;
    showPicked();
  };
  const zoomTo = (next) => {
    domain = next;
    redraw();
  };
  if (!xAxis.isLog) {
    const within = (place) => Math.min(Math.max(x.invert(place), domain[0]), domain[1]);
    watchDrags(surface, (from, to) => within(to) > within(from) && zoomTo([within(from), within(to)]));
  }
  reset.addEventListener("click", () => zoomTo(xAxis.domain));
  new ResizeObserver(redraw).observe(frame);
  onPick(showPicked);
  return frame;
}

const stepAxis = () => ({ domain: [-0.5, steps.length - 0.5], title: "step", text: String, leastStep: 1 });

/** `columns` are [heading, width, the class of its cells, and what a cell holds for a step]. */
function stepTable(shown, columns) {
  const titled = (step) => html("span", { class: "titled" }, dot(step.kind), cutName(step.title));
  const all = [
    ["Step", "52px", "number soft", (step) => String(step.number)],
    ["Layer", "auto", "", titled],
    ...columns,
  ];
  const heading = ([text, width, kind]) =>
    html("th", { class: kind.includes("number") && "number", style: `width: ${width}` }, text);
  const cells = (step) => all.map(([, , kind, cell]) => html("td", { class: kind }, cell(step)));
  const rows = shown.map((step) => html("tr", { "data-step": step.number }, cells(step)));
  onPick(() => rows.forEach((row, i) => row.classList.toggle("picked", shown[i] === picked)));
  return html("table", {}, html("tr", {}, all.map(heading)), rows);
}
