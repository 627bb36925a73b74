// A page may ask for a press of ARM only while it knows that the press would be its own. 204 says that it still would.

const LOOK_MS = 500;
const PATIENCE_MS = 3000;
const call = document.querySelector("[data-waiting]");

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
  const options = { headers: { "X-Waiting": "true" }, redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) };
  const answer = await fetch(location.href, options).catch(() => null);
  const lost = !answer || answer.status >= 500;
  if (call.hidden !== lost) [call.hidden, document.querySelector("#lost").hidden] = [lost, !lost];
  if (!lost && answer.status !== 204) break;
}
location.reload();
