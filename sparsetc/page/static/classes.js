// The classes: their sizes and errors, renaming and merging, and the rows that fit none.

function classesView(root) {
  const table = h("", null, waiting("Counting"));
  const strays = h("", null, waiting("Looking"));
  const filter = h("input.field", { type: "search", "aria-label": "Filter the names", placeholder: "Filter", oninput: () => draw() });
  let found = null;
  let order = "name";
  let isEditing = false;

  async function apply(name, body, message) {
    if (!(found = (await change(name, body, reload)) ?? found) || byId("alert-save")) return;
    app.undoable.length = 0; // they name the classes as they were
    toast(message);
    draw();
    root.focus({ preventScroll: true });
  }

  function edit(cell, old) {
    const [input, names] = nameField({ "aria-label": `A new name for ${old}, or the ${noun()} to merge it into`, value: old, required: true });
    const action = h("button.button.small.primary", { type: "submit" }, "Rename");
    const isMerge = () => app.status.classes.some((name) => name !== old && name.toLowerCase() === input.value.trim().toLowerCase());
    const onsubmit = (event) => (event.preventDefault(), apply("rename", { old, new: input.value }, isMerge() ? "Merged" : "Renamed"));
    input.addEventListener("input", () => fill(action, isMerge() ? "Merge" : "Rename"));
    fill(cell, h("form.row", { onsubmit, onkeydown: (event) => event.key === "Escape" && draw() }, input, names, action, button("Cancel", () => draw(), "small")));
    isEditing = true;
    input.focus();
    input.select();
  }

  function line({ name, labels, rows, error }, most) {
    const cell = h("th", { scope: "row" }, own(name));
    const rename = button("Rename or merge", () => edit(cell, name), "small");
    rename.setAttribute("aria-label", `Rename or merge ${name}`);
    return h("tr", null, cell, h("td", null, count(labels)),
      h("td", null, rows == null ? "–" : [meter(rows / most), count(rows)]),
      h("td", null, error == null ? "–" : [meter(error, "warm"), percent(error)]), h("td", null, rename));
  }

  function draw() {
    isEditing = false;
    if (!found.classes.length) return fill(table, empty(`No ${noun()} yet`, "You make them as you label.", button("Label", () => show("label"), "primary")));
    const shown = found.classes.filter(({ name }) => fold(name).includes(fold(filter.value)));
    if (order !== "name") shown.sort((a, b) => (b[order] ?? -1) - (a[order] ?? -1));
    const most = Math.max(1, ...found.classes.map(({ rows }) => rows));
    const column = (key, title) => h("th", { scope: "col", "aria-sort": order === key && (key === "name" ? "ascending" : "descending") },
      h("button.sort", { type: "button", id: `sort-${key}`, onclick: () => (draw((order = key)), byId(`sort-${key}`).focus()) }, title));
    const last = found.lastRenaming;
    fill(table,
      last && h(".notice", null, h("span", null, last.is_merge ? "Merged " : "Renamed ", chip(last.old), last.is_merge ? " into " : " to ", chip(last.new)), button("Undo this", () => apply("undo-renaming", {}, "Undone"), "small")),
      h(".scroller", null, h("table", null,
        h("thead", null, h("tr", null, column("name", "Name"), column("labels", "Your labels"), column("rows", "Other rows"), column("error", "Expected error"), h("td"))),
        h("tbody", null, shown.map((each) => line(each, most))))));
  }

  const reload = () => load(h(""), "classes", {}, (reply) => void (isEditing || draw((found = reply))));
  fill(root, heading(app.status.task === "tags" ? "Tags" : "Classes", `To merge two, give one the other's name. Either can be undone.`, filter), table,
    app.status.task === "classes" && section("Rows that fit none", "They are unlike every labelled row, and may need a class of their own.", strays));
  reload();
  if (app.status.task === "classes") {
    load(strays, "strays", {}, ({ cards }) => (cards.length ? grid(cards.map((card) => openingTile(card, ["classes"]))) : h("p.quiet", null, "None stand out.")));
  }
  return { changesModel: true, onNewModel: () => table.contains(document.activeElement) || reload() };
}
