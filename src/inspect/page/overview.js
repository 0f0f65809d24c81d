// The heading and the few numbers that sum an engine up.

function accuracyTile({ error, max_error: limit, share }) {
  const measured = error === null ? "error not measured" : `error ${errorText(error)} of at most ${limit}`;
  return ["Precision", engine.precision, `${percentText(share)} of the multiply-adds; ${measured}`];
}

function showOverview(header) {
  const layers = new Set(steps.flatMap((step) => step.layers.map((layer) => layer.name)));
  const operations = sum(steps, (step) => (step.time ?? step).operations ?? 0);
  const threads = profile?.limits ? ` with ${countText(profile.limits.threads, "thread")}` : "";
  const tiles = [
    profile && ["One call", timeText(profile.median_ms), `median of ${countText(profile.calls, "call")}`],
    ["Steps", steps.length.toLocaleString("en"), `for ${countText(layers.size, "layer")} of the model`],
    [
      "Work",
      withPrefix(operations, "OP"),
      profile ? `at ${withPrefix((1e3 * operations) / profile.median_ms, "OP/s")}` : "with each step run once",
    ],
    ["Weights", bytesText(data.weight_bytes), "in the engine's file"],
    ["Arena", bytesText(sum(engine.arenas, (arena) => arena.bytes)), "for each context"],
    engine.accuracy ? accuracyTile(engine.accuracy) : ["Precision", engine.precision, "the model's own arithmetic"],
  ];
  const tile = ([label, figure, remark]) => html("div", { class: "tile" }, label, html("b", {}, figure), remark);
  const inputs = data.made_up_inputs ? "made-up inputs" : "your inputs";
  document.title = `${data.title} · Ingot`;
  header.append(
    html("div", { class: "brand" }, `Ingot ${data.version}`),
    html("h1", {}, data.title),
    html(
      "p",
      {},
      `For ${data.hardware}${threads}, on ${inputs}`,
      data.shapes && [": ", html("bdi", { class: "mono" }, data.shapes)],
    ),
    html("div", { class: "tiles" }, tiles.filter(Boolean).map(tile)),
  );
}
