// A button with data-copy copies the text or the field above it. Where the browser refuses, that text is left selected.
// A form with data-copy-answer copies the field in its answer.

const succeeds = async (write) => Boolean(await write?.then(() => true, () => false));

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  const text = target.previousElementSibling;
  if (text.select) text.select();
  else getSelection().selectAllChildren(text);
  // The old command needs no secure context and no permission.
  const copied = (await succeeds(navigator.clipboard?.writeText(text.value ?? text.textContent))) || document.execCommand("copy");
  target.textContent = copied ? "Copied" : "Selected. Copy it from the menu";
  if (copied) tell(target.parentElement, true);
});

function tell(answer, copied) {
  const outcome = answer.querySelector("[data-copy-outcome]");
  if (!outcome) return;
  outcome.className = `notice ${copied ? "good" : "warn"}`;
  outcome.textContent = copied ? "The text is on the clipboard." : "The text is not on the clipboard yet. Tap Copy.";
  outcome.hidden = false;
}

// A phone allows a write only within the tap. So it begins there, with a promise of the text.
function copyAnswersOf(form) {
  const answer = document.querySelector(form.getAttribute("hx-target"));
  let deliver = null;
  form.addEventListener("submit", async () => {
    if (deliver) return;
    answer.replaceChildren();
    const field = new Promise((resolve) => (deliver = resolve));
    // With no text the write fails, and the clipboard keeps what it had.
    const blob = field.then((found) => (found ? new Blob([found.value], { type: "text/plain" }) : Promise.reject()));
    blob.catch(() => {});
    const copied = await succeeds(window.ClipboardItem && navigator.clipboard?.write([new ClipboardItem({ "text/plain": blob })]));
    await field;
    tell(answer, copied);
    answer.scrollIntoView({ block: "nearest" });
  });
  form.addEventListener("htmx:finally:request", () => {
    deliver?.(answer.querySelector("textarea"));
    deliver = null;
  });
  answer.addEventListener("input", () => {
    answer.querySelector("[data-copy]").textContent = "Copy";
    tell(answer, false);
  });
}

document.querySelectorAll("[data-copy-answer]").forEach(copyAnswersOf);
