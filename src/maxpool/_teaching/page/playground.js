// A playground holds its state, from which it draws the whole page. A reload restores that state.

const STEP_MILLISECONDS = 1200;

// Returns the result of `read`, or the refusal that it throws.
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

// The learner's edits are all of the state except the view and the current step.
const editsOf = ({ view, output, ...edits }) => JSON.stringify(edits);

class Playground {
  #timer = null;
  #lastDrawnBox = null;
  #verdict = null;
  #notice = null;
  #lastTyped = null;

  constructor(root, { state, notes, phrases }, storage) {
    const words = translator(phrases);
    // `pasted` is the learner's own text in the paste box, if any. `solved` lists the steps that were guessed right.
    const initial = { ...state, view: "values", output: [0, 0], pasted: null, solved: [] };
    Object.assign(this, { root, words, notes, storage, initial, parts: layOut(root, words) });
    this.history = new UndoHistory(storage);
    this.#restore(storage.load("state") ?? initial);
    // A notebook cell that is run again starts afresh, and Undo brings the earlier edits back.
    if (storage.isRerun) this.reset();
  }

  // The current step is the one at `state.output`, or the nearest one if the output has shrunk.
  get step() {
    const { walk } = this.lesson;
    return walk.stepAt(AXES.map((axis) => Math.min(this.state.output[axis], walk.ceilBox[axis].at(-1))));
  }

  reset() {
    this.#lastDrawnBox = null;
    this.#change(this.initial);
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
    if (cells) this.#lastDrawnBox = null;
    // Bool is the narrowest dtype, so `readMatrix` goes on to choose the one that the cells need.
    this.#change(cells ? { pasted, cells, type: "bool" } : { pasted }, isTyped ? { into: "box", text: pasted } : null);
    if (!cells || isTyped) return;
    this.#notice = this.words("replaced", { rows: cells.length, columns: cells[0].length });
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

  // A right answer moves on to the next window that has not been answered.
  check() {
    const { lesson, step, state, parts } = this;
    if (!normalise(parts.guess.value)) return parts.guess.focus();
    const phrase = lesson.verdict(step, parts.guess.value);
    const params = {
      guess: quoted(normalise(parts.guess.value)),
      cell: tuple(step.output),
      value: lesson.format(step.value),
    };
    this.#verdict = { isRight: phrase === "right", text: this.words(phrase, params) };
    if (phrase === "right") state.solved = [...state.solved, step.number];
    this.#lastTyped = null;
    this.#stopAt(this.#nextOpen().number);
    (parts.question.hidden ? this.root : parts.guess).focus({ preventScroll: true });
    parts.guess.select();
  }

  // Draws everything. While the pointer rests on an output, `step` is that output's step.
  show(step = this.lesson && this.step) {
    this.#showControls();
    if (step) {
      this.#showGrids(step);
      this.#showCommentary(step);
    } else {
      this.#showRefusal();
    }
    this.#showFields();
    // The commentary never shrinks between steps. On a phone, the grids below it would move under the finger.
    this.parts.commentary.style.minHeight = `${this.parts.commentary.offsetHeight}px`;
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
    this.#lastDrawnBox = null;
    this.#adopt({ ...state }, null);
  }

  #adopt(state, typed) {
    this.state = state;
    this.#lastTyped = typed;
    this.#verdict = this.#notice = null;
    this.#pause();
    this.#recompute();
  }

