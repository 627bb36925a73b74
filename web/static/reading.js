// No button approves what has not been on the screen. A button names in data-after the parts, each marked with
// data-read, that must have been in view from top to bottom. Until then the main one offers to show the rest.

const OVERLAP = 48; // Of one screenful with the next, so that a line at the edge is whole in one of them.

let nonce = null;
let seen = new Map(); // For each part, how many pixels of it from its top.

const viewBottom = () => document.querySelector(".card .dock").getBoundingClientRect().top;

// A jump past a stretch leaves that stretch unseen.
function isRead(part) {
  const { top, height } = part.getBoundingClientRect();
  const before = seen.get(part.dataset.read) ?? 0;
  const isOpen = !part.closest("details:not([open])");
  if (isOpen && !document.hidden && -top <= before) seen.set(part.dataset.read, Math.max(before, Math.min(height, viewBottom() - top)));
  return isOpen && seen.get(part.dataset.read) >= height - parseFloat(getComputedStyle(part).paddingBottom) - 1;
}

function follow() {
  const card = document.querySelector(".card");
  if (!card) return;
  if (card.elements.nonce.value !== nonce) {
    [nonce, seen] = [card.elements.nonce.value, new Map()];
    scrollTo(0, 0);
  }
  const read = [...card.querySelectorAll("[data-read]")].filter(isRead).map((part) => part.dataset.read);
  for (const button of card.querySelectorAll("[data-after]")) button.disabled = !button.dataset.after.split(" ").every((name) => read.includes(name));
  const readOn = card.querySelector(".read-on");
  if (readOn.hidden !== read.includes("main")) readOn.hidden = read.includes("main");
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".read-on")) return;
  const { top, height } = document.querySelector("[data-read=main]").getBoundingClientRect();
  const toTheEnd = top + height - viewBottom();
  scrollBy(0, Math.min(top + (seen.get("main") ?? 0) - OVERLAP, Math.max(toTheEnd, 0)));
  follow();
});
new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
new ResizeObserver(follow).observe(document.querySelector("footer"));
for (const kind of ["scroll", "resize", "toggle", "visibilitychange"]) addEventListener(kind, follow, true);
follow();
