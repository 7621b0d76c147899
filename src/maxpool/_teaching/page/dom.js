// The script writes to the page only through these helpers. None parses markup, so what was typed stays text.

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const div = (kind, ...children) => make("div", { class: kind }, ...children);
const button = (text, attributes) => make("button", { type: "button", ...attributes }, text);
const field = (attributes) =>
  make("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false, ...attributes });

// Unchanged lines are left alone, or a screen reader would read them out again.
function write(element, lines) {
  if (element.textContent !== lines.join("")) element.replaceChildren(...lines.map((line) => make("div", {}, line)));
}

// Setting even the same text would move the caret, or interrupt a Chinese keyboard.
function fill(input, text) {
  if (input.value !== text) input.value = text;
}
