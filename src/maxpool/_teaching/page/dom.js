// The only ways in which the script writes to the page. Neither reads markup, so whatever was typed stays text.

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

// Unchanged lines are left alone, or a screen reader would say them again.
function write(element, lines) {
  if (element.textContent !== lines.join("")) element.replaceChildren(...lines.map((line) => make("div", {}, line)));
}

// Setting even the same text would move the caret, or interrupt a Chinese keyboard.
function fill(input, text) {
  if (input.value !== text) input.value = text;
}
