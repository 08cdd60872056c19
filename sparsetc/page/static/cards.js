// A row of the data: in full, or as a tile among others.

function pictures(card, size) {
  const image = (column) => h("img", { src: address("picture", { row: card.row, column, size }), alt: `The picture in ${column}` });
  return card.pictures.length > 0 && h(".pictures", null, card.pictures.map(image));
}

function fields(card) {
  const field = ([name, text]) => h("", null, h("dt", { dir: "auto", title: name }, name), h("dd", { dir: "auto" }, text || h("span.muted", null, "–")));
  return card.fields.length > 0 && h("dl.fields", null, card.fields.map(field));
}

function fullCard(card, ...badges) {
  const text = ([name, content]) => [
    card.texts.length > 1 && h("h3", { dir: "auto" }, name),
    h(`p.text${content.length > 600 ? ".long" : ""}`, { dir: "auto" }, content || h("span.muted", null, "No text")),
  ];
  return h("article.card", { "data-row": card.row },
    h("header", null, h("span.key", null, own(card.key)), badges),
    h(".content", { tabindex: 0, role: "group", "aria-label": "The row" }, pictures(card, "large"), card.texts.map(text), fields(card)));
}

function summary(card) {
  const texts = card.texts.map(([, text]) => text).filter(Boolean);
  return [pictures(card, "small"), texts.length ? h("p.excerpt", { dir: "auto" }, texts.join(" · ")) : !card.pictures.length && fields(card)];
}

function standingOf(card) {
  if (card.label) return chip(card.label, "given");
  if (card.answer) return chip("skipped");
  return card.guess && chip(`${card.guess}?`);
}

function tile(card, ...footer) {
  return h(".tile", { "data-row": card.row }, summary(card), h("footer", null, h("span.key", null, own(card.key)), footer));
}

function openingTile(card, from) {
  return tile(card, standingOf(card), button(card.label ? "Change" : "Label", () => show("label", { row: card.row, from }), "small"));
}

// A tile that is pressed or not, as a check box is.
function togglingTile(card, kind, onToggle, ...footer) {
  const element = tile(card, footer);
  const toggle = () => {
    element.setAttribute("aria-checked", element.getAttribute("aria-checked") !== "true");
    onToggle();
  };
  element.classList.add(kind);
  for (const [name, value] of Object.entries({ role: "checkbox", "aria-checked": false, tabindex: 0 })) element.setAttribute(name, value);
  element.addEventListener("click", (event) => event.target.closest("button") || toggle());
  element.addEventListener("keydown", (event) => {
    if (event.key !== " " || event.target !== element) return;
    event.preventDefault();
    toggle();
  });
  return element;
}

const isToggled = (element) => element.getAttribute("aria-checked") === "true";

function grid(tiles) {
  const onkeydown = (event) => {
    const columns = getComputedStyle(event.currentTarget).gridTemplateColumns.split(" ").length;
    const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: columns, ArrowUp: -columns }[event.key];
    if (!step || !tiles.includes(event.target)) return;
    event.preventDefault();
    tiles[tiles.indexOf(event.target) + step]?.focus();
  };
  return h(".grid", { onkeydown }, tiles);
}
