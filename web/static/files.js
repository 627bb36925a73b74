// A form sends the files of a chooser with data-files="NAME" as the fields NAME.0.name and NAME.0.content, in base64.
// Once they are read, the form gets the event "files". A choice past data-most-bytes is refused here, unsent.

import { say } from "./notices.js";

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });

function hidden(name, value) {
  const field = Object.assign(document.createElement("input"), { type: "hidden", name, value });
  field.dataset.file = ""; // A draft does not know its form by this field.
  return field;
}

async function fieldsOf(chooser) {
  const files = [...chooser.files];
  const most = Number(chooser.dataset.mostBytes);
  if (files.reduce((bytes, file) => bytes + file.size, 0) > most) throw new Error(`That is over the limit of ${most / 1e6} MB.`);
  const contents = await Promise.all(files.map(base64Of));
  const prefix = (index) => `${chooser.dataset.files}.${index}`;
  return files.flatMap((file, index) => [hidden(`${prefix(index)}.name`, file.name), hidden(`${prefix(index)}.content`, contents[index])]);
}

const fieldsBeside = (chooser) => [...chooser.form.querySelectorAll(`[data-file][name^="${chooser.dataset.files}."]`)];
const readings = new WeakMap(); // Each chooser's latest, which is the only one that counts.

async function read(chooser) {
  const reading = fieldsOf(chooser);
  readings.set(chooser, reading);
  for (const field of fieldsBeside(chooser)) field.remove();
  chooser.setCustomValidity("The file is still being read."); // Which keeps the form from being sent without it.
  const fields = await reading.catch((error) => error);
  if (readings.get(chooser) !== reading || !chooser.form) return;
  if (fields instanceof Error) {
    chooser.setCustomValidity(fields.message);
    say(fields.message, "bad");
  } else {
    chooser.form.append(...fields);
    chooser.setCustomValidity("");
  }
  chooser.form.dispatchEvent(new Event("files"));
}

document.addEventListener("change", ({ target }) => target.matches("[data-files]") && read(target));

// To choose the same file again is no change to a browser, although the file has been mended meanwhile.
document.addEventListener("cancel", async ({ target }) => {
  if (!target.matches("[data-files]")) return;
  const values = (fields) => fields.map((field) => field.value).join();
  if (values(await fieldsOf(target).catch(() => [])) !== values(fieldsBeside(target))) read(target);
});
