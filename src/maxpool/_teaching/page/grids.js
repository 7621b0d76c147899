// The grids, and what each of their tiles shows. A tile's `look` names its marks, which the style sheet draws.

const LONGEST_ROOMY_SIDE = 12;
const LONGEST_ROOMY_LABEL = 4;
const LONGEST_LABEL = 24;
const RULER_PIXELS = 20;

class Grid {
  #tiles = new Map();
  #outline = div("mp-outline");

  constructor(name, say) {
    this.say = say;
    this.title = make("div", { class: "mp-heading", role: "heading", "aria-level": 2 });
    this.tiles = make("div", { class: "mp-tiles", role: "group" }, this.#outline);
    this.scroller = div("mp-scroller", this.tiles);
    this.element = make("div", { class: "mp-figure", "data-grid": name }, this.title, this.scroller);
  }

  // Draws `box`, numbers the rows and columns of `ruled`, and puts a border around `outline`.
  draw({ title, box, ruled, tileAt, outline, isDropped, letters }) {
    const area = (rows, columns) =>
      `${rows[0] - box[0][0] + 2} / ${columns[0] - box[1][0] + 2} / span ${rows.length} / span ${columns.length}`;
    const numeral = (axis, place) => (ruled[axis].includes(place) ? String(place) : "");
    const [top, left] = box.map((places) => places[0] - 1);
    const tiles = [
      ...box[1].map((column) => ({ at: [top, column], look: "ruler top", text: numeral(1, column) })),
      ...box[0].map((row) => ({ at: [row, left], look: "ruler left", text: numeral(0, row) })),
      { at: [top, left], look: "ruler top left", text: "" },
      ...cellsOf(box).map((at) => ({ at, text: "", ...tileAt(at) })),
    ];
    this.#arrange(tiles).forEach((element, count) => {
      const { at, look, text, step } = tiles[count];
      element.style.gridArea = area([at[0]], [at[1]]);
      element.dataset.look = look;
      if (step !== undefined) element.dataset.step = step;
      if (element instanceof HTMLInputElement) fill(element, text);
      else if (element.textContent !== text) element.textContent = text;
    });
    this.title.textContent = this.tiles.ariaLabel = title;
    this.element.style.setProperty("--window-rows", outline?.[0].length ?? 1);
    this.element.style.setProperty("--rows", box[0].length);
    this.tiles.style.setProperty("--columns", box[1].length);
    this.tiles.style.setProperty("--letters", Math.min(letters, LONGEST_LABEL));
    this.tiles.classList.toggle("mp-wordy", letters > LONGEST_ROOMY_LABEL);
    this.element.classList.toggle("mp-dense", Math.max(box[0].length, box[1].length) > LONGEST_ROOMY_SIDE);
    this.#outline.hidden = !outline;
    this.#outline.dataset.look = isDropped ? "dropped" : "window";
    if (outline) this.#outline.style.gridArea = area(...outline);
  }

  fieldAt(cell) {
    return this.#tiles.get(`field ${cell}`);
  }

  // Scrolls the grid alone: scrollIntoView would move the page too.
  reveal(part = this.#outline) {
    if (part.hidden) return;
    const { scroller } = this;
    const [inner, outer] = [part, scroller].map((element) => element.getBoundingClientRect());
    const shift = (start, end, room) => Math.min(Math.max(end - room, 0), start - RULER_PIXELS);
    scroller.scrollLeft += shift(inner.left - outer.left, inner.right - outer.left, scroller.clientWidth);
    scroller.scrollTop += shift(inner.top - outer.top, inner.bottom - outer.top, scroller.clientHeight);
  }

  // A tile that stays is never made anew or moved, so that it keeps the focus and the pointer.
  #arrange(tiles) {
    const old = this.#tiles;
    this.#tiles = new Map(
      tiles.map(({ at, look, isField }) => {
        const key = `${isField ? "field" : look.startsWith("ruler") ? "ruler" : "tile"} ${at}`;
        return [key, old.get(key) ?? (isField ? this.#newField(at) : div("mp-tile"))];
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
    const label = this.say("place", { row, column });
    return field({ class: "mp-tile", "data-cell": [row, column], "aria-label": label, tabindex: -1 });
  }
}

// In digits. A point or a minus is about half as wide.
const longest = (labels) => Math.max(...labels.map((label) => (label.length + label.replace(/[-.]/g, "").length) / 2));
const sized = (title, box) => `${title} (${box.map(({ length }) => length).join("×")})`;

// The input with a step's window on it. `inner` gives the look and the text of one of the input's own cells.
function framed(walk, step, inner) {
  const tileAt = (cell) => {
    const outer = { look: holds(walk.padded, cell) ? "padding" : "overhang" };
    const tile = holds(walk.inside, cell) ? inner(cell) : outer;
    return holds(step.outline, cell) && !holds(step.taps, cell) ? { ...tile, look: `${tile.look} hole` } : tile;
  };
  return { box: walk.frame, ruled: walk.inside, tileAt, outline: step.outline, isDropped: !step.kept };
}

function inputPicture(lesson, step, isSecret) {
  const { walk, say } = lesson;
  const lookAt = (cell) => {
    if (!isSecret && isAt(cell, step.winner)) return step.kept ? "winner" : "would_be_winner";
    const isTie = !isSecret && step.ties.some((tie) => isAt(cell, tie));
    return `${holds(walk.read, cell) ? "plain" : "unread"}${isTie ? " tie" : ""}`;
  };
  const labels = walk.rows.map((row) => row.map((number) => lesson.label(number)));
  const inner = (cell) => ({ look: lookAt(cell), text: labels[cell[0]][cell[1]] });
  return { ...framed(walk, step, inner), title: sized(say("input"), walk.inside), letters: longest(labels.flat()) };
}

function gradientPicture(lesson, step) {
  const { walk } = lesson;
  const totals = walk.gradient(step);
  const inner = (cell) => {
    const total = totals[cell[0]][cell[1]];
    return { look: step.kept && isAt(cell, step.winner) ? "fed_now" : total ? "fed" : "faint", text: String(total) };
  };
  const letters = longest(totals.flat().map(String));
  return { ...framed(walk, step, inner), title: lesson.gradientTitle(step), letters };
}

// One tile for each step. `describe` gives its look and its text.
function resultPicture(walk, current, title, describe) {
  const tiles = walk.steps.map((step) => {
    const { look, text } = describe(step);
    const isLater = step.number > current.number;
    return { look: `${step.kept ? look : "dropped_output"}${isLater ? " later" : ""}`, text, step: step.number };
  });
  return {
    title,
    box: walk.listed,
    ruled: walk.kept,
    tileAt: (cell) => tiles[walk.stepAt(cell).number],
    outline: current.output.map((place) => [place]),
    isDropped: !current.kept,
    letters: longest(tiles.map(({ text }) => text)),
  };
}

// The marks that a walk's pictures use in a view, by the phrases that name them.
function marksOf({ steps, settings, inside, padded, frame, read }, view) {
  const hasValues = view !== "gradient";
  const used = {
    window: true,
    dropped: steps.some(({ kept }) => !kept),
    winner: steps.some(({ kept, winner }) => kept && winner),
    would_be_winner: view !== "guess" && steps.some(({ kept, winner }) => !kept && winner),
    tie: view !== "guess" && steps.some(({ ties }) => ties.length),
    fed_now: !hasValues,
    fed: !hasValues,
    padding: AXES.some((axis) => padded[axis].length > inside[axis].length),
    overhang: AXES.some((axis) => frame[axis].length > padded[axis].length),
    hole: by(settings.span) !== by(settings.kernel),
    unread: hasValues && cellsOf(inside).some((cell) => !holds(read, cell)),
  };
  return Object.keys(used).filter((mark) => used[mark]);
}
