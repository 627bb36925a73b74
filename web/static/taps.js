// A tap is meant for what the eye saw a moment before. So wherever a control has just come, gone or moved, no control
// takes a tap for a moment, and neither does one whose request is under way. STOP always does.

const HOLD_MS = 600;
const LATE_MS = 2000; // After this, slow.js decides what another tap does.
const CONTROLS = ":is(button, a, summary, .check, #notice > *):not(.stop, nav *)";

const hold = (control, ms) => control.animate({ pointerEvents: ["none", "none"], filter: ["opacity(.6)", "opacity(.6)"] }, ms);
const buttonsOf = (source) => (source.matches("form") ? [...source.querySelectorAll("button")] : [source]);
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// By what it does and where it is, since an update replaces even the controls that it leaves the same.
function controlsInView() {
  const found = new Map();
  for (const control of document.querySelectorAll(CONTROLS)) {
    const box = control.getBoundingClientRect();
    if (box.bottom <= 0 || box.top >= innerHeight || control.matches("details:not([open]) > :not(summary), details:not([open]) > :not(summary) *")) continue;
    const url = control.closest("[hx-post]")?.getAttribute("hx-post");
    const values = [...(control.form?.querySelectorAll("[type=hidden]:not([data-file])") ?? [])].map((field) => field.value);
    found.set(JSON.stringify([control.textContent, url, values, Math.round(box.x), Math.round(box.y)]), { control, box });
  }
  return found;
}

let shown = new Map();
let unsettled = [];

function holdWhereChanged() {
  const [before, now] = [shown, performance.now()];
  shown = controlsInView();
  const changed = [...before, ...shown].filter(([key]) => before.has(key) !== shown.has(key));
  unsettled = [...changed.map(([, { box }]) => ({ box, until: now + HOLD_MS })), ...unsettled.filter(({ until }) => until > now)];
  for (const { control, box } of shown.values()) {
    const latest = unsettled.find((place) => overlap(place.box, box));
    if (latest) hold(control, latest.until - now);
  }
}

new MutationObserver(holdWhereChanged).observe(document.body, { childList: true, subtree: true, attributeFilter: ["hidden", "height"] });
holdWhereChanged();

// What the hand moves itself is no surprise.
for (const kind of ["scroll", "resize", "toggle", "input"]) addEventListener(kind, () => (shown = controlsInView()), true);

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.request.method !== "POST") return;
  const source = ctx.sourceElement;
  const holds = buttonsOf(source).map((button) => hold(button, LATE_MS));
  ctx.onEnd = () => {
    if (ctx.hx?.redirect) return;
    for (const each of holds) each.cancel();
    for (const button of buttonsOf(source)) hold(button, HOLD_MS);
  };
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => ctx.onEnd?.());

// A plain form, which loads the next page.
document.addEventListener("submit", (event) => {
  if (!event.defaultPrevented) for (const button of buttonsOf(event.target)) hold(button, 3 * LATE_MS);
});
