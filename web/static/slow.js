// A tap's answer is late. Nodkey knows whether it is at work on that tap; if it is not, the tap may be lost.

import { say } from "./notices.js";

const LATE_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function isUnderWay(tap) {
  const answer = await fetch(`/ui/taps/${tap}`, { signal: AbortSignal.timeout(LATE_MS) }).catch(() => null);
  return answer?.status === 202;
}

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST") ctx.request.headers["X-Tap"] = crypto.getRandomValues(new Uint32Array(2)).join("-");
});

// For as long as the work goes on, another tap would only do it twice. Once it may be lost, a new tap replaces it.
document.addEventListener("htmx:before:request", async ({ detail: { ctx } }) => {
  const tap = ctx.request.headers["X-Tap"];
  if (!tap) return;
  ctx.sourceElement.setAttribute("hx-sync", "drop");
  for (await sleep(LATE_MS); !ctx.isOver; await sleep(LATE_MS)) {
    const isWorking = await isUnderWay(tap);
    if (ctx.isOver) return;
    ctx.sourceElement.setAttribute("hx-sync", isWorking ? "drop" : "replace");
    if (isWorking !== ctx.wasWorking) {
      ctx.waiting = isWorking ? say("Nodkey is working on it. This can take a while.", "busy") : say("Nodkey has not answered yet. You can wait, or tap again.", "warn");
    }
    ctx.wasWorking = isWorking;
  }
});

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  ctx.isOver = true;
  ctx.waiting?.remove();
});
