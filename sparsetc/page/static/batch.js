// Many rows at once: a screenful of one class, and a search.

function batchView(root, { name }) {
  const text = "These are rows that the model gives one class. Strike out the wrong ones, and confirm the rest.";
  if (!app.status.hasModel) {
    fill(root, heading("Confirm a screenful", text), empty("There is no model yet", "Label rows of two classes first.", button("Label", () => show("label"), "primary")));
    return { redrawsWithModel: true };
  }
  name = app.status.classes.includes(name) ? name : app.status.classes[0];
  const body = h("", null, waiting("Choosing rows"));
  const menu = nameMenu("The class to confirm", name, (next) => show("batch", { name: next }, "select"));
  let confirm = () => {};
  fill(root, heading("Confirm a screenful", text, menu), body);
  load(body, "batch", { name }, ({ cards }) => {
    if (!cards.length) return empty("No more rows of this class", "Choose another class.");
    const action = button("", () => confirm(), "primary");
    const update = () => fill(action, `Confirm ${count(tiles.filter((each) => !isToggled(each)).length)} as `, own(name), kbd("Ctrl ↵"));
    const tiles = cards.map((card) => togglingTile(card, "strikable", update));
    confirm = async () => {
      const again = () => show("batch", { name });
      const pairs = cards.map((card, i) => [card, isToggled(tiles[i]) ? { label: "", struck_from: name } : { label: name }]);
      if (!(await record(pairs, again))) return;
      const struck = tiles.filter(isToggled).length;
      toast(`Saved ${plural(cards.length - struck, "label")}`, struck > 0 && `. ${plural(struck, "struck row")} will come first under Label`);
      again();
    };
    queueMicrotask(() => {
      // A row below the fold would be confirmed unseen.
      const isHidden = (each) => each.getBoundingClientRect().bottom + scrollY > innerHeight - action.parentElement.offsetHeight - 12;
      while (tiles.length > 1 && isHidden(tiles.at(-1))) tiles.pop().remove();
      cards.length = tiles.length;
      update();
      if (document.activeElement === root) tiles[0].focus({ preventScroll: true });
    });
    return [grid(tiles), h(".bar", null, h("span.hint", null, "Click, or move with the arrows and press Space, to strike a row out."), button("Undo", undo), action)];
  });
  return { changesModel: true, onSubmit: () => confirm() };
}

function searchView(root, { query = "" }) {
  const body = h("", null, empty("Find examples of a " + noun(), "Search for words that its rows would have."));
  const input = h("input.field.wide", { type: "search", dir: "auto", "aria-label": "Words to search for", placeholder: "Words to search for", value: query });
  const again = () => show("search", { query: input.value });
  const submitting = (work) => (event) => (event.preventDefault(), work());
  fill(root, heading("Search", "Rows that have all of your words, the unlabelled ones first."),
    h("form.row", { onsubmit: submitting(again) }, input, h("button.button", { type: "submit" }, "Search")), body);
  queueMicrotask(() => input.focus());
  if (!query.trim()) return {};
  load(fill(body, waiting("Searching")), "search", { query }, ({ cards, total }) => {
    if (!total) return empty("No row has those words", "Try fewer, or a part of one.");
    const from = ["search", { query }];
    const found = h("p.muted", null, plural(total, "row"), total > cards.length && `, of which the first ${cards.length} are shown`);
    if (app.status.task !== "classes") return [found, grid(cards.map((card) => openingTile(card, from)))];
    const [name, names] = nameField({ "aria-label": "The class of the selected rows", placeholder: "Class", required: true });
    const action = h("button.button.primary", { type: "submit" });
    const update = () => {
      const n = tiles.filter(isToggled).length;
      fill(action, `Label ${plural(n, "row")}`).disabled = !n;
    };
    const tiles = cards.map((card) => togglingTile(card, "selectable", update, standingOf(card), button("Open", () => show("label", { row: card.row, from }), "small")));
    const save = async () => {
      const chosen = cards.filter((_, i) => isToggled(tiles[i]));
      if (!(await record(chosen.map((card) => [card, { label: name.value }]), again))) return;
      toast(`Saved ${plural(chosen.length, "label")}`);
      again();
    };
    update();
    return [found, grid(tiles), h("form.bar", { onsubmit: submitting(save) }, h("span.hint", null, "Select rows with a click or Space, and name their class."), name, names, action)];
  });
  return { changesModel: true };
}
