// The downloads.

function downloadButton(text, name, kind) {
  const element = button(text, async () => {
    if (element.ariaBusy) return;
    fill(element, h("span.spinner"), "Preparing").ariaBusy = "true";
    try {
      const href = URL.createObjectURL(await (await request("download", { name })).blob());
      h("a", { href, download: `${app.status.name.replace(/\..*/, "")}-${name}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      setAlert("download", "");
    } catch (error) {
      setAlert("download", `The download failed: ${error.message}.`);
    }
    fill(element, text).ariaBusy = null;
  }, kind);
  return element;
}

function finishView(root) {
  const { hasModel, hasExcel, answersFile, task } = app.status;
  const proof = h("");
  const offer = (title, text, ...buttons) => h(".card.padded.offer", null, h("h2", null, title), h("p.muted", null, text), h(".row", null, buttons));
  const uncertified = () => h(".notice", null, h("span", null, "The model's labels are not certified. A check proves how many are right."), button("Check", () => show("check"), "small"));
  const draw = () => task === "classes" && hasModel && load(proof, "check", {}, (found) => (found.certificate?.accepted ? certificateOf(found, { isFull: true }) : uncertified()));
  fill(root, heading("Finish", ["Your answers are already saved in ", own(answersFile), "."]),
    hasModel ? [h(".offers", null,
      offer("The labelled file", `Every row with its label: yours where you gave one, and else the model's.${task === "classes" ? " The column trusted marks yours and the certified ones." : ""}`,
        downloadButton("Download CSV", "labelled.csv", "primary"), hasExcel && downloadButton("For Excel", "labelled.xlsx")),
      offer("The report", "One page on the model's accuracy and mistakes, to pass on.", downloadButton("Download the report", "report.html")),
      offer("The model", "For new rows, with sparsetc predict. It holds your data's values, so guard it.", downloadButton("Download the model", "model.stc"))), proof]
      : empty("There is no model yet", "Label some rows first.", button("Label", () => show("label"), "primary")));
  draw();
  return { onNewModel: draw, redrawsWithModel: !hasModel };
}
