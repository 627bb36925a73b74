// The routine editor's drafts, which this browser keeps. The Routines page lists them, since a routine may be gone.

const PREFIX = "draft:";

export const draftKey = (routine) => PREFIX + routine;

const example = document.querySelector("template#unsaved");
for (const key of example ? Object.keys(localStorage).sort() : []) {
  if (!key.startsWith(PREFIX)) continue;
  const routine = key.slice(PREFIX.length);
  const row = example.content.cloneNode(true);
  Object.assign(row.querySelector("a"), { href: `/routines/edit?name=${encodeURIComponent(routine)}`, textContent: routine || "a new routine" });
  example.before(row);
}
