// The answer to a tap. It stands above STOP, and ends with its cause.

const GOOD_NEWS_MS = 8000;
const find = (selector) => document.querySelector(selector);
const notice = find("#notice");
const beat = () => find("#beat span")?.dataset ?? {};

export function say(message, kind) {
  notice.dataset.moment = beat().moment ?? "";
  notice.replaceChildren(Object.assign(document.createElement("p"), { className: `notice ${kind}`, textContent: message }));
  return notice.firstChild;
}

// An answer is about the moment at which it was given. It goes once the stream tells of a later one that differs.
function dropOutdatedNotice() {
  const [[givenAt, then], [heardAt, now]] = [notice.dataset.moment, beat().moment].map((moment) => moment?.split(" ") ?? []);
  if (then && now && then !== now && Number(heardAt) >= Number(givenAt) && notice.firstChild) notice.replaceChildren();
}

function followAnswers() {
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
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

// What was said of a form does not hold for the next thing written in it. It keeps its room, so that nothing moves.
document.addEventListener("input", () => {
  for (const said of document.querySelectorAll("[data-until-edited].good, [data-until-edited] > :is(.good, .primary)")) said.style.visibility = "hidden";
});

document.addEventListener("htmx:sse:after:message", dropOutdatedNotice);
followAnswers();
