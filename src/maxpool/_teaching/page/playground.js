// One playground: its state, which is all that a reload needs, and the page that follows from it.

const STEP_MILLISECONDS = 1200;

// What `read` gives, or the refusal that stops it.
function attempt(read) {
  try {
    return { result: read() };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error };
    throw error;
  }
}

const readPaste = (text) => {
  const cells = splitMatrix(text);
  readMatrix(cells, "bool");
  return cells;
};

// The learner's own work: all of the state but the view and the step.
const editsOf = ({ view, at, ...edits }) => JSON.stringify(edits);

class Playground {
  #timer = null;
  #frame = null;
  #verdict = null;
  #notice = null;
  #lastTyped = null;

  constructor(root, { state, notes, phrases }, storage) {
    const say = speaker(phrases);
    // `pasted` is the text in the paste box, while that is the learner's own. `solved` lists steps guessed right.
    const first = { ...state, view: "values", at: [0, 0], pasted: null, solved: [] };
    Object.assign(this, { root, say, notes, storage, first, parts: layOut(root, say) });
    this.history = new UndoHistory(storage);
    this.#restore(storage.load("state") ?? first);
    // A notebook cell that is run again starts afresh, and Undo brings the earlier edits back.
    if (storage.isRerun) this.reset();
  }

  // The step at the same output as before, or the nearest if the walk has shrunk.
  get step() {
    const { walk } = this.lesson;
    return walk.stepAt(AXES.map((axis) => Math.min(this.state.at[axis], walk.listed[axis].at(-1))));
  }

  reset() {
    this.#frame = null;
    this.#change(this.first);
  }

  undo() {
    this.#restore({ ...this.history.undo(this.state), view: this.state.view });
  }

  redo() {
    this.#restore({ ...this.history.redo(this.state), view: this.state.view });
  }

  setField(name, axis, text) {
    const { fields } = this.state;
    this.#change({ fields: { ...fields, [name]: fields[name].with(axis, text) } }, { into: `${name},${axis}`, text });
  }

  setCell([row, column], text) {
    const cells = this.state.cells.with(row, this.state.cells[row].with(column, text));
    this.#change({ cells, pasted: this.pasteRefusal ? this.state.pasted : null }, { into: `${row},${column}`, text });
  }

  setMode(ceilMode) {
    if (ceilMode !== this.state.ceilMode) this.#change({ ceilMode });
  }

  // The paste box's text replaces the matrix, if it can be read as one.
  setMatrix(pasted, { isTyped }) {
    const { result: cells } = attempt(() => readPaste(pasted));
    if (cells) this.#frame = null;
    // Bool is the narrowest type, from which the cells find their own.
    this.#change(cells ? { pasted, cells, type: "bool" } : { pasted }, isTyped ? { into: "box", text: pasted } : null);
    if (!cells || isTyped) return;
    this.#notice = this.say("replaced", { rows: cells.length, columns: cells[0].length });
    this.show();
  }

  setView(view) {
    this.state.view = view;
    this.#verdict = null;
    this.#releaseHeight();
    if (this.lesson) this.goTo((view === "guess" ? this.#nextOpen() : this.step).number);
    else this.show();
    if (view === "guess") this.parts.guess.focus();
  }

  goTo(number) {
    this.#verdict = null;
    this.#stopAt(number);
  }

  playOrPause() {
    const { number } = this.step;
    if (this.#timer) this.goTo(number);
    else this.#playFrom(number === this.lesson.walk.steps.length - 1 ? 0 : number);
  }

  // A right answer leads on to the next window that is still open.
  check() {
    const { lesson, step, state, parts } = this;
    if (!plain(parts.guess.value)) return parts.guess.focus();
    const phrase = lesson.verdict(step, parts.guess.value);
    const blanks = {
      guess: quoted(plain(parts.guess.value)),
      cell: tuple(step.output),
      value: lesson.label(step.value),
    };
    this.#verdict = { isRight: phrase === "right", text: this.say(phrase, blanks) };
    if (phrase === "right") state.solved = [...state.solved, step.number];
    this.#lastTyped = null;
    this.#stopAt(this.#nextOpen().number);
    (parts.question.hidden ? this.root : parts.guess).focus({ preventScroll: true });
    parts.guess.select();
  }

  // Draws everything. `step` is another than the current one while the pointer rests on its output.
  show(step = this.lesson && this.step) {
    this.#showControls();
    if (step) {
      this.#showGrids(step);
      this.#showWords(step);
    } else {
      this.#showRefusal();
    }
    this.#showFields();
    // The words never give height back while stepping, or on a phone the grids would slide from under the finger.
    this.parts.words.style.minHeight = `${this.parts.words.offsetHeight}px`;
    this.storage.save("state", this.state);
  }

  // Scrolls each grid to the step, or to the cell that is being edited.
  reveal() {
    for (const grid of Object.values(this.parts.grids)) grid.reveal(grid.tiles.querySelector(":focus") ?? undefined);
  }

  // Typing that only adds to the end of a field is undone as one change. Any other edit could lose text.
  #change(changes, typed = null) {
    const state = { ...this.state, ...changes, solved: [] };
    const isAddition = typed && typed.into === this.#lastTyped?.into && typed.text.startsWith(this.#lastTyped.text);
    const isNew = !isAddition && editsOf(state) !== editsOf(this.state);
    if (isNew) this.history.record(this.state);
    this.#adopt(state, isNew || isAddition ? typed : null);
  }

  #restore(state) {
    this.#frame = null;
    this.#adopt({ ...state }, null);
  }

  #adopt(state, typed) {
    this.state = state;
    this.#lastTyped = typed;
    this.#verdict = this.#notice = null;
    this.#pause();
    this.#work();
  }

