// Where the time goes: by kind, in running order, and the slowest steps.

function timeByKind() {
  const parts = kindsAmong(steps)
    .map((kind) => [kind, KINDS[kind].label, sum(steps, (step) => (step.kind === kind ? step.ms : 0))])
    .sort((a, b) => b[2] - a[2]);
  parts.push(["line", "Outside all steps", profile.outside_ms]);
  const share = ([key, , ms]) => html("div", { style: `${coloured(key)} flex: ${(100 * ms) / totalMs}` });
  return [
    html("div", { class: "shares" }, parts.map(share)),
    legend(parts.map(([key, label, ms]) => [key, label, percentText(ms / totalMs)])),
  ];
}

function timeline() {
  let elapsed = 0;
  const spans = steps.map((step) => [elapsed, (elapsed += step.ms)]);
  const column = (x, y, step, kind, top) =>
    spanning(x, y, spans[step.number], [0, top], { class: kind, style: coloured(step.kind), "data-step": step.number });
  const ran = steps.filter((step) => step.ms > 0);
  return chart({
    label: "The steps in running order",
    height: 230,
    xAxis: {
      domain: [0, elapsed || 1],
      title: "time within a call, with all the runs of a step together",
      text: timeText,
    },
    yAxis: { domain: [0, 1], title: "share of the hardware's limit", text: (share) => `${Math.round(100 * share)}%` },
    draw: (x, y) => [
      ran.map((step) => column(x, y, step, "track", 1)),
      ran.map((step) => step.nearness && column(x, y, step, "mark", Math.min(step.nearness, 1))),
    ],
    drawPicked: (x, y, step) => spanning(x, y, spans[step.number], [0, 1], { class: "outline" }),
  });
}

const nearnessMeter = (step) =>
  step.nearness === null ? "" : meter(step.kind, step.nearness, `${step.time.bound} ${percentText(step.nearness)}`);

function showTime(section) {
  if (!profile) return section.append(notice(data.why_no_profile));
  const slowest = topSteps(10, (step) => step.ms);
  filled(section, {}, [
    html(
      "p",
      {},
      "Each step is as wide as its time, and is filled as far as it reaches the hardware's limit, so the pale ",
      "area is the most that faster kernels could save. Drag to zoom, and click a step anywhere on the page.",
    ),
    timeByKind(),
    timeline(),
    html("h3", {}, "The slowest steps"),
    stepTable(slowest, [
      ["Tactic", "24%", "cut soft", (step) => step.tactic],
      ["Time", "80px", "number", (step) => timeText(step.ms)],
      ["Share", "64px", "number", (step) => percentText(step.ms / totalMs)],
      ["Of its limit", "184px", "number", nearnessMeter],
    ]),
  ]);
}
