// Rows are on the page only while they are what the file and the choices give. Any change takes them away, and their
// button with them, until a new preview has come. Nothing can be changed while one is on its way.

const find = (selector) => document.querySelector(selector);
const [file, preview] = [find("#file"), find("#preview")];

let changed = null; // The field that caused the preview that is on its way.

const stageOf = (field) => Number(field.closest("[data-stage]")?.dataset.stage ?? Infinity);

function withdrawRows() {
  find("#enter")?.remove();
  find("#again").hidden = false; // Which hides the rows.
}

function ask() {
  preview.inert = file.inert = true;
  find("#notice").replaceChildren();
  htmx.trigger(file, "preview");
}

file?.addEventListener("change", () => preview.replaceChildren());
file?.addEventListener("files", () => {
  preview.replaceChildren();
  if (file.querySelector("[data-file]")) ask();
});

preview.addEventListener("input", withdrawRows);
preview.addEventListener("submit", (event) => event.preventDefault());
preview.addEventListener("click", ({ target }) => target.id === "again" && ask());
preview.addEventListener("change", ({ target }) => {
  changed = target;
  // Another worksheet or header brings other rows and columns, so what was chosen for the old ones is not sent.
  if (target.type === "radio") {
    for (const field of preview.querySelectorAll("#choices [name]")) field.disabled = stageOf(field) > stageOf(target);
  }
  withdrawRows();
  ask();
});

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement !== file) return;
  // What the file itself settled is no answer: it may turn out otherwise with the next choice.
  for (const { name } of preview.querySelectorAll("details [checked]:checked")) ctx.request.body.delete(name);
});

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement !== file) return;
  preview.inert = file.inert = false;
  for (const field of preview.querySelectorAll("[name]:disabled")) field.disabled = false;
  if (changed && changed.type !== "text") {
    const same = [...preview.querySelectorAll("#choices :is(select, :checked)")].find(({ name }) => name === changed.name);
    same?.focus({ preventScroll: true });
  }
  changed = null;
});
