// What the page says about a walk. The sentences are Python's, and so is the choice among them.

const AXIS_NAMES = ["height", "width"];

// `say("index", { index: 7 })` is that phrase, with real multiplication signs.
const speaker = (phrases) => (phrase, blanks) =>
  phrases[phrase].replaceAll(" * ", " × ").replace(/\{(\w+)\}/g, (_, name) => blanks[name]);

class Lesson {
  constructor(walk, say) {
    Object.assign(this, { walk, say, digits: digitsToShow(walk) });
  }

  label(number) {
    return shortLabel(number, this.digits);
  }

  heading({ number, output, kept }) {
    const destination = kept ? this.say("output_at", { cell: tuple(output) }) : this.say("dropped");
    return this.say("step", { number: number + 1, count: this.walk.steps.length, destination });
  }

  maximum({ values, value: result }) {
    const [count, value] = [values.length, this.label(result)];
    if (count === 0) return this.say("max_of_none", { value });
    if (count > LIMITS.mostValuesListed) return this.say("max_of_many", { count, value });
    return `max(${values.map((number) => this.label(number)).join(", ")}) = ${value}`;
  }

  reasons({ winner, value: result, index, ties, kept, hangsOver }) {
    const [row, column] = winner ?? [];
    const phrases = kept ? [winner ? "wins" : "empty_rule"] : ["dropped_rule", winner ? "would_win" : "would_be_empty"];
    if (Number.isNaN(result)) phrases.push(ties.length ? "nans_rule" : "nan_rule");
    else if (ties.length) phrases.push("tie_rule");
    if (kept && hangsOver) phrases.push("kept_rule");
    const blanks = { value: exactLabel(result), row, column, index, width: this.walk.shape[1], count: ties.length + 1 };
    return phrases.map((phrase) => this.say(phrase, blanks));
  }

  torchNote() {
    const { same, sides, kernel } = this.walk.settings;
    if (same || sides.some(([before, after]) => before !== after)) return this.say("torch_pads_evenly");
    const most = kernel.map((size) => Math.floor(size / 2));
    const isTooMuch = AXES.some((axis) => sides[axis][0] > most[axis]);
    return isTooMuch ? this.say("torch_pads_less", { most: onceIfEqual(most) }) : null;
  }

  // Only dropped windows come after the last output, and they add no gradient.
  isTotal({ number }) {
    return number >= this.walk.lastKept.number;
  }

  gradientTitle(step) {
    if (this.isTotal(step)) return this.say("gradient_total");
    return this.say("gradient_so_far", { number: step.number + 1, count: this.walk.steps.length });
  }

  gradientReasons(step) {
    if (!step.kept || !step.winner) return [this.say(step.kept ? "empty_sends" : "dropped_sends")];
    const [row, column] = step.winner;
    const count = this.walk.gradient(step)[row][column];
    const sends = this.say("sends", { cell: tuple(step.output), row, column });
    return count > 1 ? [sends, this.say("adds_up", { count })] : [sends];
  }

  // A guess may copy the winner's label as the page shows it, rounded.
  verdict({ value, values }, text) {
    const guess = readNumber(text);
    const isGuessed = (number) => areEqual(number, guess) || areEqual(readNumber(this.label(number)), guess);
    if (guess === undefined) return "guess_a_number";
    return isGuessed(value) ? "right" : values.some(isGuessed) ? "not_the_winner" : "not_in_window";
  }

  // The formula, then each axis put through it.
  sums() {
    const { say, walk } = this;
    const { same, ceilMode, span, kernel } = walk.settings;
    const rounding = ceilMode ? "ceil" : "floor";
    const lines = [same ? say("same_formula") : say("formula", { rounding })];
    if (!same && by(span) !== by(kernel)) lines.push(say("span_formula", { spans: by(span) }));
    const sum = ({ length, stride, span, before, after, room, size, startsOutside }) => {
      if (same) return say("same_sides", { working: `ceil(${length} / ${stride}) = ${size}`, before, after });
      const padding = before || after ? `${before} + ${after}` : "0";
      const working = `${rounding}((${length} + ${padding} - ${span}) / ${stride}) + 1 = ${rounding}(${room} / ${stride}) + 1`;
      if (ceilMode && startsOutside) return say("starts_outside", { working: `${working} = ${size + 1}`, size });
      return `${working} = ${size}`;
    };
    return [
      ...lines,
      ...walk.axes.map((axis, at) => say("of_axis", { axis: say(AXIS_NAMES[at]), working: sum(axis) })),
    ];
  }

  // The output's shape, what the other mode would give, and what no window reads.
  findings() {
    const output = this.walk.axes.map(({ size }) => size);
    const shapes = this.say("shapes", { input: tuple(this.walk.shape), output: tuple(output) });
    return [shapes, this.#otherMode(output), this.#unread()];
  }

  #otherMode(output) {
    const mode = !this.walk.settings.ceilMode;
    const other = this.walk.axes.map(({ floor, ceil }) => (mode ? ceil : floor));
    if (Math.min(...other) < 1) return this.say("none_fits");
    if (by(other) === by(output)) return this.say("other_same", { mode: exactLabel(mode) });
    return this.say(mode ? "other_ceil" : "other_floor", { output: tuple(other) });
  }

  #unread() {
    const { say, walk } = this;
    const unread = AXES.map((axis) => walk.inside[axis].filter((place) => !walk.read[axis].includes(place)));
    if (AXES.some((axis) => unread[axis].length === walk.shape[axis])) return say("none_read");
    const named = AXES.filter((axis) => unread[axis].length).map((axis) => {
      const names = runsOf(unread[axis]).flatMap((run) =>
        run.length > 2 ? say("run", { first: run[0], last: run.at(-1) }) : run,
      );
      return say(`${AXIS_NAMES[axis]}_${unread[axis].length > 1 ? "many" : "one"}`, {
        places: names.join(say("comma")),
      });
    });
    return named.length ? say("never_read", { places: named.join(say("between_axes")) }) : say("all_read");
  }
}

function runsOf(places) {
  const runs = [];
  for (const place of places) {
    if (runs.at(-1)?.at(-1) === place - 1) runs.at(-1).push(place);
    else runs.push([place]);
  }
  return runs;
}

// Long floats are rounded, but never so far that a loser looks like its window's winner.
function digitsToShow({ rows, steps, type }) {
  const numbers = rows.flat();
  const isShort = (number) => exactLabel(number).length <= LIMITS.longestUnrounded;
  if (type.name !== "float64" || numbers.every(isShort)) return null;
  const roundedTo = (digits) => new Map(numbers.map((number) => [number, readNumber(shortLabel(number, digits))]));
  const misleads = (shown) =>
    steps.some(({ values, value }) => values.some((loser) => loser < value && shown.get(loser) >= shown.get(value)));
  let digits = LIMITS.fewestDigits;
  while (misleads(roundedTo(digits))) digits += 1;
  return numbers.every((number) => shortLabel(number, digits) === exactLabel(number)) ? null : digits;
}
