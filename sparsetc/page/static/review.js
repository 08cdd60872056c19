// The labels that look wrong, and every earlier answer.

function reviewView(root, { name = "" }) {
  const suspects = h("", null, waiting("Comparing each label with the others"));
  const answers = h("");
  const from = ["review", { name }];
  const menu = app.status.task !== "number" && nameMenu(`Show one ${noun()}`, name, (next) => show("review", { name: next }, "select"), "All answers");

  function suspect(card) {
    const settle = (label) => async () => {
      if (!(await record([[card, { label, reviewed: "yes" }]], () => show(...from)))) return;
      toast("Saved as ", chip(label, "given"));
      const next = element.nextElementSibling ?? element.previousElementSibling;
      element.remove();
      if (next) next.querySelector("button").focus();
      else show(...from);
    };
    const element = h(".tile", { "data-row": card.row }, summary(card),
      h(".choices", null,
        button(["Keep ", chip(card.label, "given")], settle(card.label), "small"),
        button(["Change to ", chip(card.guess)], settle(card.guess), "small")),
      h("footer", null, h("span.key", null, own(card.key)), button("Open", () => show("label", { row: card.row, from }), "small")));
    return element;
  }

  fill(root, heading("Review", "A wrong label misleads the model about the rows around it."),
    section("Labels that look wrong", "The other labels disagree with these. You know the data, so keep any that are right.", suspects),
    section("Your answers", "", menu && h(".row", null, menu), answers));
  load(suspects, "suspects", {}, ({ cards }) => (cards.length ? grid(cards.map(suspect)) : h("p.quiet", null, "None look wrong.")));
  load(answers, "answers", { name }, ({ cards, total }) => (total
    ? [h("p.muted", null, total > cards.length ? `The latest ${cards.length} of ${count(total)}. Search finds any other.` : plural(total, "answer")), grid(cards.map((card) => openingTile(card, from)))]
    : h("p.quiet", null, "None yet.")));
  return { changesModel: true };
}
