// Choosing a row's label. Each picker has an `element`, and takes the keys pressed outside any field.

const N_KEYS = 9;
const fold = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

function picker(card, onAnswer) {
  return { classes: namePicker, tags: namePicker, number: numberPicker }[app.status.task](card, onAnswer);
}

function namePicker(card, onAnswer) {
  const { task, separator } = app.status;
  const areTags = task === "tags";
  const chances = new Map(Object.entries(card.chances));
  const first = areTags ? card.label || card.guess : card.label;
  const chosen = new Set(first && first !== "[]" ? (areTags ? first.split(separator) : [first]) : []);
  const names = [...app.status.classes];
  const weight = (name) => chosen.has(name) + (chances.get(name) ?? 0);
  // A few classes keep their keys from row to row, which the fingers learn.
  const ranked = names.length > N_KEYS ? names.toSorted((a, b) => weight(b) - weight(a)) : names;
  const keyed = ranked.slice(0, N_KEYS);
  let options = [];
  let active = 0;

  const list = h(".options", { id: "options", role: "listbox", "aria-label": `The ${noun()} of this row`, "aria-multiselectable": areTags && "true" });
  const more = h("p.hint");
  const input = h("input.field", {
    type: "text", dir: "auto", autocomplete: "off", spellcheck: "false", role: "combobox", "aria-controls": "options", "aria-expanded": "true",
    placeholder: names.length ? `Type to find or make a ${noun()}` : `Name the first ${noun()}`, "aria-label": `Find or make a ${noun()}`,
    oninput: () => draw((active = 0)),
    onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || event.ctrlKey || event.metaKey) return;
      if (step && options.length) draw((active = (active + step + options.length) % options.length));
      else if (event.key === "Enter" && input.value.trim()) pick(options[active].name);
      else if (event.key === "Enter" && areTags) save();
      else if (event.key === "Escape") reset();
      else return;
      event.preventDefault();
    },
  });
  const save = () => onAnswer([...chosen].join(separator) || "[]");

  function reset() {
    input.value = "";
    input.blur();
    draw();
  }

  function pick(name) {
    if (!areTags) return onAnswer(name);
    if (!chosen.delete(name)) chosen.add(name);
    reset();
  }

  function matching(typed) {
    const words = fold(typed).split(" ");
    const closeness = (name) => 2 * (fold(name) === fold(typed)) + fold(name).startsWith(words[0]);
    const found = ranked.filter((name) => words.every((word) => fold(name).includes(word)));
    found.sort((a, b) => closeness(b) - closeness(a));
    const isNew = !found.some((name) => name.toLowerCase() === typed.toLowerCase());
    return [...found.slice(0, N_KEYS - isNew).map((name) => ({ name })), ...(isNew ? [{ name: typed, isNew }] : [])];
  }

  function draw() {
    const typed = input.value.trim();
    options = typed ? matching(typed) : [...new Set([...keyed, ...chosen])].map((name) => ({ name }));
    fill(list, options.map(({ name, isNew }, i) => {
      const chance = chances.get(name);
      const isActive = typed && i === active;
      return h(`button.option${isActive ? ".active" : ""}${!typed && name === card.guess ? ".likeliest" : ""}`,
        { type: "button", id: `option-${i}`, role: "option", "aria-selected": String(chosen.has(name)), title: name, onclick: () => pick(name) },
        isActive ? kbd("↵") : !typed && i < keyed.length ? kbd(i + 1) : h("kbd.unused"),
        h("span.name", null, isNew && h("span.muted", null, `New ${noun()}: `), own(name)),
        chance >= 0.005 && [meter(chance), h("span.chance", null, `${Math.min(99, Math.round(100 * chance))}%`)]);
    }));
    input.setAttribute("aria-activedescendant", typed ? `option-${active}` : "");
    fill(more, !typed && names.length > N_KEYS && `Type to reach the other ${count(names.length - N_KEYS)}.`);
  }

  draw();
  return {
    element: h(".picker", null, input, list, more, areTags && button("Save these tags", save, "primary", "↵")),
    onKey(event) {
      if (/^[1-9]$/.test(event.key) && keyed[event.key - 1]) pick(keyed[event.key - 1]);
      else if (event.key === "Enter" && areTags && !event.target.closest(".button, a")) save();
      else if (event.key === "/") input.focus();
      else return void (/^\S$/u.test(event.key) && input.focus()); // the letter then lands in it
      event.preventDefault();
    },
  };
}

function numberPicker(card, onAnswer) {
  const input = h("input.field", { type: "text", inputmode: "decimal", autocomplete: "off", "aria-label": "The number of this row", placeholder: "Type the number", value: card.label });
  const onsubmit = (event) => {
    event.preventDefault();
    if (input.value.trim()) onAnswer(input.value);
  };
  return {
    element: h("form.picker", { onsubmit }, input,
      card.guess && h("p.hint", null, "The model expects about ", h("strong", null, card.guess), "."),
      h("button.button.primary", { type: "submit" }, "Save", kbd("↵"))),
    onKey(event) {
      if (!/^[\d.,-]$/.test(event.key)) return;
      input.focus();
      input.select();
    },
  };
}

// A field that offers the known names, for the places that label many rows at once.
function nameField(attributes) {
  const id = `names-${Math.random().toString(36).slice(2)}`;
  const input = h("input.field", { type: "text", dir: "auto", autocomplete: "off", list: id, ...attributes });
  return [input, h("datalist", { id }, app.status.classes.map((value) => h("option", { value })))];
}

function nameMenu(label, value, onchange, blank) {
  const option = (name) => h("option", { value: name, selected: name === value }, name || blank);
  return h("select.field", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, [...(blank ? [""] : []), ...app.status.classes].map(option));
}
