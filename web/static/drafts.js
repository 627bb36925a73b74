// What the owner wrote, chose or opened outlives an update, a reload and a refusal. A form keeps it until it is sent.
// A form is known by its address and hidden fields, or by the data-draft on or around it. With data-keep, it is kept
// after sending too. Within data-last-sent, a form only proposes a step, and counts as sent once that has gone out.
// Passwords and ticks are never kept. The store is this tab's own, and ends with it.
// A form under Set-up shows what is in force, so it keeps nothing: an abandoned edit would come back looking saved.

const FIELDS = "form[hx-post] :is(textarea, select, input:not([type=hidden], [type=password], [type=checkbox], [type=radio], [type=file]))";
const FOLDS = "[hx-sse\\:connect] details";
const PROPOSAL = "proposal";

const restored = new WeakSet();
let focused = null;

const load = (key) => JSON.parse(sessionStorage.getItem(key));
const store = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));

function nameOfForm(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]:not([data-file])")].map((field) => field.value);
  return [location.pathname, form.getAttribute("hx-post"), form.closest("[data-draft]")?.dataset.draft ?? hidden];
}

const keyOf = ({ form, name }) => JSON.stringify([...nameOfForm(form), name]);

// A fold is known by its form and its summary, less any count in that, and by its place among those that are alike.
function keyedFolds() {
  const names = [];
  return [...document.querySelectorAll(FOLDS)].map((fold) => {
    const form = fold.closest("form") ?? fold.querySelector("form");
    const name = JSON.stringify([form && nameOfForm(form), fold.querySelector("summary")?.textContent.replace(/\d/g, "")]);
    names.push(name);
    return [`${name} ${names.filter((each) => each === name).length}`, fold];
  });
}

// A draft counts only for the value that it began from, or it would undo a change made elsewhere.
const origin = (field) => field.defaultValue ?? field.innerHTML;

function restoreFields() {
  for (const field of document.querySelectorAll(FIELDS)) {
    if (restored.has(field)) continue;
    restored.add(field);
    const draft = load(keyOf(field));
    if (draft?.origin === origin(field) && draft.value !== field.value) {
      field.value = draft.value;
      field.closest("details")?.setAttribute("open", "");
    }
    if (focused && !focused.isConnected && keyOf(focused) === keyOf(field)) {
      const { selectionStart, selectionEnd } = focused;
      field.closest("details")?.setAttribute("open", "");
      field.focus({ preventScroll: true });
      if (selectionStart != null) field.setSelectionRange(selectionStart, selectionEnd);
    }
  }
}

function restoreFolds() {
  for (const [key, fold] of keyedFolds()) {
    if (!restored.has(fold)) fold.open = load(key) ?? fold.open;
    restored.add(fold);
  }
}

function restore() {
  dropProposalOnceSent();
  restoreFields();
  restoreFolds();
}

function keep({ target: field }) {
  if (field.matches(FIELDS)) store(keyOf(field), { origin: origin(field), value: field.value });
}

function keepFolds(changes) {
  for (const [key, fold] of keyedFolds()) if (changes.some(({ target }) => target === fold)) store(key, fold.open);
}

function drop(keys) {
  for (const key of keys) sessionStorage.removeItem(key);
}

function resetForms(keys, except) {
  for (const field of document.querySelectorAll(FIELDS)) if (keys.includes(keyOf(field)) && field.form !== except) field.form.reset();
}

// A step that is denied or withdrawn leaves the number of the last sent step as it was.
function dropProposalOnceSent() {
  const [proposal, now] = [load(PROPOSAL), document.querySelector("[data-last-sent]")?.dataset];
  if (!proposal || !now || now.lastSent === proposal.lastSent) return;
  drop([PROPOSAL]);
  if ("cutShort" in now) return;
  const unedited = Object.keys(proposal.values).filter((key) => load(key)?.value === proposal.values[key]);
  drop(unedited);
  resetForms(unedited);
}

function dropSent({ detail: { ctx } }) {
  const form = ctx.sourceElement;
  if (ctx.response.status !== 200 || !form.matches("form")) return;
  const fields = form.matches("[data-keep]") ? [] : [...form.querySelectorAll(FIELDS)];
  const lastSent = form.closest("[data-last-sent]")?.dataset.lastSent;
  if (lastSent === undefined) {
    drop(fields.map(keyOf));
    resetForms(fields.map(keyOf), form); // An update may have come before this answer, and have filled a new form.
  } else {
    store(PROPOSAL, { lastSent, values: Object.fromEntries(fields.map((field) => [keyOf(field), field.value])) });
    dropProposalOnceSent();
  }
  if (form.matches("[data-clear]")) form.reset();
}

if (location.pathname.startsWith("/setup")) {
  // Back and Forward would refill its fields too, or show the page as it was.
  for (const form of document.forms) form.autocomplete = "off";
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
} else {
  document.addEventListener("input", keep);
  document.addEventListener("htmx:before:swap", () => (focused = document.activeElement?.matches(FIELDS) ? document.activeElement : null));
  document.addEventListener("htmx:after:request", dropSent);
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
  // The toggle event comes later, by when an update may have replaced the fold.
  new MutationObserver(keepFolds).observe(document.body, { attributeFilter: ["open"], subtree: true });
  restore();
}
