// This file builds the page's empty elements, and `Playground` fills them.

const SETTINGS = ["kernel_size", "stride", "padding", "dilation"];
const VIEWS = ["values", "gradient", "guess"];

function layOut(root, words) {
  const heading = (phrase) => make("div", { class: "mp-heading", role: "heading", "aria-level": 2 }, words(phrase));
  const alert = () => make("div", { class: "mp-refusal", role: "alert" });
  const parts = {
    grids: Object.fromEntries(["input", "closeup", "output", "indices"].map((name) => [name, new Grid(name, words)])),
    notices: make("div", { class: "mp-notices", "aria-live": "polite" }),
    refusal: alert(),
    step: div("mp-step"),
    maximum: div("mp-maximum"),
    reasons: div("mp-reasons mp-note"),
    guess: field({ "aria-label": words("question"), enterkeyhint: "go" }),
    verdict: make("div", { class: "mp-verdict", role: "status" }),
    legend: div("mp-legend"),
    notes: div("mp-notes mp-note"),
    formulas: div("mp-formulas"),
    remarks: div("mp-remarks mp-note"),
    code: make("div", { class: "mp-code", tabindex: 0, role: "group", "aria-label": words("python") }),
    paste: make("textarea", { rows: 5, wrap: "off", spellcheck: false, "aria-label": words("paste") }),
    pasteRefusal: alert(),
  };
  const { input, closeup, output, indices } = parts.grids;
  const spoken = make("div", { "aria-live": "polite" }, parts.step, parts.maximum, parts.reasons);
  parts.question = div("mp-question", parts.guess, actionButton("check", words));
  parts.commentary = div(
    "mp-commentary",
    parts.refusal,
    spoken,
    actionButton("total", words),
    parts.question,
    parts.verdict,
  );
  root.replaceChildren(
    div(
      "mp-top",
      make("div", { class: "mp-title", role: "heading", "aria-level": 1 }, words("title")),
      ...["undo", "redo", "reset"].map((action) => actionButton(action, words)),
    ),
    div("mp-controls", settingsTable(words), div("mp-switches", ...switches(words))),
    parts.notices,
    div(
      "mp-stage",
      div("mp-current", closeup.element, parts.commentary),
      input.element,
      div("mp-results", output.element, indices.element),
    ),
    parts.legend,
    parts.notes,
    div(
      "mp-below",
      div("mp-size", heading("size"), parts.formulas, parts.remarks),
      div("mp-paste", heading("paste"), parts.paste, parts.pasteRefusal),
      div("mp-python", heading("python"), parts.code),
    ),
  );
  return parts;
}

const actionButton = (action, words) => button(words(action), { "data-action": action });

// A setting is shown with its name in the reader's language and with its keyword in Python.
const settingName = (name, words) => div("mp-name", `${words(`${name}_name`)} `, div("mp-keyword", name));

function settingsTable(words) {
  const columns = SETTINGS.flatMap((name) => [
    settingName(name, words),
    ...AXES.map((axis) =>
      field({
        "data-setting": [name, axis],
        "aria-label": `${words(`${name}_name`)} ${name}${words("comma")}${words(AXIS_NAMES[axis])}`,
        inputmode: name === "padding" ? "text" : "numeric",
      }),
    ),
  ]);
  return div("mp-settings", div(""), ...AXIS_NAMES.map((name) => div("mp-note", words(name))), ...columns);
}

function switches(words) {
  const group = (label, ...members) =>
    make("div", { class: "mp-group", role: "group", "aria-label": label }, ...members);
  const mode = (phrase, isCeil) =>
    button(words(phrase), { "data-mode": phrase, title: `ceil_mode=${formatExact(isCeil)}` });
  return [
    group("ceil_mode", settingName("ceil_mode", words), mode("floor", false), mode("ceil", true)),
    group(words("view"), ...VIEWS.map((view) => button(words(`${view}_view`), { "data-choice": view }))),
    group(words("this_step"), ...["previous", "play", "next"].map((action) => actionButton(action, words))),
  ];
}
