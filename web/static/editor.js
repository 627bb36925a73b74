// The routine editor: line numbers, a draft that outlasts a reload, and going to a mistake.

import { draftKey } from "./unsaved.js";

const form = document.querySelector("#editor");
const { text, name, replaces } = form.elements;
const [gutter, notice] = [form.querySelector("pre"), document.querySelector("#draft")];
const [key, saved] = [draftKey(form.dataset.routine), replaces.value];

function number(faulty) {
  const lines = text.value.split("\n").map((_, index) => `${index + 1}\n`);
  const mark = Object.assign(document.createElement("mark"), { textContent: lines[faulty - 1] ?? "" });
  gutter.replaceChildren(lines.slice(0, faulty - 1).join(""), mark, lines.slice(faulty ?? 0).join(""));
  gutter.scrollTop = text.scrollTop;
}

function goTo(line) {
  const lines = text.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
  text.scrollTo(0, (line - 4) * parseFloat(getComputedStyle(text).lineHeight));
  number(line);
}

function keep() {
  localStorage.setItem(key, JSON.stringify({ text: text.value, name: name.value, replaces: replaces.value }));
}

const draft = JSON.parse(localStorage.getItem(key));
if (draft && (draft.text !== text.value || !saved)) {
  // It keeps the version that it began from, so that it cannot overwrite a newer one unnoticed.
  [text.value, name.value, replaces.value] = [draft.text, draft.name, saved && draft.replaces];
  notice.hidden = false;
  for (const part of notice.querySelectorAll("span, #prefer")) part.hidden = replaces.value === saved;
} else {
  localStorage.removeItem(key);
}
number();

form.addEventListener("input", (event) => {
  event.stopPropagation(); // Or drafts.js would keep a copy too, and bring back a draft that was discarded.
  number();
  keep();
});
text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
form.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.response.status === 200) return localStorage.removeItem(key);
  keep(); // Even if nothing was edited, this may now be the only copy.
  const line = ctx.response.headers.get("X-Line");
  if (line) goTo(Number(line));
});
notice.querySelector("#discard").addEventListener("click", () => {
  localStorage.removeItem(key);
  location.reload();
});
notice.querySelector("#prefer").addEventListener("click", () => {
  replaces.value = saved;
  notice.hidden = true;
  keep();
});
