// What all the apps share. They keep nothing in the browser, so every task starts afresh.
const ICONS = {
  send: "M22 2 11 13M22 2l-7 20-4-9-9-4z",
  hash: "M4 9h16M4 15h16M10 3 8 21M16 3l-2 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  chat: "M4 4h16v12H9l-5 4z",
  user: "M12 3a4 4 0 1 0 0 8 4 4 0 0 0 0-8M4 21c0-8 16-8 16 0",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M21 21l-5-5",
  pencil: "M4 20l1-5L16 4l4 4L9 19z",
  trash: "M3 6h18M8 6V3h8v3M6 6l1 15h10l1-15M10 11v6M14 11v6",
  home: "M3 11l9-8 9 8M5 10v11h14V10",
  card: "M2 5h20v14H2zM2 10h20",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  globe: "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20M2 12h20M12 2c-6 6-6 14 0 20 6-6 6-14 0-20",
  folder: "M3 5h6l2 3h10v12H3z",
  sparkle: "M12 3l2 7 7 2-7 2-2 7-2-7-7-2 7-2z",
  info: "M12 2a10 10 0 1 0 0 20 10 10 0 0 0 0-20M12 11v6M12 7v.1",
  mail: "M2 5h20v14H2zM2 6l10 7 10-7",
  chart: "M5 20v-8M12 20V4M19 20V9",
};

const $ = (selector) => document.querySelector(selector);
const icon = (name) => `<svg viewBox="0 0 24 24"><path d="${ICONS[name]}"/></svg>`;
const post = (name, fields) => fetch(`/${name}`, { method: "POST", body: new URLSearchParams(fields), redirect: "manual" });

function avatar(name) {
  const hue = [...name].reduce((sum, letter) => sum + 7 * letter.charCodeAt(0), 0) % 360;
  const initials = name.split(" ").map((word) => word[0]).join("");
  return `<span class="avatar" style="background: hsl(${hue} 45% 42%)">${initials}</span>`;
}

function toast(text) {
  $(".toast")?.remove();
  document.body.append(Object.assign(document.createElement("div"), { className: "toast", textContent: text }));
}

addEventListener("DOMContentLoaded", () => {
  for (const each of document.querySelectorAll("[data-icon]")) each.insertAdjacentHTML("afterbegin", icon(each.dataset.icon));
});
