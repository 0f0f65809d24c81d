// The measurements, joined step by step, and the choice of one step that all parts of the page follow.

const data = JSON.parse(document.getElementById("data").textContent);
const { engine, profile } = data;

/** The first kind with one of a step's ops is the step's. Each key is also a colour in the style sheet. */
const KINDS = {
  convolution: { label: "Convolutions", ops: ["conv"] },
  product: { label: "Matrix products", ops: ["matmul"] },
  attention: { label: "Attention", ops: ["attention"] },
  reduction: { label: "Norms, pools and sums", ops: ["pool", "reduce", "softmax", "normalize"] },
  ordering: { label: "Ordering", ops: [] },
  movement: { label: "Movement", ops: [] },
  elementwise: { label: "Elementwise", ops: [] },
  interpreted: { label: "Interpreted", ops: [] },
};
const MOVEMENT = ["reshape", "transpose", "broadcast", "slice", "concat", "pad", "gather", "copy"];
const ORDERING = ["scatter", "scan", "top_k", "search_sorted", "suppress"];

function kindOf({ ops, tactic }) {
  if (tactic === "interpreted") return "interpreted";
  const named = Object.keys(KINDS).find((kind) => KINDS[kind].ops.some((op) => ops.includes(op)));
  if (named) return named;
  if (ops.some((op) => ORDERING.includes(op))) return "ordering";
  return ops.every((op) => MOVEMENT.includes(op)) ? "movement" : "elementwise";
}

const errorSeries = data.errors.filter((series) => series.steps);

const steps = engine.steps.map((step, number) => {
  const time = profile?.steps[number];
  return {
    ...step,
    number,
    title: data.titles[number],
    kind: kindOf(step),
    time,
    ms: time?.median_ms ?? 0,
    nearness: time?.limit_ms && time.median_ms > 0 ? time.limit_ms / time.median_ms : null,
    errors: errorSeries.map((series) => (series.steps[number] === null ? null : Number(series.steps[number]))),
    isDecided: errorSeries[0]?.decided[number],
    readers: [],
  };
});
for (const step of steps) {
  step.depth = step.parent === null ? 0 : steps[step.parent].depth + 1;
  for (const number of step.reads_steps) steps[number].readers.push(step);
}

const totalMs = sum(steps, (step) => step.ms) + (profile?.outside_ms ?? 0);
const kindsAmong = (some) => Object.keys(KINDS).filter((kind) => some.some((step) => step.kind === kind));
const kindLegend = (some) => legend(kindsAmong(some).map((kind) => [kind, KINDS[kind].label]));
const topSteps = (count, value) =>
  steps
    .filter((step) => value(step) > 0)
    .sort((a, b) => value(b) - value(a) || 0)
    .slice(0, count);

function typeText({ dtype, shape, sequence, optional }) {
  return `${optional ? "optional " : ""}${sequence ? "sequence of " : ""}${dtype}[${shape.join(", ")}]`;
}

let picked = null;
const pickListeners = [];
const onPick = (listener) => pickListeners.push(listener);

function pick(step) {
  picked = step;
  for (const listener of pickListeners) listener();
}
