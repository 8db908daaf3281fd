// Elements and form controls. Preact sets every string as text, so no name from a file can become markup.

import { h, useLayoutEffect, useRef } from "../vendor/preact.js";

/** `tags.div(properties, ...children)`, and so for every element. */
export const tags = new Proxy(
  {},
  {
    get:
      (_, tag) =>
      (properties, ...children) =>
        h(tag, properties, ...children),
  },
);
const { button, div, h2, input, label, option, path, section, select, span, svg } = tags;

const ICONS = {
  select: "M5 3l14 8-6 2-3 6z",
  point:
    "M12 10.5a1.5 1.5 0 1 0 .01 0M8 8a5.7 5.7 0 0 0 0 8M16 8a5.7 5.7 0 0 1 0 8M5 5a10 10 0 0 0 0 14M19 5a10 10 0 0 1 0 14",
  zone: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11 4h2M11 20h2M4 11v2M20 11v2",
  wall: "M3 5h18v14H3zM3 12h18M12 5v7M8 12v7M16 12v7",
  door: "M2 19h4V5a14 14 0 0 1 14 14h2",
  window: "M5 4h14v16H5zM12 4v16M5 12h14",
  scale: "M3 8h18v8H3zM7.5 8v3M12 8v4M16.5 8v3",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 0 0 0 10h3",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
};

export const icon = (name) =>
  svg({ class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, path({ d: ICONS[name] }));

export const textButton = (text, onClick, properties = {}) => button({ type: "button", onClick, ...properties }, text);

export function iconButton(name, title, onClick, properties = {}) {
  return button(
    { type: "button", class: "quiet square", title, "aria-label": title, onClick, ...properties },
    icon(name),
  );
}

export function panel(title, action, ...children) {
  return section(
    { class: "panel", "aria-label": title },
    div({ class: "panel-head" }, h2(null, title), action),
    ...children,
  );
}

export const row = (...children) => div({ class: "row" }, ...children);

/** Buttons of which one is pressed. `choices` are [value, text]. */
export function segmented(title, choices, current, choose) {
  const one = ([value, text]) => textButton(text, () => choose(value), { "aria-pressed": value === current });
  return div({ class: "segmented", role: "group", "aria-label": title }, choices.map(one));
}

export function menu(title, choices, current, choose) {
  const onChange = (event) => choose(choices[event.target.selectedIndex][0]);
  const value = choices.findIndex(([value]) => value === current);
  return select(
    { "aria-label": title, value, onChange },
    choices.map(([, text], index) => option({ value: index }, text)),
  );
}

const field = (title, control) => label({ class: "field" }, span(null, title), control);

export const menuField = (title, ...rest) => field(title, menu(title, ...rest));

/** An input that reports when the user has finished, and is not disturbed by redraws before then. */
function Input({ shown, report, ...properties }) {
  const element = useRef();
  useLayoutEffect(() => {
    if (element.current !== document.activeElement || !element.current.dataset.isTyping) element.current.value = shown;
  });
  function onChange({ target }) {
    delete target.dataset.isTyping;
    if (target.reportValidity()) report(target.type === "number" ? target.valueAsNumber : target.value.trim());
    else target.value = shown;
  }
  const onInput = ({ target }) => (target.dataset.isTyping = "yes");
  return input({ ref: element, required: true, autocomplete: "off", onInput, onChange, ...properties });
}

export const textField = (title, shown, report) => field(title, h(Input, { shown, report, pattern: ".*\\S.*" }));

export function numberField(title, unit, value, report, limits = {}) {
  const shown = Number(value.toFixed(3));
  const control = h(Input, { type: "number", step: "any", "aria-label": title, shown, report, ...limits });
  return field(title, div({ class: "with-unit" }, control, span(null, unit)));
}

export function checkField(title, checked, report) {
  const box = input({ type: "checkbox", checked, onChange: ({ target }) => report(target.checked) });
  return label({ class: "check" }, box, title);
}

/** With a true minus sign. */
export const figure = (value, digits = 0) => Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");
export const plain = (value) => String(value).replace("-", "−");
