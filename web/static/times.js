// The box knows only its own time zone, so the phone writes the times.

const FULL = { dateStyle: "medium", timeStyle: "medium" };
const IN_A_SENTENCE = /(\d{4}-\d\d-\d\d) (\d\d:\d\d(?::\d\d)?) UTC/g;

function writeTimes() {
  let lastDay;
  for (const time of document.querySelectorAll("time[data-at]:not([datetime])")) {
    const date = new Date(time.dataset.at * 1000);
    if (isNaN(date)) continue;
    // Within a run, the date is given only where it changes.
    const sameDay = time.closest(".story") && date.toDateString() === lastDay;
    time.textContent = date.toLocaleString(undefined, sameDay ? { timeStyle: "medium" } : FULL);
    time.dateTime = date.toISOString();
    lastDay = date.toDateString();
  }
  // A message is also for the log and the terminal, so its times come as text.
  for (const message of document.querySelectorAll("[data-times]")) {
    const local = (_, day, time) => new Date(`${day}T${time}Z`).toLocaleString(undefined, { ...FULL, timeStyle: "short" });
    delete message.dataset.times;
    message.textContent = message.textContent.replace(IN_A_SENTENCE, local);
  }
}

new MutationObserver(writeTimes).observe(document.body, { childList: true, subtree: true });
writeTimes();

for (const link of document.querySelectorAll("a[data-zoned]")) {
  link.search = new URLSearchParams({ zone: Intl.DateTimeFormat().resolvedOptions().timeZone });
}
