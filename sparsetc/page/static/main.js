// The frame: the parts of the job, its standing, and the keys.

const ALL = ["classes", "tags", "number"];
const VIEWS = {
  label: ["Label", labelView, ALL, "M3 5h9l5 5-5 5H3zM7 10h.01"],
  batch: ["Confirm", batchView, ["classes"], "M3 3h6v6H3zM11 3h6v6h-6zM3 11h6v6H3zM11.5 14l2 2 3.5-4"],
  search: ["Search", searchView, ALL, "M9 3a6 6 0 100 12A6 6 0 009 3zM13.5 13.5L17 17"],
  classes: ["Classes", classesView, ["classes", "tags"], "M3 5h14M3 10h10M3 15h6"],
  review: ["Review", reviewView, ALL, "M5 17V3h10l-2 4 2 4H5"],
  progress: ["Progress", progressView, ALL, "M3 3v14h14M6 6c2 6 5 7 11 7"],
  check: ["Check", checkView, ["classes"], "M10 2.5l6 2.5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5zM7.5 10l2 2 3-4"],
  finish: ["Finish", finishView, ALL, "M10 3v10M6 9l4 4 4-4M4 17h12"],
};
const viewNames = () => Object.keys(VIEWS).filter((name) => VIEWS[name][2].includes(app.status.task));

function show(name, given = {}, focused = null) {
  const root = h("main", { id: "view", tabindex: -1 });
  const isOther = app.view?.name !== name;
  byId("view").replaceWith(root);
  root.focus({ preventScroll: true });
  history.replaceState(null, "", `#${name}`);
  app.view = { name, given, ...VIEWS[name][1](root, given) };
  if (focused) root.querySelector(focused)?.focus();
  if (isOther) scrollTo(0, 0);
  for (const link of byId("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  warnOfCheck();
}

function warnOfCheck() {
  const isAtRisk = app.status.isChecking && app.view?.changesModel;
  setAlert("check", isAtRisk ? "A check holds for the model as it is. A new or changed label ends it, unless you undo that." : "", "caution");
}

function showStatus(status) {
  const before = app.status;
  app.status = status;
  const { estimate, isCurrent, doing, failure } = status;
  const activity = failure ? "The model has stopped" : doing || !isCurrent ? sentence(doing || "learning").slice(0, -1) : status.hasModel ? "The model is up to date" : "Waiting for labels";
  const [, done, total] = doing.replaceAll(",", "").match(/(\d+) of (\d+)/) ?? [];
  fill(byId("standing"),
    h(".stat", null, h("strong", { id: "label-count" }, count(status.labels)), ` of ${count(status.rows)} labelled`),
    h(".stat", null, h("strong", null, estimate ? errorText(estimate.error) : "–"), " expected error", estimate && h("small", null, `likely ${errorText(estimate.low)} to ${errorText(estimate.high)}`)),
    h(".activity", { id: "activity" }, h(failure ? "span.dot.bad" : doing || !isCurrent ? "span.dot.busy" : "span.dot"), h("span", null, activity)),
    total > 0 && meter(done / total));
  setAlert("model", failure && `The model has stopped: ${failure}. Your answers are still being saved.`);
  warnOfCheck();
  if (!before || !isCurrent || (before.isCurrent && JSON.stringify(before.estimate) === JSON.stringify(estimate))) return;
  if (app.view?.redrawsWithModel && status.hasModel) show(app.view.name, app.view.given);
  else app.view?.onNewModel?.();
}

function onKey(event) {
  const field = event.target.closest("input, select, textarea");
  const isCommand = event.ctrlKey || event.metaKey;
  if (!app.view || event.defaultPrevented || event.repeat) return; // a held key must not label rows
  if (isCommand && event.key.toLowerCase() === "z" && !(field?.tagName === "INPUT" && field.value)) (app.view.onUndo ?? undo)();
  else if (isCommand && event.key === "Enter") app.view.onSubmit?.();
  else if (field && event.key === "Escape") byId("view").focus();
  else if (field || (isCommand && !event.getModifierState("AltGraph"))) return;
  else if (event.key === "[" || event.key === "]") {
    const names = viewNames();
    show(names.at((names.indexOf(app.view.name) + (event.key === "]" ? 1 : -1)) % names.length));
  } else return event.altKey || app.view.onKey?.(event);
  event.preventDefault();
}

async function poll() {
  await get("status").catch(() => {}); // the request has shown its own alert
  if (app.status && !app.view) begin();
  setTimeout(poll, app.status?.isCurrent && !app.status.doing ? 1000 : 250);
}

function begin() {
  document.title = `${app.status.name} · sparsetc`;
  fill(byId("file"), app.status.name);
  fill(byId("nav"), viewNames().map((name) => {
    const [title, , , icon] = VIEWS[name];
    const onclick = (event) => (event.preventDefault(), show(name));
    return h("a", { href: `#${name}`, onclick }, h("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: icon })), name === "classes" && app.status.task === "tags" ? "Tags" : title);
  }), h("span.hint", null, kbd("["), kbd("]"), " to move"));
  show(viewNames().find((name) => `#${name}` === location.hash) ?? "label");
}

document.addEventListener("keydown", onKey);
poll();
