// One row at a time.

function labelView(root, { row, from }) {
  let card = null;
  let current = null;

  async function answer(label) {
    const found = await record([[card, { label }]], () => open({ row: card.row }));
    if (!found) return;
    toast(...(label ? ["Saved as ", chip(found.labels[0], "given")] : ["Skipped"]));
    if (from) show(...from);
    else draw(found.card);
  }

  // A row that has a label keeps it.
  const skip = () => (card.label ? (from ? show(...from) : open({})) : answer(""));

  function draw(next) {
    card = next;
    if (!card) {
      current = null;
      return fill(root, empty("Every row has been seen", "Look over the answers, or download the result.", button("Finish", () => show("finish"), "primary")));
    }
    current = picker(card, answer);
    const nearest = h(".nearest");
    const title = { classes: "Which class is this?", tags: "Which tags apply?", number: "What is its number?" }[app.status.task];
    const intro = app.status.labels < 3 && "Answer a few rows, and the model begins to guess. It then asks about those that teach it most.";
    fill(root, heading(title, intro),
      h(".desk", null,
        fullCard(card, card.label && h("span", null, "Now ", chip(card.label, "given")), card.struckFrom && !card.label && h("span", null, "Not ", chip(card.struckFrom))),
        h(".panel", null, current.element, h(".actions", null, button(card.label ? "Keep" : "Skip", skip, "", "→"), button("Undo", undo, "", "Ctrl Z"))),
        nearest));
    root.focus({ preventScroll: true });
    if (app.status.hasModel) {
      load(nearest, "nearest", { row: card.row }, ({ cards }) => cards.length > 0 && section("Nearest labelled rows", "", grid(cards.map((each) => openingTile(each)))));
    }
  }

  const open = (query) => load(h(""), "card", query, (found) => void (root.isConnected && draw(found.card)));
  open(row == null ? {} : { row });
  return {
    changesModel: true,
    onKey(event) {
      if (card && event.key === "ArrowRight") skip();
      else current?.onKey(event);
    },
  };
}
