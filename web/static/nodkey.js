// What htmx cannot do: the live picture, the countdowns, noticing a dead connection, and pointing at the screen.

const SILENCE_MS = 8000;
const find = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function say(message) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: message });
  find("#notice").replaceChildren(notice);
}

function followRun() {
  let heardAt = Date.now();
  const showCountdowns = () => {
    for (const timer of document.querySelectorAll("[data-countdown]")) {
      const left = Math.ceil(find("#beat span")?.dataset[timer.dataset.countdown] - (Date.now() - heardAt) / 1000);
      timer.textContent = left >= 0 ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "";
    }
  };
  document.addEventListener("htmx:sse:after:message", () => {
    heardAt = Date.now();
    find("#offline").hidden = true;
    showCountdowns();
  });
  let title = find("#panel h1").textContent;
  new MutationObserver(() => {
    if (title === find("#panel h1").textContent) return;
    title = find("#panel h1").textContent;
    scrollTo(0, 0);
  }).observe(find("#panel"), { childList: true });
  setInterval(showCountdowns, 250);

  // After a sleep the stream reconnects by itself. If it has not while Nodkey answers, it is dead: load afresh.
  let silentRounds = 0;
  setInterval(async () => {
    silentRounds = document.hidden || Date.now() - heardAt < SILENCE_MS ? 0 : silentRounds + 1;
    if (silentRounds) find("#offline").hidden = false;
    if (silentRounds > 6 && (await fetch("/v1/health").catch(() => null))?.ok && Date.now() - heardAt > SILENCE_MS) location.reload();
  }, 1000);
}

async function showLive(canvas) {
  let have = "";
  let size = [canvas.width, canvas.height];
  canvas.addEventListener("click", (event) => fill(find("#pointing"), pixelAt(event, canvas, ...size)));
  for (;;) {
    if (document.hidden || !canvas.offsetParent) {
      await sleep(100);
      continue;
    }
    try {
      const response = await fetch(`/ui/live?have=${have}`, { signal: AbortSignal.timeout(15000) });
      if (response.status === 200) {
        const picture = await createImageBitmap(await response.blob());
        Object.assign(canvas, { width: picture.width, height: picture.height });
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
        have = response.headers.get("X-Picture");
        size = response.headers.get("X-Size").split(" ").map(Number);
      }
      await sleep(response.ok ? 100 : 2000);
    } catch {
      await sleep(500);
    }
  }
}

function pixelAt(event, element, width, height) {
  const box = element.getBoundingClientRect();
  const scale = (share, size) => Math.max(0, Math.min(size - 1, Math.floor(share * size)));
  return { x: scale((event.clientX - box.left) / box.width, width), y: scale((event.clientY - box.top) / box.height, height) };
}

function fill(form, values) {
  if (form) for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
}

function drawRegions(svg) {
  const at = (event) => pixelAt(event, svg, svg.viewBox.baseVal.width, svg.viewBox.baseVal.height);
  let start;
  svg.addEventListener("pointerdown", (event) => {
    start = at(event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    if (!svg.hasPointerCapture(event.pointerId)) return;
    const end = at(event);
    const box = {
      x: Math.min(start.x, end.x),
      y: Math.min(start.y, end.y),
      width: Math.abs(end.x - start.x) + 1,
      height: Math.abs(end.y - start.y) + 1,
    };
    fill(find("#region"), box);
    for (const [name, value] of Object.entries(box)) find("#drawing .changed").setAttribute(name, value);
  });
}

document.addEventListener("htmx:error", (event) => {
  if (event.detail.ctx?.request.method === "POST") say("Nodkey did not answer. To be sure that it stops, press STOP on the box.");
});
document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.response.status === 200 && ctx.sourceElement.matches("[data-clear]")) ctx.sourceElement.reset();
});
find("#notice").addEventListener("click", () => find("#notice").replaceChildren());

if (find("#live")) {
  followRun();
  showLive(find("#live"));
}
if (find("#drawing")) drawRegions(find("#drawing"));
