// What htmx cannot do: countdowns, noticing a dead connection, and calling the owner.

const SILENCE_MS = 8000;
const find = (selector) => document.querySelector(selector);
const beat = () => find("#beat span")?.dataset ?? {};

// The footer grows with a notice and the dock with its buttons. Neither may hide the other, or the end of the page.
function fitDock() {
  const dock = find(".dock");
  document.documentElement.style.setProperty("--footer", `${find("footer").offsetHeight}px`);
  document.documentElement.style.setProperty("--dock", `${dock?.offsetHeight ?? 0}px`);
}

function followRun() {
  let heardAt = Date.now();
  const showCountdowns = () => {
    for (const timer of document.querySelectorAll("[data-countdown]")) {
      const left = Math.ceil(beat()[timer.dataset.countdown] - (Date.now() - heardAt) / 1000);
      const text = left >= 0 ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "";
      if (timer.textContent !== text) timer.textContent = text;
    }
  };
  document.addEventListener("htmx:sse:after:message", () => {
    heardAt = Date.now();
    find("#offline").hidden = true;
    showCountdowns();
  });
  setInterval(showCountdowns, 250);
  document.addEventListener("htmx:sse:error", ({ detail }) => detail.status === 401 && location.assign("/pair"));

  const asking = () => find("#panel :is([name=nonce], [name=question_id], [name=result_id])")?.value;
  let [title, asked] = [find("#panel h1").textContent, asking()];
  new MutationObserver(() => {
    if (title === find("#panel h1").textContent && asked === asking()) return;
    if (asking() && asked !== asking() && find("#buzz").checked) navigator.vibrate([150, 100, 150]);
    [title, asked] = [find("#panel h1").textContent, asking()];
    scrollTo(0, 0);
  }).observe(find("#panel"), { childList: true });

  // After a sleep the stream reconnects by itself. If it has not while Nodkey answers, it is dead: load afresh.
  let silentRounds = 0;
  setInterval(async () => {
    if (!beat().moment) htmx.trigger("main", "connect"); // By itself it retries only a stream that has once opened.
    silentRounds = document.hidden || Date.now() - heardAt < SILENCE_MS ? 0 : silentRounds + 1;
    if (silentRounds) find("#offline").hidden = false;
    if (silentRounds > 6 && (await fetch("/v1/health").catch(() => null))?.ok && Date.now() - heardAt > SILENCE_MS) location.reload();
  }, 1000);
}

// The browser lets go of the lock whenever the page is hidden, and may refuse it: Safari does until the page is tapped.
function keepAwakeInRun() {
  let lock = null; // A promise of it, for as long as it is asked for or held.
  const ask = () => {
    const forget = () => void (lock === asked && (lock = null));
    const asked = navigator.wakeLock?.request("screen").then((held) => {
      held.addEventListener("release", forget);
      return held;
    }, forget);
    return asked;
  };
  const follow = () => {
    const wanted = !document.hidden && Boolean(find("#steering section"));
    if (wanted === Boolean(lock)) return;
    lock?.then((held) => held?.release());
    lock = wanted ? ask() : null;
  };
  for (const kind of ["htmx:sse:after:message", "visibilitychange", "click"]) document.addEventListener(kind, follow);
}

function offerBuzz(tick) {
  if (!navigator.vibrate) return;
  tick.parentElement.hidden = false;
  tick.checked = localStorage.buzz === "true";
  tick.addEventListener("change", () => {
    localStorage.buzz = tick.checked;
    if (tick.checked) navigator.vibrate(150);
  });
}

// Enter would press the form's first button, which such a field has nothing to do with.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.target.enterKeyHint !== "done") return;
  event.preventDefault();
  event.target.blur();
});

if (find("#beat")) {
  followRun();
  keepAwakeInRun();
  offerBuzz(find("#buzz"));
}
new MutationObserver(fitDock).observe(document.body, { childList: true, subtree: true, attributeFilter: ["hidden"] });
for (const kind of ["resize", "toggle"]) addEventListener(kind, fitDock, true);
fitDock();
