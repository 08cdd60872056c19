// A check: random rows, labelled with the model's guess hidden, until they prove a certificate.

function certificateOf({ certificate, precision, perClass, confidence, unlabelled, checked }, { isFull }) {
  const promise = `at least ${percent(precision)}${perClass ? " in each class" : ""}`;
  if (!certificate?.accepted) {
    const more = certificate?.n_more;
    const isHopeless = certificate && more == null && checked >= 30;
    const left = isHopeless ? "So far the model looks too weak to prove that. Label more rows, or ask for less." : more && checked >= 10 ? `About ${amount(more)} more may do.` : "It takes a hundred or so.";
    return h(".notice.proof", null, h("", null, h("strong", null, `${plural(checked, "row")} checked`), h("p", null, `To prove that ${promise} are right. ${left}`)), more && meter(checked / (checked + more)));
  }
  const least = certificate.byClass.filter(([, , total]) => total).toSorted((a, b) => a[1] / a[2] - b[1] / b[2]);
  const line = ([name, accepted, total]) => h("tr", null, h("th", { scope: "row" }, own(name)), h("td", null, meter(accepted / total), `${count(accepted)} of ${count(total)}`));
  return h(".certificate", null,
    h("h2", null, "Certified"),
    h("p", null, h("strong", null, `${count(certificate.accepted)} of the ${count(unlabelled)} rows`), ` that the model labelled are accepted. With ${percent(confidence)} confidence, ${promise} of those are right.`),
    h("p.muted", null, `The check found ${percent(certificate.error)} of ${plural(certificate.checked, "random row")} wrong.`, certificate.accepted < 0.95 * unlabelled && " More checks may accept more."),
    h("details", { open: isFull }, h("summary", null, "What is accepted of each class"), h(".scroller", null, h("table", null, h("tbody", null, least.map(line))))),
    !isFull && button("Finish", () => show("finish"), "primary"));
}

function checkView(root) {
  let state = null;
  let current = null;
  const proof = h("");
  const reload = () => load(h(""), "check", {}, (found) => void draw(found));

  async function send(name, body) {
    const found = await change(name, body, reload);
    if (found) draw(found);
    return found;
  }

  const answer = async (label) => (await send("answer-check", { row: state.card.row, label })) && toast("Saved as a check");
  const withdraw = () => (state?.last == null ? toast("Nothing to undo") : send("answer-check", { row: state.last, label: null }));

  function start(hasEnded) {
    const precision = h("select.field", { id: "precision" }, [0.8, 0.9, 0.95, 0.98, 0.99].map((value) => h("option", { value, selected: value === 0.95 }, percent(value))));
    const perClass = h("input", { type: "checkbox" });
    const onsubmit = (event) => (event.preventDefault(), send("begin-check", { precision: Number(precision.value), perClass: perClass.checked }));
    current = state = null;
    fill(root, heading("Check the model", "You label random rows without seeing its guess. That proves how right it is, and ends in a certificate."),
      hasEnded && h(".notice", null, "The labels have changed since the last check, so it no longer holds. Its answers are kept."),
      app.status.hasModel ? h("form.card.padded.form", { onsubmit },
        h("label", { for: "precision" }, "How many of the accepted labels must be right?"), precision,
        h("label.row", null, perClass, "In every class, even a rare one. This takes many more checks."),
        h("p.muted", null, app.status.estimate && `The model expects to be right on ${percent(1 - app.status.estimate.error)} of the rows. `, "Finish labelling first: any new label changes the model, and ends the check."),
        h("button.button.primary", { type: "submit" }, "Begin the check"))
        : empty("There is no model yet", "Label rows of two classes first.", button("Label", () => show("label"), "primary")));
  }

  function draw(found) {
    if (!found.isActive) return start(found.hasEnded);
    state = found;
    current = state.card && picker(state.card, answer);
    fill(root, heading("Check: which class is this?", "", button("Change the promise", () => start(false), "small")), fill(proof, certificateOf(state, {})),
      state.card && h(".desk", null, fullCard(state.card, h("span.muted", null, "The model's guess is hidden")),
        h(".panel", null, current.element, h(".actions", null, button("Cannot tell", () => answer("")), button("Undo", withdraw, "", "Ctrl Z")),
          h("p.hint", null, "A row that you cannot tell counts as the model's mistake."))));
    root.focus({ preventScroll: true });
  }

  reload();
  return {
    onKey: (event) => current?.onKey(event),
    onUndo: withdraw,
    onNewModel: () => (state ? load(proof, "check", {}, (found) => found.isActive && certificateOf(found, {})) : root.querySelector("form") || reload()),
  };
}
