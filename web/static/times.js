// The box knows only its own time zone, so the phone writes the times.

const FULL = { dateStyle: "medium", timeStyle: "medium" };
let lastDay;

for (const time of document.querySelectorAll("time[data-at]")) {
  const date = new Date(time.dataset.at * 1000);
  if (isNaN(date)) continue;
  // Within a run, the date is given only where it changes.
  const sameDay = time.closest(".story") && date.toDateString() === lastDay;
  time.textContent = date.toLocaleString(undefined, sameDay ? { timeStyle: "medium" } : FULL);
  time.dateTime = date.toISOString();
  lastDay = date.toDateString();
}

for (const link of document.querySelectorAll("a[data-zoned]")) {
  link.search = new URLSearchParams({ zone: Intl.DateTimeFormat().resolvedOptions().timeZone });
}
