// A form sends the files of a chooser with data-files="NAME" as the fields NAME.0.name and NAME.0.content, in base64.
// Once they are read, the form gets the event "files". A choice past data-most-bytes is refused here, unsent.

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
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
  if (files.reduce((bytes, file) => bytes + file.size, 0) > most) throw new Error(`That is over ${most / 1e6} MB.`);
  const contents = await Promise.all(files.map(base64Of));
  const prefix = (index) => `${chooser.dataset.files}.${index}`;
  return files.flatMap((file, index) => [hidden(`${prefix(index)}.name`, file.name), hidden(`${prefix(index)}.content`, contents[index])]);
}

document.addEventListener("change", async ({ target: chooser }) => {
  if (!chooser.matches("[data-files]")) return;
  const { form } = chooser;
  const chosen = chooser.files;
  const clear = () => form.querySelectorAll(`[type=hidden][name^="${chooser.dataset.files}."]`).forEach((field) => field.remove());
  clear();
  chooser.setCustomValidity("The file is still being read."); // Which keeps the form from being sent without it.
  try {
    const fields = await fieldsOf(chooser);
    if (chooser.files !== chosen) return;
    clear();
    form.append(...fields);
    chooser.setCustomValidity("");
  } catch (error) {
    chooser.setCustomValidity(error.message);
    chooser.reportValidity();
  }
  form.dispatchEvent(new Event("files"));
});
