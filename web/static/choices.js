// A list with data-follows offers only what goes with the field of that name. A template beside it has each such list.

document.addEventListener("change", ({ target: leader }) => {
  for (const list of leader.form?.querySelectorAll("select[data-follows]") ?? []) {
    if (list.dataset.follows !== leader.name) continue;
    const chosen = list.value;
    const template = [...list.parentElement.querySelectorAll("template")].find((each) => each.dataset.for === leader.value);
    list.replaceChildren(template.content.cloneNode(true));
    if ([...list.options].some((option) => option.value === chosen)) list.value = chosen;
  }
});
