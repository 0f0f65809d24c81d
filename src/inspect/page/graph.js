// The graph as rows in running order. Each tensor runs down a lane until its last reader. Only the rows in view exist.

const ROW_HEIGHT = 34;

/** The further out lanes are, the closer together, so that any number fits. */
const laneCentre = (lane) => 18 + (17 * lane) / (1 + lane / 12);

/** A row is a step or a port, with the rows that it reads. An input stands just before its first reader. */
function graphRows() {
  const rows = [];
  const add = (row) => (rows.push(Object.assign(row, { place: rows.length, lastReader: rows.length })), row);
  const [inputRows, stepRows] = [[], []];
  const inputRow = (i) => (inputRows[i] ??= add({ role: "input", port: engine.inputs[i], reads: [] }));
  const makers = engine.outputs.map(() => []);
  for (const step of steps) {
    const reads = [...step.reads_steps.map((number) => stepRows[number]), ...step.reads_inputs.map(inputRow)];
    stepRows.push(add({ step, reads }));
    for (const i of step.gives_outputs) makers[i].push(stepRows.at(-1));
  }
  engine.inputs.forEach((_, i) => inputRow(i));
  engine.outputs.forEach((port, i) => add({ role: "output", port, reads: makers[i] }));
  for (const row of rows) {
    for (const source of row.reads) source.lastReader = row.place;
  }
  return { rows, stepRows };
}

/** A row takes over the lane of a tensor that it is the last to read, or else the first free one. Returns how many. */
function assignLanes(rows) {
  const busyUntil = [];
  for (const row of rows) {
    const ending = row.reads.filter((source) => source.lastReader === row.place);
    const free = busyUntil.findIndex((place) => place < row.place);
    row.lane = ending.length > 0 ? least(ending, (source) => source.lane) : free >= 0 ? free : busyUntil.length;
    busyUntil[row.lane] = row.lastReader;
  }
  return busyUntil.length;
}

/** What only prepares the operands would push the op that matters out of sight. */
function opsFromAnchor({ ops, kind }) {
  const anchor = ops.findIndex((op) => KINDS[kind].ops.includes(op));
  return (anchor > 1 ? ["…", ...ops.slice(anchor)] : ops).join(" ");
}

function rowCells({ step, port, role }, slowestMs) {
  if (port) {
    return [
      html("span"),
      html("span", { class: "titled" }, html("span", { class: "chip" }, role), cutName(port.name)),
      html("span"),
      html("span", { class: "cut mono soft" }, typeText(port)),
    ];
  }
  const others = step.layers.length - 1;
  return [
    html("span", { class: "number soft" }, String(step.number)),
    html(
      "span",
      { class: "titled" },
      Array.from({ length: Math.min(step.depth, 8) }, () => html("span", { class: "nest" })),
      step.region && html("span", { class: "chip" }, step.region),
      cutName(step.title),
      others > 0 && html("span", { class: "chip" }, `+${others}`),
    ),
    html("span", { class: "cut mono" }, opsFromAnchor(step)),
    html("span", { class: "cut mono soft" }, step.result),
    html("span", { class: "soft" }, step.precision),
    step.time &&
      (step.time.runs > 0
        ? meter(step.kind, step.ms / slowestMs, timeText(step.ms))
        : html("span", { class: "number soft" }, "did not run")),
  ];
}

/** Calls `changed` with the set of steps that match, or null if the field is empty. Enter goes to the next. */
function searchField(changed) {
  const texts = steps.map((step) =>
    [...step.layers.flatMap(Object.values), ...step.ops, step.tactic, step.precision].join(" ").toLowerCase(),
  );
  const input = html("input", { type: "search", placeholder: "Find a layer, an op or a tactic", "aria-label": "Find" });
  const status = html("span", { class: "soft", role: "status" });
  let found = [];
  const goTo = (place) => {
    status.textContent = found.length > 0 ? `${place + 1} of ${found.length}` : input.value && "No step matches";
    if (found.length > 0) pick(found[place]);
  };
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    found = wanted ? steps.filter((step) => texts[step.number].includes(wanted)) : [];
    changed(wanted ? new Set(found) : null);
    goTo(0);
  });
  input.addEventListener("keydown", ({ key, shiftKey }) => {
    const place = Math.max(found.indexOf(picked), shiftKey ? 0 : -1);
    if (key === "Enter") goTo((place + (shiftKey ? found.length - 1 : 1)) % found.length);
  });
  return html("div", { class: "search" }, input, status);
}

