// Builds the page's parts, empty. The playground fills them.

const SETTINGS = ["kernel_size", "stride", "padding", "dilation"];
const VIEWS = ["values", "gradient", "guess"];

function layOut(root, say) {
  const heading = (phrase) => make("div", { class: "mp-heading", role: "heading", "aria-level": 2 }, say(phrase));
  const alert = () => make("div", { class: "mp-refusal", role: "alert" });
  const parts = {
    grids: Object.fromEntries(["input", "lens", "output", "indices"].map((name) => [name, new Grid(name, say)])),
    notices: make("div", { class: "mp-notices", "aria-live": "polite" }),
    refusal: alert(),
    step: div("mp-step"),
    maximum: div("mp-maximum"),
    reasons: div("mp-reasons mp-note"),
    guess: field({ "aria-label": say("question"), enterkeyhint: "go" }),
    verdict: make("div", { class: "mp-verdict", role: "status" }),
    key: div("mp-key"),
    notes: div("mp-notes mp-note"),
    sums: div("mp-sums"),
    findings: div("mp-findings mp-note"),
    code: make("div", { class: "mp-code", tabindex: 0, role: "group", "aria-label": say("python") }),
    paste: make("textarea", { rows: 5, wrap: "off", spellcheck: false, "aria-label": say("paste") }),
    pasteRefusal: alert(),
  };
  const { input, lens, output, indices } = parts.grids;
  const spoken = make("div", { "aria-live": "polite" }, parts.step, parts.maximum, parts.reasons);
  parts.question = div("mp-question", parts.guess, actionButton("check", say));
  parts.words = div("mp-words", parts.refusal, spoken, actionButton("total", say), parts.question, parts.verdict);
  root.replaceChildren(
    div(
      "mp-top",
      make("div", { class: "mp-title", role: "heading", "aria-level": 1 }, say("title")),
      ...["undo", "redo", "reset"].map((action) => actionButton(action, say)),
    ),
    div("mp-controls", settingsTable(say), div("mp-switches", ...switches(say))),
    parts.notices,
    div(
      "mp-stage",
      div("mp-working", lens.element, parts.words),
      input.element,
      div("mp-results", output.element, indices.element),
    ),
    parts.key,
    parts.notes,
    div(
      "mp-below",
      div("mp-size", heading("size"), parts.sums, parts.findings),
      div("mp-paste", heading("paste"), parts.paste, parts.pasteRefusal),
      div("mp-python", heading("python"), parts.code),
    ),
  );
  return parts;
}

const actionButton = (action, say) => button(say(action), { "data-action": action });

// A setting goes by its name in words, and by its name in code.
const settingName = (name, say) => div("mp-name", `${say(`${name}_name`)} `, div("mp-keyword", name));

function settingsTable(say) {
  const columns = SETTINGS.flatMap((name) => [
    settingName(name, say),
    ...AXES.map((axis) =>
      field({
        "data-setting": [name, axis],
        "aria-label": `${say(`${name}_name`)} ${name}${say("comma")}${say(AXIS_NAMES[axis])}`,
        inputmode: name === "padding" ? "text" : "numeric",
      }),
    ),
  ]);
  return div("mp-settings", div(""), ...AXIS_NAMES.map((name) => div("mp-note", say(name))), ...columns);
}

function switches(say) {
  const group = (label, ...members) =>
    make("div", { class: "mp-group", role: "group", "aria-label": label }, ...members);
  const mode = (phrase, isCeil) =>
    button(say(phrase), { "data-mode": phrase, title: `ceil_mode=${exactLabel(isCeil)}` });
  return [
    group("ceil_mode", settingName("ceil_mode", say), mode("floor", false), mode("ceil", true)),
    group(say("view"), ...VIEWS.map((view) => button(say(`${view}_view`), { "data-choice": view }))),
    group(say("working"), ...["previous", "play", "next"].map((action) => actionButton(action, say))),
  ];
}
