// All that is known of the chosen step, with its neighbours in the graph.

const MOST_NEIGHBOURS = 6;

function neighbourBoxes(some, role, ports) {
  const stepBox = (step) =>
    html("div", { class: "box titled", "data-step": step.number }, dot(step.kind), cutName(step.title));
  const portBox = (port) =>
    html("div", { class: "box titled" }, html("span", { class: "chip" }, role), cutName(port.name));
  const boxes = [...ports.slice(0, MOST_NEIGHBOURS).map(portBox), ...some.slice(0, MOST_NEIGHBOURS).map(stepBox)];
  const hidden = ports.length + some.length - boxes.length;
  return (
    boxes.length > 0 &&
    html("div", { class: "boxes" }, boxes, hidden > 0 && html("div", { class: "arrow" }, `and ${hidden} more`))
  );
}

function neighbourhood(step) {
  const before = neighbourBoxes(
    step.reads_steps.map((number) => steps[number]),
    "input",
    step.reads_inputs.map((i) => engine.inputs[i]),
  );
  const after = neighbourBoxes(
    step.readers,
    "output",
    step.gives_outputs.map((i) => engine.outputs[i]),
  );
  const layer = ({ name, op }) => html("div", {}, html("bdi", {}, name), html("span", { class: "soft" }, op));
  const fused = html(
    "div",
    { class: "fused", style: coloured(step.kind) },
    step.layers.length > 0 ? step.layers.map(layer) : step.title,
  );
  const arrow = () => html("div", { class: "arrow" }, "↓");
  return [before, before && arrow(), fused, after && arrow(), after];
}

/** `rows` are [label, text]. Those without a text are dropped, and the heading too if all are. */
function facts(heading, rows) {
  const known = rows.filter(([, text]) => text);
  const row = ([label, text]) => [html("dt", {}, label), html("dd", {}, text)];
  return known.length > 0 && [html("h3", {}, heading), html("dl", {}, known.map(row))];
}

function timeFacts({ time, ms, nearness, ...step }) {
  const { operations, bytes } = time ?? step;
  const withRate = (amount, unit) =>
    amount && withPrefix(amount, unit) + (ms > 0 ? `, at ${withPrefix((1e3 * amount) / ms, `${unit}/s`)}` : "");
  return facts(time ? "In one call" : "In one run", [
    ["Time", time && (time.runs > 0 ? `${timeText(ms)}, ${percentText(ms / totalMs)} of all` : "it did not run")],
    ["Runs", time && time.runs !== 1 && time.runs.toLocaleString("en")],
    ["Operations", withRate(operations, "OP")],
    ["Traffic", withRate(bytes, "B")],
    ["Limit", nearness && `${timeText(time.limit_ms)}, set by ${time.bound === "memory" ? "memory" : "arithmetic"}`],
    ["Reaches", nearness && percentText(nearness)],
  ]);
}

function showDetails(aside) {
  const step = picked;
  const size = (bytes) => bytes && bytesText(bytes);
  const wide = engine.accuracy?.wide_layers.find((layer) => layer.source === step.source);
  replaceContent(
    aside,
    html("div", { class: "titled soft" }, dot(step.kind), `Step ${step.number} · ${KINDS[step.kind].label}`),
    html("h2", {}, html("bdi", {}, step.title)),
    html("h3", {}, "Layers and neighbours"),
    neighbourhood(step),
    facts("Kernel", [
      ["Ops", step.ops.join(" ")],
      ["Tactic", step.tactic],
      ["Precision", wide ? `${step.precision}: ${wide.reason}` : step.precision],
      ["Device", step.placement === "device" ? engine.device : "cpu"],
      ["Result", step.result],
      ["Inside", step.region && `“${step.region}” of step ${step.parent}`],
    ]),
    timeFacts(step),
    facts("Memory", [
      ["Result", size(step.result_bytes)],
      ["Weights", size(step.weight_bytes)],
      ["Scratch", size(step.scratch_bytes)],
    ]),
    facts(
      "Error of its result",
      errorSeries.map(({ precision }, i) => [precision, step.errors[i] !== null && errorText(step.errors[i])]),
    ),
  );
}
