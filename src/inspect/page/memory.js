// Each temporary as a rectangle: the steps that it lives through, and the bytes of the arena that it takes.

function showMemory(section) {
  let total = 0;
  const blocks = engine.arenas.flatMap((arena) => {
    const base = total;
    total += arena.bytes;
    return arena.blocks.map((block) => ({ ...block, offset: base + block.offset }));
  });
  const unplanned = steps.filter((step) => step.result_bytes === null && step.kind !== "interpreted").length;
  const remark = unplanned > 0 && ` Left out: ${countText(unplanned, "step")} whose sizes the data decides.`;
  if (blocks.length === 0) return section.append(html("p", { class: "notice" }, "No kernel needs an arena.", remark));

  const rectangle = (x, y, block, attributes) =>
    spanning(
      x,
      y,
      [block.first_step - 0.5, block.last_step + 0.5],
      [block.offset, block.offset + block.bytes],
      attributes,
    );
  const mark = (block) => ({
    class: block.scratch ? "mark scratch" : "mark",
    style: coloured(steps[block.owner].kind),
    "data-step": block.owner,
  });
  const arenas = engine.arenas.length > 1 ? `${engine.arenas.length} arenas, drawn one above the other` : "one arena";
  section.append(
    html(
      "p",
      {},
      `${bytesText(sum(blocks, (block) => block.bytes))} of temporaries share ${bytesText(total)} in ${arenas}. `,
      "Each lives from the step that writes it to the last that reads it. Pale ones are a kernel's scratch memory. ",
      "Inputs, outputs and weights lie elsewhere.",
      remark,
    ),
    kindLegend(blocks.map((block) => steps[block.owner])),
    chart({
      label: "The memory plan",
      height: 320,
      xAxis: stepAxis(),
      yAxis: { domain: [0, total], title: "place in the arena", text: bytesText, leastStep: 1 },
      draw: (x, y) => blocks.map((block) => rectangle(x, y, block, mark(block))),
      drawPicked: (x, y, step) =>
        blocks
          .filter((block) => block.owner === step.number)
          .map((block) => rectangle(x, y, block, { class: "outline" })),
    }),
  );
}
