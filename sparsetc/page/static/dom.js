// Elements and numbers. Strings always become text nodes, so nothing of the user's is ever markup.

const SVG_TAGS = new Set(["svg", "path", "line", "text", "circle", "title"]);

function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

const byId = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en");
const plural = (n, word) => `${count(n)} ${word}${n === 1 ? "" : word.endsWith("s") ? "es" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 && share > 0 ? 1 : 0)}%`;
const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
const kbd = (text) => h("kbd", { "aria-hidden": "true" }, text);
const own = (text) => h("bdi", null, text);

function button(text, onclick, kind = "", key = "") {
  return h(`button.button${kind && "." + kind}`, { type: "button", onclick }, text, key && kbd(key));
}

function heading(title, text, ...tools) {
  return h("header.heading", null, h("", null, h("h1", null, title), text && h("p", null, text)), h(".tools", null, tools));
}

function section(title, text, ...children) {
  return h("section.section", null, h("h2", null, title), text && h("p.muted", null, text), children);
}

const empty = (title, text, ...tools) => h(".empty", null, h("strong", null, title), h("p", null, text), tools);
const waiting = (text) => h(".empty", null, h("span.spinner"), h("p", null, text));

function meter(share, kind = "") {
  const bar = h("span");
  bar.style.width = `${Math.min(100, 100 * share)}%`;
  return h(`span.meter${kind && "." + kind}`, { "aria-hidden": "true" }, bar);
}

function chip(text, kind = "") {
  return h(`span.chip${kind && "." + kind}`, { title: text }, own(text === "[]" ? "no tag" : text));
}

let toastTimer;
function toast(...children) {
  fill(byId("toast"), children).classList.add("shown");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").classList.remove("shown"), 2500);
}

// An alert stays until its cause is gone.
function setAlert(name, text, kind = "error") {
  const old = byId(`alert-${name}`);
  if (old?.textContent === text) return;
  old?.remove();
  if (text) byId("alerts").append(h(`.alert.${kind}`, { id: `alert-${name}`, role: "alert" }, text));
}
