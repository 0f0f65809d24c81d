// How far each step's result is from float32, and the steps at which that grows most.

const SERIES_COLOURS = ["product", "convolution", "elementwise"];

/** The error that a step adds to the largest among those that it reads, taking the two to be independent. */
function addedErrors(series) {
  const carried = [];
  return steps.map((step) => {
    const before = Math.max(
      largest(step.reads_steps, (number) => carried[number]),
      0,
    );
    const own = step.errors[series];
    carried.push(own ?? before);
    return own > before && !step.isDecided ? Math.sqrt(own ** 2 - before ** 2) : 0;
  });
}

function errorChart(finite) {
  const domain = decades(Math.max(least(finite, Number), largest(finite, Number) / 1e7), largest(finite, Number));
  const measured = errorSeries.map((_, i) => steps.filter((step) => step.errors[i] > 0));
  const height = (y, error) => y(Math.min(Math.max(error, domain[0]), domain[1]));
  const curve = (x, y, some, i) => {
    const points = some.map((step) => [x(step.number), height(y, step.errors[i])]);
    const style = coloured(SERIES_COLOURS[i]);
    const hasRoom = x(1) - x(0) > 8 || some.length < 20;
    return [
      svg("polyline", { class: "series", style, points: points.join(" ") }),
      hasRoom &&
        points
          .filter(([cx]) => cx > 0 && cx < x.end)
          .map(([cx, cy]) => svg("circle", { class: "mark", style, cx, cy, r: 3 })),
    ];
  };
  const target = (x, y, { number, isDecided }) =>
    spanning(x, y, [number - 0.5, number + 0.5], domain, { class: isDecided ? "veil" : "target", "data-step": number });
  return chart({
    label: "The error of each step",
    height: 300,
    xAxis: stepAxis(),
    yAxis: { domain, isLog: true, title: "relative error", text: (error) => errorText(error).replace(".0e", "e") },
    draw: (x, y) => [measured.map((some, i) => curve(x, y, some, i)), steps.map((step) => target(x, y, step))],
    drawPicked: (x, y, { number }) =>
      svg("line", { class: "outline", x1: x(number), x2: x(number), y1: y(domain[0]), y2: y(domain[1]) }),
  });
}

function errorExplanation() {
  const meaning = "The relative L2 error of each step's result, to which all the steps before it contribute. ";
  const advice = data.made_up_inputs && " Made-up inputs tell less than real ones: give some with --inputs.";
  if (engine.precision === "fp32") {
    return [
      meaning,
      "This engine is in fp32, so these are trials of its graph, before the accuracy guard would widen any ",
      "layer. int8 is calibrated on the same inputs.",
      advice,
    ];
  }
  if (!["int8", "fp8"].includes(engine.precision))
    return [meaning, "It is measured against the same graph in fp32.", advice];
  return [
    meaning,
    "The engine holds no other weights than its 8-bit ones, so this shows the rounding of the activations ",
    "alone. The page of an fp32 engine shows the whole error of int8.",
    advice,
  ];
}

function showErrors(section) {
  const failed = data.errors.filter((series) => series.why_not);
  const notices = [...new Set(failed.map((series) => series.why_not))].map((reason) => {
    const precisions = failed.filter((series) => series.why_not === reason).map((series) => series.precision);
    return notice(`${precisions.join(", ")}, because ${reason}`);
  });
  const finite = steps.flatMap((step) => step.errors).filter((error) => error > 0 && error < Infinity);
  if (finite.length === 0) {
    const nothing = html("p", { class: "notice" }, "Lower precision changes no result of this engine's steps.");
    return filled(section, {}, [notices, errorSeries.length > 0 && nothing]);
  }
  const veiled =
    " Shaded steps follow a top-k, an arg max, a threshold or a random number, so they may differ with " +
    "nothing being wrong.";
  const lowest = errorSeries.length - 1;
  const added = addedErrors(lowest);
  const column = ({ precision }, i) => [
    `Error in ${precision}`,
    "104px",
    "number",
    (step) => (step.errors[i] === null ? "" : errorText(step.errors[i])),
  ];
  filled(section, {}, [
    html("p", {}, errorExplanation(), steps.some((step) => step.isDecided) && veiled),
    legend(errorSeries.map(({ precision }, i) => [SERIES_COLOURS[i], precision])),
    errorChart(finite),
    html("h3", {}, `Where the error of ${errorSeries[lowest].precision} grows most`),
    stepTable(
      topSteps(8, (step) => added[step.number]),
      [...errorSeries.map(column), ["Added here", "104px", "number", (step) => errorText(added[step.number])]],
    ),
    notices,
  ]);
}
