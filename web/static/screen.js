// The computer's screen: its live picture, zooming in on it, and pointing at it.

const DRAG_PIXELS = 8; // A finger that moves less has tapped.
const find = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function fill(form, values) {
  for (const [name, value] of Object.entries(values)) {
    form.elements[name].value = value;
    form.elements[name].dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function place(shape, attributes) {
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
}

// Two fingers or the slider zoom and pan. One finger makes a stroke, which the tool turns into its form's values.
function steer(viewer, tool) {
  const [stage, slider] = [viewer.firstElementChild, find("#zoom")];
  const fingers = new Map();
  let stroke = null;

  const shareAt = ({ x, y }) => {
    const box = stage.getBoundingClientRect();
    return [(x - box.left) / box.width, (y - box.top) / box.height];
  };
  const pixelAt = (point) => shareAt(point).map((share, axis) => Math.max(0, Math.min(tool.size()[axis] - 1, Math.floor(share * tool.size()[axis]))));
  const grip = () => {
    const [a, b] = fingers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
  };
  const zoom = ([across, down], { x, y }) => {
    viewer.style.setProperty("--shape", tool.size().join("/"));
    viewer.style.setProperty("--zoom", slider.value);
    const box = stage.getBoundingClientRect();
    viewer.scrollBy(box.left + across * box.width - x, box.top + down * box.height - y);
  };
  const show = () => tool.draw(tool.form() ? Object.fromEntries(new FormData(tool.form())) : {});

  slider.addEventListener("input", () => {
    const box = viewer.getBoundingClientRect();
    const middle = { x: box.left + box.width / 2, y: box.top + box.height / 2 };
    const { x, y } = tool.form().elements;
    zoom(x.value && y.value ? [x.value / tool.size()[0], y.value / tool.size()[1]] : shareAt(middle), middle);
  });
  stage.addEventListener("pointerdown", (event) => {
    if (!tool.form()) return;
    stage.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, event);
    stroke = fingers.size === 1 ? { start: event, values: tool.values(pixelAt(event)) } : null;
    show();
  });
  stage.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.size > 1 && grip();
    fingers.set(event.pointerId, event);
    if (before) {
      slider.value *= grip().span / before.span;
      zoom(shareAt(before), grip());
    } else if (stroke && (stroke.moved ||= Math.hypot(event.x - stroke.start.x, event.y - stroke.start.y) > tool.slack)) {
      stroke.values = tool.values(pixelAt(stroke.start), pixelAt(event));
      tool.draw(stroke.values);
    }
  });
  for (const kind of ["pointerup", "pointercancel"]) {
    stage.addEventListener(kind, (event) => {
      fingers.delete(event.pointerId);
      if (kind === "pointerup" && stroke?.values && tool.form()) fill(tool.form(), stroke.values);
      stroke = null;
      show();
    });
  }
  for (const kind of ["input", "htmx:after:swap", "picture"]) document.addEventListener(kind, () => stroke || show());
  show();
}

async function showLive(canvas, size) {
  let have = "";
  for (;;) {
    if (document.hidden || !canvas.offsetParent) {
      await sleep(100);
      continue;
    }
    try {
      const response = await fetch(`/ui/live?have=${have}&full=${Boolean(find("#pointing"))}`, { signal: AbortSignal.timeout(15000) });
      if (response.status === 200) {
        const picture = await createImageBitmap(await response.blob());
        Object.assign(canvas, { width: picture.width, height: picture.height });
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
        have = response.headers.get("X-Picture");
        Object.assign(size, response.headers.get("X-Size").split(" ").map(Number));
        document.dispatchEvent(new Event("picture"));
      }
      await sleep(response.ok ? 100 : 2000);
    } catch {
      await sleep(500);
    }
  }
}

function pointByHand(canvas) {
  const size = [canvas.width, canvas.height];
  const percent = (value, axis) => `${(100 * (Number(value) + 0.5)) / size[axis] || 0}%`;
  showLive(canvas, size);
  steer(find(".viewer"), {
    slack: DRAG_PIXELS,
    size: () => size,
    form: () => find("#pointing"),
    values([x, y], end) {
      if (end) return { x, y, to_x: end[0], to_y: end[1], gesture: "Drag" };
      // A tap leaves the chosen action as it is, unless it takes the place of a whole drag.
      const { gesture, to_x } = find("#pointing").elements;
      return { x, y, to_x: "", to_y: "", gesture: gesture.value === "Drag" && to_x.value ? "Click" : gesture.value };
    },
    draw({ x, y, to_x, to_y, gesture }) {
      const [x1, y1] = [percent(x, 0), percent(y, 1)];
      const [x2, y2] = gesture === "Drag" && to_x !== "" ? [percent(to_x, 0), percent(to_y, 1)] : [x1, y1];
      find("#marker").classList.toggle("placed", (x ?? "") !== "");
      for (const ring of document.querySelectorAll("#marker circle")) place(ring, { cx: x1, cy: y1 });
      for (const line of document.querySelectorAll("#marker line")) place(line, { x1, y1, x2, y2 });
    },
  });
}

function drawRegions(svg) {
  steer(find(".viewer"), {
    slack: 2,
    size: () => [svg.viewBox.baseVal.width, svg.viewBox.baseVal.height],
    form: () => find("#region"),
    values: ([x, y], end) =>
      end && { x: Math.min(x, end[0]), y: Math.min(y, end[1]), width: Math.abs(end[0] - x) + 1, height: Math.abs(end[1] - y) + 1 },
    draw(values) {
      for (const name of ["x", "y", "width", "height"]) find("#drawing .changed").setAttribute(name, Math.max(0, Number(values[name]) || 0));
    },
  });
}

if (find("#live")) pointByHand(find("#live"));
if (find("#drawing")) drawRegions(find("#drawing"));