function showGraph(section) {
  const { rows, stepRows } = graphRows();
  const lanes = assignLanes(rows);
  const gutter = laneCentre(lanes - 1) + 8;
  const slowestMs = largest(steps, (step) => step.ms);
  const [x, y] = [(row) => laneCentre(row.lane), (row) => (row.place + 0.5) * ROW_HEIGHT];
  const content = html("div", {
    class: "rows",
    style: `height: ${rows.length * ROW_HEIGHT}px; --last-column: ${profile ? 124 : 0}px`,
  });
  const scroller = html("div", { class: "scroller", tabindex: 0, "aria-label": "The steps" }, content);
  let matches = null;

  const edge = (from, to) => {
    const turn = y(to) - ROW_HEIGHT;
    const d = `M${x(from)} ${y(from)}V${turn}C${x(from)} ${y(to) - 8} ${x(to)} ${turn + 8} ${x(to)} ${y(to)}`;
    return svg("path", { d, class: (from.step === picked || to.step === picked) && "picked" });
  };
  const knot = (row) =>
    svg("circle", {
      cx: x(row),
      cy: y(row),
      r: row.port ? 4 : 6,
      class: row.port && "port",
      style: coloured(row.step?.kind ?? "port"),
    });
  const line = (row) =>
    html(
      "div",
      {
        class: `row${row.step === picked ? " picked" : ""}${matches && !matches.has(row.step) ? " dimmed" : ""}`,
        style: `top: ${row.place * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px; padding-left: ${gutter}px`,
        "data-step": row.step?.number,
      },
      rowCells(row, slowestMs),
    );
  const redraw = () => {
    const first = Math.max(Math.floor(scroller.scrollTop / ROW_HEIGHT) - 10, 0);
    const shown = rows.slice(first, first + 40);
    const end = first + shown.length;
    // Of a tensor's edges that leave the view, one stands for all.
    const shows = (from, to) =>
      from.place < end && (to.place <= end || to.place === from.lastReader || to.step === picked);
    const edges = rows
      .slice(first)
      .flatMap((to) => to.reads.filter((from) => shows(from, to)).map((from) => edge(from, to)));
    edges.sort((a, b) => a.classList.length - b.classList.length);
    const [top, height] = [first * ROW_HEIGHT, shown.length * ROW_HEIGHT];
    const frame = { width: gutter, height, viewBox: `0 ${top} ${gutter} ${height}`, style: `top: ${top}px` };
    replaceContent(content, shown.map(line), svg("svg", frame, edges, shown.map(knot)));
  };

  onPick(() => {
    const top = stepRows[picked.number].place * ROW_HEIGHT - scroller.scrollTop;
    if (top < 0 || top > scroller.clientHeight - ROW_HEIGHT) scroller.scrollTop += top - scroller.clientHeight / 2;
    redraw();
  });
  scroller.addEventListener("scroll", redraw);
  scroller.addEventListener("keydown", (event) => {
    const next = steps[picked?.number + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    pick(next);
  });
  section.append(
    html(
      "p",
      {},
      "One row for each kernel, in running order. A line is a tensor on its way to those that read it, and ",
      "+2 says that two more of your layers are fused into the kernel.",
    ),
    searchField((found) => {
      matches = found;
      redraw();
    }),
    kindLegend(steps),
    scroller,
  );
  redraw();
}