  #recompute() {
    const { cells, type, fields, ceilMode, pasted } = this.state;
    const { result: walk, refusal } = attempt(() => new Walk(readMatrix(cells, type), readSettings(fields, ceilMode)));
    Object.assign(this, { refusal, lesson: walk && new Lesson(walk, this.words) });
    this.pasteRefusal = pasted === null ? undefined : attempt(() => readPaste(pasted)).refusal;
    if (walk) {
      this.#lastDrawnBox = walk.drawnBox;
      this.#releaseHeight();
    }
    this.show();
    this.reveal();
  }

  #releaseHeight() {
    this.parts.commentary.style.minHeight = "";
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
    this.state.output = step.output;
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

  #isUnanswered({ number }) {
    return this.state.view === "guess" && !this.state.solved.includes(number);
  }

  #showControls() {
    const { root, state, lesson, words } = this;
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
    action("play").textContent = words(this.#timer ? "pause" : "play");
  }

  #showFields() {
    const { root, state, parts, refusal, pasteRefusal } = this;
    for (const input of root.querySelectorAll("[data-setting]")) {
      const [name, axis] = input.dataset.setting.split(",");
      fill(input, state.fields[name][axis]);
      input.placeholder = { stride: quoted(state.fields.kernel_size[axis]), padding: "0" }[name] ?? "";
    }
    for (const input of root.querySelectorAll("[data-setting], [data-cell]")) {
      input.ariaInvalid = refusal?.invalidField === (input.dataset.setting ?? input.dataset.cell) ? "true" : null;
    }
    // Tab stops at one cell, and the arrows go on from there.
    if (!root.querySelector('[data-cell][tabindex="0"]'))
      root.querySelector("[data-cell]")?.setAttribute("tabindex", 0);
    fill(parts.paste, state.pasted ?? joinMatrix(state.cells));
    parts.paste.ariaInvalid = pasteRefusal ? "true" : null;
    write(parts.pasteRefusal, pasteRefusal ? [this.words(pasteRefusal.phrase, pasteRefusal.params)] : []);
  }

  // The cell with the focus shows all that was typed, and the others may be rounded.
  #editable(content) {
    const { cells } = this.state;
    const focused = this.parts.grids.input.tiles.querySelector(":focus")?.dataset.cell;
    const tileAt = (cell) => {
      const [tile, typed] = [content.tileAt(cell), cells[cell[0]]?.[cell[1]]];
      if (typed === undefined) return tile;
      return { ...tile, isField: true, text: focused === String(cell) ? typed : (tile.text ?? typed) };
    };
    return { ...content, tileAt };
  }

  #showGrids(step) {
    const { lesson, words } = this;
    const { input, closeup, output, indices } = this.parts.grids;
    const values = inputContent(lesson, step, this.#isUnanswered(step));
    const results = (title, marks, text) =>
      resultContent(lesson.walk, step, title, (each) =>
        this.#isUnanswered(each) ? { marks: "unanswered", text: each.kept ? "?" : "" } : { marks, text: text(each) },
      );
    if (this.state.view === "gradient") {
      input.draw(gradientContent(lesson, step));
      output.draw(results(words("output_gradient"), "has_gradient", ({ kept }) => (kept ? "1" : "")));
    } else {
      input.draw(this.#editable(values));
      output.draw(
        results(withShape(words("output"), lesson.walk.outputBox), "result", ({ value }) => lesson.format(value)),
      );
    }
    closeup.draw({ ...values, title: words("this_step"), box: step.outline });
    indices.draw(results(words("indices"), "plain", ({ index }) => String(index)));
  }

  #showCommentary(step) {
    const { lesson, words, parts, state } = this;
    const [isGradient, isUnanswered] = [state.view === "gradient", this.#isUnanswered(step)];
    const isAsked = isUnanswered && step.kept;
    const reasonsWithoutAnswer = step.kept ? [] : [words("dropped_rule")];
    write(parts.refusal, []);
    write(parts.step, [lesson.heading(step)]);
    parts.step.classList.toggle("mp-dropped", !step.kept);
    write(parts.maximum, isAsked ? [words("question")] : isUnanswered ? [] : [lesson.maximum(step)]);
    write(
      parts.reasons,
      isUnanswered ? reasonsWithoutAnswer : isGradient ? lesson.gradientReasons(step) : lesson.reasons(step),
    );
    parts.question.hidden = !isAsked;
    write(parts.verdict, state.view === "guess" ? [this.#score()] : []);
    parts.verdict.classList.toggle("mp-wrong", this.#verdict?.isRight === false);

    const entry = (mark) => make("span", {}, make("i", { "data-marks": mark }), words(mark));
    parts.legend.replaceChildren(...legendMarks(lesson.walk, state.view).map(entry));
    const remarks = [
      isGradient && words("gradient_rule"),
      lesson.digits && words("rounded", { digits: lesson.digits }),
    ];
    const isOriginal = joinMatrix(state.cells) === joinMatrix(this.initial.cells);
    write(parts.notes, [
      ...remarks.filter(Boolean),
      ...(isOriginal ? this.notes : []),
      words("hint"),
      words("settings_hint"),
    ]);
    write(parts.formulas, lesson.formulas());
    write(parts.remarks, lesson.remarks());
    write(parts.code, pythonFor(lesson.walk, isGradient));
  }

  #score() {
    const [solved, count] = [this.state.solved.length, cellsOf(this.lesson.walk.outputBox).length];
    const score = this.words(solved === count ? "all_solved" : "score", { solved, count });
    return this.#verdict ? `${this.#verdict.text} ${score}` : score;
  }

  // The grid keeps its last valid layout, so a half-typed number does not move the cells.
  #showRefusal() {
    const { words, parts, refusal, state } = this;
    const inside = boxOf([state.cells.length, state.cells[0].length]);
    const content = {
      title: withShape(words("input"), inside),
      box: this.#lastDrawnBox ?? inside,
      numbered: inside,
      tileAt: (cell) => ({ marks: holds(inside, cell) ? "plain" : "blank" }),
      textWidth: widestText(state.cells.flat()),
    };
    parts.grids.input.draw(this.#editable(content));
    write(parts.refusal, [words("refused"), words(refusal.phrase, refusal.params)]);
    write(parts.notes, [words("settings_hint")]);
  }
}
