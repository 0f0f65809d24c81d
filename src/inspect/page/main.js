// Draws the page. Whatever has a data-step chooses that step when it is clicked.

function stepUnder(event) {
  return steps[event.target.closest?.("[data-step]")?.getAttribute("data-step")];
}

function showTooltip(event) {
  const tooltip = document.getElementById("tooltip");
  const step = event.target.closest?.(".chart") && stepUnder(event);
  tooltip.hidden = !step;
  if (!step) return;
  const figures = {
    errors: errorSeries.map(
      ({ precision }, i) => step.errors[i] !== null && `${precision} ${errorText(step.errors[i])}`,
    ),
    memory: [
      step.result_bytes && `result ${bytesText(step.result_bytes)}`,
      step.scratch_bytes && `scratch ${bytesText(step.scratch_bytes)}`,
    ],
  }[event.target.closest("section").id] ?? [
    timeText(step.ms),
    step.nearness && `${percentText(step.nearness)} of its limit`,
  ];
  replaceContent(
    tooltip,
    html("b", {}, html("bdi", {}, step.title)),
    [`step ${step.number}`, ...figures].filter(Boolean).join(" · "),
  );
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20), 0)}px`;
  tooltip.style.top = `${event.clientY + 18}px`;
}

const parts = {
  overview: showOverview,
  time: showTime,
  graph: showGraph,
  roofline: showRoofline,
  memory: showMemory,
  errors: showErrors,
};
for (const [id, show] of Object.entries(parts)) show(document.getElementById(id));

const details = document.getElementById("details");
onPick(() => showDetails(details));
addEventListener("pointermove", showTooltip);
addEventListener("click", (event) => stepUnder(event) && pick(stepUnder(event)));
details.hidden = steps.length === 0;
if (steps.length > 0) {
  pick(topSteps(1, (step) => step.ms)[0] ?? steps[0]);
  document.querySelector(".scroller").scrollTop = 0;
}
