// This file chooses the sentences that explain each step, by the same rules as lesson.py and sizes.py.

const AXIS_NAMES = ["height", "width"];

// `words("index", { index: 7 })` returns that phrase filled in, with real multiplication signs.
const translator = (phrases) => (phrase, params) =>
  phrases[phrase].replaceAll(" * ", " × ").replace(/\{(\w+)\}/g, (_, name) => params[name]);

class Lesson {
  constructor(walk, words) {
    Object.assign(this, { walk, words, digits: digitsToShow(walk) });
  }

  format(number) {
    return formatShort(number, this.digits);
  }

  heading({ number, output, kept }) {
    const destination = kept ? this.words("output_at", { cell: tuple(output) }) : this.words("dropped");
    return this.words("step", { number: number + 1, count: this.walk.steps.length, destination });
  }

  maximum({ values, value: result }) {
    const [count, value] = [values.length, this.format(result)];
    if (count === 0) return this.words("max_of_none", { value });
    if (count > LIMITS.mostValuesListed) return this.words("max_of_many", { count, value });
    return `max(${values.map((number) => this.format(number)).join(", ")}) = ${value}`;
  }

  reasons({ winner, value: result, index, ties, kept, overhangs }) {
    const [row, column] = winner ?? [];
    const phrases = kept ? [winner ? "wins" : "empty_rule"] : ["dropped_rule", winner ? "would_win" : "would_be_empty"];
    if (Number.isNaN(result)) phrases.push(ties.length ? "nans_rule" : "nan_rule");
    else if (ties.length) phrases.push("tie_rule");
    if (kept && overhangs) phrases.push("kept_rule");
    const params = {
      value: formatExact(result),
      row,
      column,
      index,
      width: this.walk.shape[1],
      count: ties.length + 1,
    };
    return phrases.map((phrase) => this.words(phrase, params));
  }

  torchNote() {
    const { same, sides, kernel } = this.walk.settings;
    if (same || sides.some(([before, after]) => before !== after)) return this.words("torch_pads_evenly");
    const most = kernel.map((size) => Math.floor(size / 2));
    const isTooMuch = AXES.some((axis) => sides[axis][0] > most[axis]);
    return isTooMuch ? this.words("torch_pads_less", { most: onceIfEqual(most) }) : null;
  }

  // Only dropped windows come after the last output, and they add no gradient.
  isTotal({ number }) {
    return number >= this.walk.lastKept.number;
  }

  gradientTitle(step) {
    if (this.isTotal(step)) return this.words("gradient_total");
    return this.words("gradient_so_far", { number: step.number + 1, count: this.walk.steps.length });
  }

  gradientReasons(step) {
    if (!step.kept || !step.winner) return [this.words(step.kept ? "empty_sends" : "dropped_sends")];
    const [row, column] = step.winner;
    const count = this.walk.gradient(step)[row][column];
    const sends = this.words("sends", { cell: tuple(step.output), row, column });
    return count > 1 ? [sends, this.words("adds_up", { count })] : [sends];
  }

  // A guess is also right if it copies the winner as the page shows it, which may be rounded.
  verdict({ value, values }, text) {
    const guess = readNumber(text);
    const isGuessed = (number) => areEqual(number, guess) || areEqual(readNumber(this.format(number)), guess);
    if (guess === undefined) return "guess_a_number";
    return isGuessed(value) ? "right" : values.some(isGuessed) ? "not_the_winner" : "not_in_window";
  }

  // Returns the general formula for the output's size, and then its calculation for each axis.
  formulas() {
    const { words, walk } = this;
    const { same, ceilMode, span, kernel } = walk.settings;
    const rounding = ceilMode ? "ceil" : "floor";
    const lines = [same ? words("same_formula") : words("formula", { rounding })];
    if (!same && by(span) !== by(kernel)) lines.push(words("span_formula", { spans: by(span) }));
    const formula = ({ length, stride, span, before, after, room, size, startsOutside }) => {
      if (same) return words("same_sides", { calculation: `ceil(${length} / ${stride}) = ${size}`, before, after });
      const padding = before || after ? `${before} + ${after}` : "0";
      const divided = (numerator) => `${rounding}(${numerator} / ${stride}) + 1`;
      const calculation = `${divided(`(${length} + ${padding} - ${span})`)} = ${divided(room)}`;
      if (ceilMode && startsOutside)
        return words("starts_outside", { calculation: `${calculation} = ${size + 1}`, size });
      return `${calculation} = ${size}`;
    };
    return [
      ...lines,
      ...walk.axes.map((axis, n) => words("of_axis", { axis: words(AXIS_NAMES[n]), calculation: formula(axis) })),
    ];
  }

  // Says what the output's shape is, what the other `ceil_mode` would give, and which cells no window reads.
  remarks() {
    const output = this.walk.axes.map(({ size }) => size);
    const shapes = this.words("shapes", { input: tuple(this.walk.shape), output: tuple(output) });
    return [shapes, this.#otherMode(output), this.#unread()];
  }

  #otherMode(output) {
    const mode = !this.walk.settings.ceilMode;
    const other = this.walk.axes.map(({ floor, ceil }) => (mode ? ceil : floor));
    if (Math.min(...other) < 1) return this.words("none_fits");
    if (by(other) === by(output)) return this.words("other_same", { mode: formatExact(mode) });
    return this.words(mode ? "other_ceil" : "other_floor", { output: tuple(other) });
  }

  #unread() {
    const { words, walk } = this;
    const unread = AXES.map((axis) => walk.inputBox[axis].filter((position) => !walk.read[axis].includes(position)));
    if (AXES.some((axis) => unread[axis].length === walk.shape[axis])) return words("none_read");
    const named = AXES.filter((axis) => unread[axis].length).map((axis) => {
      const names = runsOf(unread[axis]).flatMap((run) =>
        run.length > 2 ? words("run", { first: run[0], last: run.at(-1) }) : run,
      );
      return words(`${AXIS_NAMES[axis]}_${unread[axis].length > 1 ? "many" : "one"}`, {
        positions: names.join(words("comma")),
      });
    });
    return named.length ? words("never_read", { positions: named.join(words("between_axes")) }) : words("all_read");
  }
}

function runsOf(positions) {
  const runs = [];
  for (const position of positions) {
    if (runs.at(-1)?.at(-1) === position - 1) runs.at(-1).push(position);
    else runs.push([position]);
  }
  return runs;
}

// Long floats are rounded, but never so far that a loser looks like its window's winner.
function digitsToShow({ rows, steps, type }) {
  const numbers = rows.flat();
  const isShort = (number) => formatExact(number).length <= LIMITS.longestUnrounded;
  if (type.name !== "float64" || numbers.every(isShort)) return null;
  const roundedTo = (digits) => new Map(numbers.map((number) => [number, readNumber(formatShort(number, digits))]));
  const misleads = (shown) =>
    steps.some(({ values, value }) => values.some((loser) => loser < value && shown.get(loser) >= shown.get(value)));
  let digits = LIMITS.fewestDigits;
  while (misleads(roundedTo(digits))) digits += 1;
  return numbers.every((number) => formatShort(number, digits) === formatExact(number)) ? null : digits;
}
