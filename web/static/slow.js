// Says what has become of a tap whose answer is late.

import { say } from "./notices.js";

document.addEventListener("late", ({ detail: { ctx } }) => (ctx.waiting = say("Nodkey has not answered yet. You can wait, or tap again.", "warn")));
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => ctx.waiting?.remove());
