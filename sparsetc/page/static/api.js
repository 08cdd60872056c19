// Requests, and the answers that this tab can undo.

const TOKEN = new URLSearchParams(location.search).get("token");
const app = { status: null, view: null, undoable: [], isSaving: false };

const address = (name, query) => `/api/${name}?${new URLSearchParams({ ...query, token: TOKEN })}`;

async function request(name, query, options) {
  const response = await fetch(address(name, query), options).catch(() => null);
  const isLost = !response || response.status === 403;
  setAlert("server", isLost ? "The server has stopped. Every answer that was shown as saved is safe. Run sparsetc label again, and open the address that it prints." : "");
  if (response?.ok) return response;
  const cause = isLost ? "the server cannot be reached" : (await response.json().catch(() => null))?.error;
  throw Object.assign(new Error(cause ?? "sparsetc has a fault; see its terminal"), { code: response?.status });
}

async function get(name, query, options) {
  const found = await (await request(name, query, options)).json();
  showStatus(found.status);
  return found;
}

// Resolves once the change is on disk; or to null, with the failure on the page.
async function change(name, body, onConflict) {
  if (app.isSaving) return null; // a second key press must not land on the next row
  app.isSaving = true;
  try {
    const headers = { "content-type": "application/json" };
    const found = await get(name, {}, { method: "POST", headers, body: JSON.stringify(body) });
    setAlert("save", "");
    return found;
  } catch (error) {
    setAlert("save", `Not saved: ${error.message}.`);
    if (error.code === 409) onConflict?.();
    return null;
  } finally {
    app.isSaving = false;
  }
}

// Each pair is a card and its new answer.
async function record(pairs, onConflict) {
  const changes = pairs.map(([card, answer]) => ({ row: card.row, seen: card.label, answer }));
  const found = await change("record", { changes }, onConflict);
  if (found) app.undoable.push(pairs.map(([card], i) => ({ row: card.row, seen: found.labels[i], answer: card.answer })));
  return found;
}

async function undo() {
  const changes = app.undoable.at(-1);
  if (!changes) return toast("Nothing to undo. Earlier answers are under Review.");
  if (!(await change("record", { changes }, () => app.undoable.pop()))) return;
  app.undoable.pop();
  toast(changes.length === 1 ? "Undone" : `Undid ${plural(changes.length, "answer")}`);
  if (changes.length === 1) show("label", { row: changes[0].row });
  else show(app.view.name, app.view.given);
}

// Fills the element once the reply has come, and tells of a failure there.
async function load(element, name, query, render) {
  try {
    fill(element, render(await get(name, query)));
  } catch (error) {
    fill(element, empty("This could not be loaded", sentence(error.message)));
  }
}

const noun = () => (app.status.task === "tags" ? "tag" : "class");
const errorText = (value) => (app.status.task === "number" ? amount(value) : percent(value));
