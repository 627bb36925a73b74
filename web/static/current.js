// Keeps each part with data-current as a reload would show it, on a page with no stream. The forms are left alone.

const LOOK_MS = 2000;
const parts = () => document.querySelectorAll("[data-current]");

// Its times are left out, since the phone has rewritten them.
function wordsOf(part) {
  const copy = part.cloneNode(true);
  for (const time of copy.querySelectorAll("time")) time.remove();
  return copy.textContent;
}

// Says whether it is worth looking again.
async function update() {
  const answer = await fetch(location.href, { redirect: "manual" });
  if (!answer.ok) return answer.status >= 500;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const part of parts()) {
    const now = page.getElementById(part.id);
    if (!now) {
      part.remove();
    } else if (wordsOf(now) !== wordsOf(part)) {
      part.replaceChildren(...now.childNodes);
      window.htmx?.process(part);
    }
  }
  return true;
}

async function follow() {
  while (parts().length) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
    if (!document.hidden && !(await update().catch(() => true))) return;
  }
}

follow();
