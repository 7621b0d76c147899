// This file draws the grids. A tile is one square of a grid, and the style sheet draws the `marks` that it has.

const MOST_LARGE_TILES = 12;
const WIDEST_LARGE_TEXT = 4;
const WIDEST_TEXT = 24;
const RULER_PIXELS = 20;

class Grid {
  #tiles = new Map();
  #outline = div("mp-outline");

  constructor(name, words) {
    this.words = words;
    this.title = make("div", { class: "mp-heading", role: "heading", "aria-level": 2 });
    this.tiles = make("div", { class: "mp-tiles", role: "group" }, this.#outline);
    this.scroller = div("mp-scroller", this.tiles);
    this.element = make("div", { class: "mp-figure", "data-grid": name }, this.title, this.scroller);
  }

  // Draws `box`, numbers the rows and columns of `numbered`, and puts a border around `outline`.
  draw({ title, box, numbered, tileAt, outline, isDropped, textWidth }) {
    const area = (rows, columns) =>
      `${rows[0] - box[0][0] + 2} / ${columns[0] - box[1][0] + 2} / span ${rows.length} / span ${columns.length}`;
    const numeral = (axis, position) => (numbered[axis].includes(position) ? String(position) : "");
    const [top, left] = box.map((positions) => positions[0] - 1);
    const tiles = [
      ...box[1].map((column) => ({ cell: [top, column], marks: "ruler top", text: numeral(1, column) })),
      ...box[0].map((row) => ({ cell: [row, left], marks: "ruler left", text: numeral(0, row) })),
      { cell: [top, left], marks: "ruler top left", text: "" },
      ...cellsOf(box).map((cell) => ({ cell, text: "", ...tileAt(cell) })),
    ];
    this.#arrange(tiles).forEach((element, count) => {
      const { cell, marks, text, step } = tiles[count];
      element.style.gridArea = area([cell[0]], [cell[1]]);
      element.dataset.marks = marks;
      if (step !== undefined) element.dataset.step = step;
      if (element instanceof HTMLInputElement) fill(element, text);
      else if (element.textContent !== text) element.textContent = text;
    });
    this.title.textContent = this.tiles.ariaLabel = title;
    this.element.style.setProperty("--window-rows", outline?.[0].length ?? 1);
    this.element.style.setProperty("--rows", box[0].length);
    this.tiles.style.setProperty("--columns", box[1].length);
    this.tiles.style.setProperty("--text-width", Math.min(textWidth, WIDEST_TEXT));
    this.tiles.classList.toggle("mp-long-numbers", textWidth > WIDEST_LARGE_TEXT);
    this.element.classList.toggle("mp-dense", Math.max(box[0].length, box[1].length) > MOST_LARGE_TILES);
    this.#outline.hidden = !outline;
    this.#outline.dataset.marks = isDropped ? "dropped" : "window";
    if (outline) this.#outline.style.gridArea = area(...outline);
  }

  fieldAt(cell) {
    return this.#tiles.get(`field ${cell}`);
  }

  // This scrolls only the grid. `scrollIntoView` would move the page too.
  reveal(part = this.#outline) {
    if (part.hidden) return;
    const { scroller } = this;
    const [inner, outer] = [part, scroller].map((element) => element.getBoundingClientRect());
    const shift = (start, end, room) => Math.min(Math.max(end - room, 0), start - RULER_PIXELS);
    scroller.scrollLeft += shift(inner.left - outer.left, inner.right - outer.left, scroller.clientWidth);
    scroller.scrollTop += shift(inner.top - outer.top, inner.bottom - outer.top, scroller.clientHeight);
  }

  // An existing tile is never recreated or moved, so it keeps the focus and the pointer.
  #arrange(tiles) {
    const old = this.#tiles;
    this.#tiles = new Map(
      tiles.map(({ cell, marks, isField }) => {
        const key = `${isField ? "field" : marks.startsWith("ruler") ? "ruler" : "tile"} ${cell}`;
        return [key, old.get(key) ?? (isField ? this.#newField(cell) : div("mp-tile"))];
      }),
    );
    for (const [key, element] of old) if (!this.#tiles.has(key)) element.remove();
    let next = this.#outline;
    for (const element of [...this.#tiles.values()].reverse()) {
      if (element.parentNode === null) next.before(element);
      next = element;
    }
    return [...this.#tiles.values()];
  }

  #newField([row, column]) {
    const label = this.words("cell_name", { row, column });
    return field({ class: "mp-tile", "data-cell": [row, column], "aria-label": label, tabindex: -1 });
  }
}

// The width is counted in digits. A decimal point or a minus sign is about half a digit wide.
const widestText = (texts) => Math.max(...texts.map((text) => (text.length + text.replace(/[-.]/g, "").length) / 2));
const withShape = (title, box) => `${title} (${box.map(({ length }) => length).join("×")})`;

// Describes the input with a step's window on it. `inner` gives the marks and the text of a cell inside the input.
function withWindow(walk, step, inner) {
  const tileAt = (cell) => {
    const outer = { marks: holds(walk.paddedBox, cell) ? "padding" : "overhang" };
    const tile = holds(walk.inputBox, cell) ? inner(cell) : outer;
    return holds(step.outline, cell) && !holds(step.taps, cell) ? { ...tile, marks: `${tile.marks} hole` } : tile;
  };
  return { box: walk.drawnBox, numbered: walk.inputBox, tileAt, outline: step.outline, isDropped: !step.kept };
}

function inputContent(lesson, step, isUnanswered) {
  const { walk, words } = lesson;
  const marksAt = (cell) => {
    if (!isUnanswered && isAt(cell, step.winner)) return step.kept ? "winner" : "would_be_winner";
    const isTie = !isUnanswered && step.ties.some((tie) => isAt(cell, tie));
    return `${holds(walk.read, cell) ? "plain" : "unread"}${isTie ? " tie" : ""}`;
  };
  const texts = walk.rows.map((row) => row.map((number) => lesson.format(number)));
  const inner = (cell) => ({ marks: marksAt(cell), text: texts[cell[0]][cell[1]] });
  return {
    ...withWindow(walk, step, inner),
    title: withShape(words("input"), walk.inputBox),
    textWidth: widestText(texts.flat()),
  };
}

function gradientContent(lesson, step) {
  const { walk } = lesson;
  const totals = walk.gradient(step);
  const inner = (cell) => {
    const total = totals[cell[0]][cell[1]];
    return {
      marks: step.kept && isAt(cell, step.winner) ? "new_gradient" : total ? "has_gradient" : "faint",
      text: String(total),
    };
  };
  const textWidth = widestText(totals.flat().map(String));
  return { ...withWindow(walk, step, inner), title: lesson.gradientTitle(step), textWidth };
}

// Describes a grid that has one tile for each step. `describe` gives that tile's marks and text.
function resultContent(walk, current, title, describe) {
  const tiles = walk.steps.map((step) => {
    const { marks, text } = describe(step);
    const isLater = step.number > current.number;
    return { marks: `${step.kept ? marks : "dropped_output"}${isLater ? " later" : ""}`, text, step: step.number };
  });
  return {
    title,
    box: walk.ceilBox,
    numbered: walk.outputBox,
    tileAt: (cell) => tiles[walk.stepAt(cell).number],
    outline: current.output.map((position) => [position]),
    isDropped: !current.kept,
    textWidth: widestText(tiles.map(({ text }) => text)),
  };
}

// Lists the marks that a view uses, for the legend. Each mark's name is also the key of its phrase.
function legendMarks({ steps, settings, inputBox, paddedBox, drawnBox, read }, view) {
  const hasValues = view !== "gradient";
  const used = {
    window: true,
    dropped: steps.some(({ kept }) => !kept),
    winner: steps.some(({ kept, winner }) => kept && winner),
    would_be_winner: view !== "guess" && steps.some(({ kept, winner }) => !kept && winner),
    tie: view !== "guess" && steps.some(({ ties }) => ties.length),
    new_gradient: !hasValues,
    has_gradient: !hasValues,
    padding: AXES.some((axis) => paddedBox[axis].length > inputBox[axis].length),
    overhang: AXES.some((axis) => drawnBox[axis].length > paddedBox[axis].length),
    hole: by(settings.span) !== by(settings.kernel),
    unread: hasValues && cellsOf(inputBox).some((cell) => !holds(read, cell)),
  };
  return Object.keys(used).filter((mark) => used[mark]);
}
