// The answer to a tap. It stands above STOP, and ends with its cause.

const GOOD_NEWS_MS = 8000;
const LOOK_MS = 2000;
const find = (selector) => document.querySelector(selector);
const notice = find("#notice");
const beat = () => find("#beat span")?.dataset ?? {};

let answered = null; // The form or button that the notice answers.

export function say(message, kind) {
  notice.dataset.moment = beat().moment ?? "";
  notice.replaceChildren(Object.assign(document.createElement("p"), { className: `notice ${kind}`, textContent: message }));
  return notice.firstChild;
}

// An answer is about the moment at which it was given. It goes once the box tells of a later one that differs.
function dropOutdatedNotice(latest = beat().moment) {
  const [[givenAt, then], [heardAt, now]] = [notice.dataset.moment, latest].map((moment) => moment?.split(" ") ?? []);
  if (then && now && then !== now && Number(heardAt) >= Number(givenAt) && notice.firstChild) notice.replaceChildren();
}

// A page with no stream has to ask.
async function lookForNewMoment() {
  if (find("#beat") || !notice.firstChild || !notice.dataset.moment || document.hidden) return;
  const answer = await fetch("/setup/moment", { signal: AbortSignal.timeout(LOOK_MS) }).catch(() => null);
  if (answer?.ok) dropOutdatedNotice(await answer.text().catch(() => ""));
  else if (answer) notice.dataset.moment = "";
}

// What was said of a form does not hold for the next thing written in it. It keeps its room, so that nothing moves.
function dropWhatWasSaidOfForm() {
  for (const said of document.querySelectorAll(".notice[data-until-edited], [data-until-edited] > :is(.notice, .primary)")) said.style.visibility = "hidden";
}

function followAnswers() {
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
    if (ctx.response.status >= 400) dropWhatWasSaidOfForm();
    if (ctx.target === notice) answered = ctx.sourceElement;
    if (ctx.target === notice && ctx.swap !== "none") notice.dataset.moment = ctx.response.headers.get("X-Moment") ?? "";
  });
  document.addEventListener("htmx:error", ({ detail: { ctx } }) => {
    if (ctx?.request.method === "POST") say("Nodkey did not answer that tap. To be sure that it stops, press STOP on the box.", "bad");
  });
  notice.addEventListener("click", () => notice.replaceChildren());
  new MutationObserver(() => {
    dropOutdatedNotice();
    // A page with no stream cannot know for how long it stays true.
    const good = !find("#beat") && notice.querySelector(".good");
    if (good) setTimeout(() => good.remove(), GOOD_NEWS_MS);
  }).observe(notice, { childList: true });
}

document.addEventListener("input", ({ target }) => {
  dropWhatWasSaidOfForm();
  if (location.pathname.startsWith("/setup") && target.form === answered) notice.replaceChildren();
});

// "Saved." answers one save, and not a reload or a return to this page.
history.replaceState(history.state, "", location.href.replace(/[?&](saved|unchanged)$/, ""));

document.addEventListener("htmx:sse:after:message", () => dropOutdatedNotice());
setInterval(lookForNewMoment, LOOK_MS);
followAnswers();
