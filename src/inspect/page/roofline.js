// Each kernel's speed against its operations for each byte, under the limits that were measured.

const intensityOf = (step) => step.time.operations / step.time.bytes;
const speedOf = (step) => (1e3 * step.time.operations) / step.ms;
const extremeBandwidths = () => [0, -1].map((i) => profile.limits.bandwidths.at(i).bytes_per_second);

/** [label, operations in a second], for the arithmetic that these steps use. */
function ceilingsFor(shown) {
  const peaks = profile.limits.operations_per_second;
  const used = new Set(["fp32", ...shown.map((step) => (step.precision === "fp8" ? "bf16" : step.precision))]);
  const ceilings = Object.entries(peaks).filter(([precision]) => used.has(precision));
  const winograd = shown.find((step) => step.tactic.startsWith("winograd") && step.time.bound === "compute");
  if (winograd) ceilings.push(["fp32 by Winograd's method", speedOf(winograd) / winograd.nearness]);
  return ceilings.sort((a, b) => b[1] - a[1]);
}

function roofs(x, y, [left, right], ceilings) {
  const [fastest, slowest] = extremeBandwidths();
  const top = ceilings[0][1];
  const segment = (from, to, kind) =>
    svg("line", { class: kind, x1: x(from[0]), y1: y(from[1]), x2: x(to[0]), y2: y(to[1]) });
  const slope = (label, bandwidth, kind) => {
    const degrees = (Math.atan2(y(10) - y(1), x(10) - x(1)) * 180) / Math.PI;
    const at = left * 1.2;
    const transform = `translate(${x(at)} ${y(at * bandwidth)}) rotate(${degrees})`;
    return [
      segment([left, left * bandwidth], [top / bandwidth, top], kind),
      svg("text", { class: "label", y: -6, transform }, `${label}, ${withPrefix(bandwidth, "B/s")}`),
    ];
  };
  const level = ([label, peak], i) => [
    segment([peak / fastest, peak], [right, peak], i === 0 ? "roof" : "roof minor"),
    svg(
      "text",
      { class: "label", x: x(peak / fastest) + (i === 0 ? 0 : 40), y: y(peak) - 6 },
      `${label}, ${withPrefix(peak, "OP/s")}`,
    ),
  ];
  return [slope("nearest cache", fastest, "roof"), slope("main memory", slowest, "roof minor"), ceilings.map(level)];
}

function showRoofline(section) {
  if (!profile) return section.append(notice(data.why_no_profile));
  if (!profile.limits) return section.append(notice("the limits of a processor without AVX2 are unknown"));
  const shown = topSteps(Infinity, (step) => (step.time.operations > 0 ? step.ms : 0));
  if (shown.length === 0) return section.append(notice("no kernel does any arithmetic"));

  const ceilings = ceilingsFor(shown);
  const [fastest, slowest] = extremeBandwidths();
  const across = decades(
    Math.min(least(shown, intensityOf), ceilings[0][1] / fastest / 8),
    Math.max(largest(shown, intensityOf), (2 * ceilings[0][1]) / slowest),
  );
  const upwards = decades(
    Math.min(least(shown, speedOf), across[0] * slowest),
    1.5 * Math.max(largest(shown, speedOf), ceilings[0][1]),
  );
  const radius = (step) => 3 + Math.min(12, 60 / Math.sqrt(shown.length)) * Math.sqrt(step.ms / shown[0].ms);
  const circle = (x, y, step, attributes) =>
    svg("circle", { cx: x(intensityOf(step)), cy: y(speedOf(step)), r: radius(step), ...attributes });
  section.append(
    html(
      "p",
      {},
      "A kernel under a slope waits for memory, and one under a level roof for arithmetic. Larger circles take ",
      "longer. The roofs were measured on this machine, just before the steps. ",
      "Kernels that only move data are left out.",
    ),
    kindLegend(shown),
    chart({
      label: "Roofline",
      height: 420,
      xAxis: { domain: across, isLog: true, title: "operations for each byte", text: threeDigits },
      yAxis: { domain: upwards, isLog: true, title: "operations in a second", text: (speed) => withPrefix(speed, "") },
      draw: (x, y) => [
        roofs(x, y, across, ceilings),
        shown.map((step) =>
          circle(x, y, step, { class: "mark", style: coloured(step.kind), "data-step": step.number }),
        ),
      ],
      drawPicked: (x, y, step) => shown.includes(step) && circle(x, y, step, { class: "outline", r: radius(step) + 2 }),
    }),
  );
}