  #work() {
    const { cells, type, fields, ceilMode, pasted } = this.state;
    const { result: walk, refusal } = attempt(() => new Walk(readMatrix(cells, type), readSettings(fields, ceilMode)));
    Object.assign(this, { refusal, lesson: walk && new Lesson(walk, this.say) });
    this.pasteRefusal = pasted === null ? undefined : attempt(() => readPaste(pasted)).refusal;
    if (walk) {
      this.#frame = walk.frame;
      this.#releaseHeight();
    }
    this.show();
    this.reveal();
  }

  #releaseHeight() {
    this.parts.words.style.minHeight = "";
  }

  #pause() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  #stopAt(number) {
    const { steps } = this.lesson.walk;
    const step = steps[Math.max(0, Math.min(number, steps.length - 1))];
    if (step !== this.step || !this.#isOpen(step)) this.parts.guess.value = "";
    this.#pause();
    this.state.at = step.output;
    this.show();
    this.reveal();
  }

  #playFrom(number) {
    this.goTo(number);
    if (number === this.lesson.walk.steps.length - 1 || !this.root.isConnected) return;
    this.#timer = setTimeout(() => this.#playFrom(number + 1), STEP_MILLISECONDS);
    this.#showControls();
  }

  #nextOpen() {
    const open = this.lesson.walk.steps.filter((step) => this.#isOpen(step));
    return open.find(({ number }) => number >= this.step.number) ?? open[0] ?? this.step;
  }

  #isOpen({ kept, number }) {
    return kept && !this.state.solved.includes(number);
  }

  #isSecret({ number }) {
    return this.state.view === "guess" && !this.state.solved.includes(number);
  }

  #showControls() {
    const { root, state, lesson, say } = this;
    const action = (name) => root.querySelector(`[data-action="${name}"]`);
    root.dataset.view = state.view;
    root.toggleAttribute("data-refused", !lesson);
    for (const choice of root.querySelectorAll("[data-mode], [data-choice]")) {
      choice.ariaPressed =
        choice.dataset.choice === state.view || choice.dataset.mode === (state.ceilMode ? "ceil" : "floor");
    }
    action("previous").ariaDisabled = !lesson || this.step.number === 0;
    action("next").ariaDisabled = !lesson || this.step === lesson.walk.steps.at(-1);
    action("play").ariaDisabled = !lesson;
    action("undo").ariaDisabled = this.history.past.length === 0;
    action("redo").ariaDisabled = this.history.future.length === 0;
    action("total").ariaDisabled = !lesson || lesson.isTotal(this.step);
    write(this.parts.notices, [this.#notice, lesson?.torchNote()].filter(Boolean));
    action("play").textContent = say(this.#timer ? "pause" : "play");
  }

  #showFields() {
    const { root, state, parts, refusal, pasteRefusal } = this;
    for (const input of root.querySelectorAll("[data-setting]")) {
      const [name, axis] = input.dataset.setting.split(",");
      fill(input, state.fields[name][axis]);
      input.placeholder = { stride: quoted(state.fields.kernel_size[axis]), padding: "0" }[name] ?? "";
    }
    for (const input of root.querySelectorAll("[data-setting], [data-cell]")) {
      input.ariaInvalid = refusal?.culprit === (input.dataset.setting ?? input.dataset.cell) ? "true" : null;
    }
    // Tab stops at one cell, and the arrows go on from there.
    if (!root.querySelector('[data-cell][tabindex="0"]'))
      root.querySelector("[data-cell]")?.setAttribute("tabindex", 0);
    fill(parts.paste, state.pasted ?? joinMatrix(state.cells));
    parts.paste.ariaInvalid = pasteRefusal ? "true" : null;
    write(parts.pasteRefusal, pasteRefusal ? [this.say(pasteRefusal.phrase, pasteRefusal.blanks)] : []);
  }

  // The cell with the focus shows all that was typed, not its label.
  #editable(picture) {
    const { cells } = this.state;
    const focused = this.parts.grids.input.tiles.querySelector(":focus")?.dataset.cell;
    const tileAt = (cell) => {
      const [tile, typed] = [picture.tileAt(cell), cells[cell[0]]?.[cell[1]]];
      if (typed === undefined) return tile;
      return { ...tile, isField: true, text: focused === String(cell) ? typed : (tile.text ?? typed) };
    };
    return { ...picture, tileAt };
  }

  #showGrids(step) {
    const { lesson, say } = this;
    const { input, lens, output, indices } = this.parts.grids;
    const values = inputPicture(lesson, step, this.#isSecret(step));
    const results = (title, look, text) =>
      resultPicture(lesson.walk, step, title, (each) =>
        this.#isSecret(each) ? { look: "secret", text: each.kept ? "?" : "" } : { look, text: text(each) },
      );
    if (this.state.view === "gradient") {
      input.draw(gradientPicture(lesson, step));
      output.draw(results(say("output_gradient"), "fed", ({ kept }) => (kept ? "1" : "")));
    } else {
      input.draw(this.#editable(values));
      output.draw(results(sized(say("output"), lesson.walk.kept), "result", ({ value }) => lesson.label(value)));
    }
    lens.draw({ ...values, title: say("working"), box: step.outline });
    indices.draw(results(say("indices"), "plain", ({ index }) => String(index)));
  }

  #showWords(step) {
    const { lesson, say, parts, state } = this;
    const [isGradient, isSecret] = [state.view === "gradient", this.#isSecret(step)];
    const isAsked = isSecret && step.kept;
    const secretReasons = step.kept ? [] : [say("dropped_rule")];
    write(parts.refusal, []);
    write(parts.step, [lesson.heading(step)]);
    parts.step.classList.toggle("mp-dropped", !step.kept);
    write(parts.maximum, isAsked ? [say("question")] : isSecret ? [] : [lesson.maximum(step)]);
    write(parts.reasons, isSecret ? secretReasons : isGradient ? lesson.gradientReasons(step) : lesson.reasons(step));
    parts.question.hidden = !isAsked;
    write(parts.verdict, state.view === "guess" ? [this.#score()] : []);
    parts.verdict.classList.toggle("mp-wrong", this.#verdict?.isRight === false);

    const entry = (mark) => make("span", {}, make("i", { "data-look": mark }), say(mark));
    parts.key.replaceChildren(...marksOf(lesson.walk, state.view).map(entry));
    const remarks = [isGradient && say("gradient_rule"), lesson.digits && say("rounded", { digits: lesson.digits })];
    const isOriginal = joinMatrix(state.cells) === joinMatrix(this.first.cells);
    write(parts.notes, [
      ...remarks.filter(Boolean),
      ...(isOriginal ? this.notes : []),
      say("hint"),
      say("settings_hint"),
    ]);
    write(parts.sums, lesson.sums());
    write(parts.findings, lesson.findings());
    write(parts.code, pythonFor(lesson.walk, isGradient));
  }

  #score() {
    const [solved, count] = [this.state.solved.length, cellsOf(this.lesson.walk.kept).length];
    return `${this.#verdict?.text ?? ""} ${this.say(solved === count ? "all_solved" : "score", { solved, count })}`.trim();
  }

  // The cells stay where the last walk had them, so that a half-typed number does not move them.
  #showRefusal() {
    const { say, parts, refusal, state } = this;
    const inside = boxOf([state.cells.length, state.cells[0].length]);
    const picture = {
      title: sized(say("input"), inside),
      box: this.#frame ?? inside,
      ruled: inside,
      tileAt: (cell) => ({ look: holds(inside, cell) ? "plain" : "blank" }),
      letters: longest(state.cells.flat()),
    };
    parts.grids.input.draw(this.#editable(picture));
    write(parts.refusal, [say("refused"), say(refusal.phrase, refusal.blanks)]);
    write(parts.notes, [say("settings_hint")]);
  }
}
