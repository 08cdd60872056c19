// The expected error against the labels given.

function ticks(most, wanted) {
  const rough = most / wanted;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((each) => each * unit >= rough);
  return Array.from({ length: Math.ceil(most / step - 1e-9) + 1 }, (_, i) => i * step);
}

function chart(curve, width) {
  const [height, left, bottom, top, right] = [300, 52, 44, 12, 20];
  const xs = ticks(Math.max(10, curve.at(-1)[0]), width > 500 ? 7 : 4);
  const ys = ticks(Math.max(...curve.map((point) => point[3])) || 1, 5);
  const x = (value) => left + ((width - left - right) * value) / xs.at(-1);
  const y = (value) => height - bottom - ((height - bottom - top) * value) / ys.at(-1);
  const path = (column) => curve.map((point) => `${x(point[0])},${y(point[column])}`);
  const [labels, error, low, high] = curve.at(-1);
  const text = `The expected error is ${errorText(error)} after ${plural(labels, "label")}`;
  return h("svg.chart", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": text },
    ys.map((value) => [h("line.rule", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
      h("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, app.status.task === "number" ? amount(value) : `${amount(100 * value)}%`)]),
    xs.map((value) => h("text", { x: x(value), y: height - bottom + 18, "text-anchor": "middle" }, count(value))),
    h("text", { x: (left + width - right) / 2, y: height - 4, "text-anchor": "middle" }, "labels given"),
    h("path.band", { d: `M${[...path(3), ...path(2).reverse()].join("L")}Z` }),
    h("line.reach", { x1: x(labels), x2: x(labels), y1: y(low), y2: y(high) }),
    h("path.trend", { d: `M${path(1).join("L")}` }),
    h("circle", { cx: x(labels), cy: y(error), r: 4.5 }, h("title", null, text)));
}

const figure = (value, title, note) => h(".figure", null, h("span.muted", null, title), h("strong", null, value), h("span.muted", null, note));

function progressView(root) {
  const draw = () => load(root, "progress", {}, ({ curve, warnings }) => {
    const { estimate, labels, rows, task } = app.status;
    const meaning = { classes: "the share of the other rows that the model gets wrong", tags: "how far the model's tags are from the true ones, as 1 − F1", number: "the model's typical miss, in the number's own units" }[task];
    return [
      heading("Progress", `The expected error is ${meaning}. Stop when it is low enough, or no longer falls.`, task === "classes" && estimate && button("Check it", () => show("check"), "primary")),
      estimate && curve.length ? [
        h(".figures", null,
          figure(errorText(estimate.error), "Expected error", `likely from ${errorText(estimate.low)} to ${errorText(estimate.high)}`),
          figure(count(labels), "Your labels", `of ${plural(rows, "row")}`),
          task === "classes" && figure(`about ${amount(Math.round(estimate.error * (rows - labels)))}`, "Rows likely wrong", "only a check can prove it")),
        h(".card.padded", null, chart(curve, Math.max(280, root.clientWidth - 42)), h("p.hint", null, "The line is the estimate, and the band its 90% interval.")),
      ] : empty("No estimate yet", task === "classes" ? "It comes once most classes have three labels." : "It comes with the tenth label.", button("Label", () => show("label"), "primary")),
      warnings.length > 0 && section("Worth knowing", "", warnings.map((text) => h(".notice", null, sentence(text)))),
    ];
  });
  draw();
  return { onNewModel: draw };
}
