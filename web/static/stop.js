// STOP, Pause, Cancel run and Revoke. Each tap goes out at once, and the page warns until one is confirmed.

const STOP = "/ui/stop";
const HALTING = /^\/ui\/(.*\/)?(stop|pause|cancel|revoke|revoke_grant)$/;
const WARN_MS = 1500;
const RETURN_MS = 500;
const MAX_OPEN = 3; // Of the six connections that a browser allows to one host.

const notice = document.querySelector("#notice");
const warning = document.querySelector("#unconfirmed");
const tabs = new BroadcastChannel("make-room");
const open = new Set();
const unconfirmed = new Set();

const isArmed = () => Boolean(document.querySelector("#status .armed"));

function showWarning() {
  warning.hidden = ![...unconfirmed].some((tap) => tap.late);
}

// Ends this tab's requests, unless a tap among them may yet arrive. Streams, polls and pictures then come back.
function freeConnections(forStop) {
  if ([...open].some((tap) => !tap.late || (tap.url === STOP && !forStop))) return;
  open.clear();
  window.stop();
  setTimeout(() => {
    for (const picture of document.querySelectorAll("img, image")) picture.replaceWith(picture.cloneNode());
  }, RETURN_MS);
}

function makeRoom(forStop) {
  freeConnections(forStop);
  tabs.postMessage(forStop);
  const stopsLast = [...open].sort((a, b) => (a.url === STOP) - (b.url === STOP));
  for (const tap of stopsLast.slice(0, 1 - MAX_OPEN)) {
    open.delete(tap);
    tap.abort.abort();
  }
}

async function send({ action: url, headers, body }) {
  const tap = { url, abort: new AbortController(), late: false, armed: isArmed() };
  const warn = () => {
    tap.late = true;
    showWarning();
  };
  makeRoom(url === STOP);
  open.add(tap);
  unconfirmed.add(tap);
  notice.replaceChildren();
  setTimeout(warn, WARN_MS);
  try {
    const request = { method: "POST", headers, body: new URLSearchParams(body), signal: tap.abort.signal };
    const response = await fetch(url, { ...request, priority: "high" }); // With keepalive, it could not be ended.
    const answer = await response.text();
    // These two refusals say that there was nothing left to pause, cancel or revoke.
    const needless = url !== STOP && [404, 409].includes(response.status);
    if (response.ok || needless) {
      for (const other of unconfirmed) if (url === STOP || other.url === url) unconfirmed.delete(other);
    }
    notice.dataset.moment = response.headers.get("X-Moment") ?? "";
    notice.innerHTML = needless ? "" : answer;
    if (response.headers.has("HX-Redirect")) location.assign(response.headers.get("HX-Redirect"));
    warn();
  } catch {
    if (open.has(tap)) warn();
  } finally {
    open.delete(tap);
  }
}

tabs.addEventListener("message", ({ data: forStop }) => freeConnections(forStop));

// The stream can confirm it too, as after a press of STOP on the box.
document.addEventListener("htmx:sse:after:message", () => {
  for (const tap of unconfirmed) if (tap.armed && !isArmed()) unconfirmed.delete(tap);
  showWarning();
});

// This comes before htmx's queue, where a tap would wait for the one before it.
document.addEventListener("htmx:config:request", (event) => {
  const { request, confirm: question } = event.detail.ctx;
  if (!HALTING.test(request.action)) return;
  event.preventDefault();
  if (!question || confirm(question)) send(request);
});
