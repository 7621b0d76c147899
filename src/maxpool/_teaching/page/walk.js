// The walk of a window over the matrix, as data. A box is a list of rows and a list of columns.

const range = (start, stop, step = 1) =>
  Array.from({ length: Math.ceil((stop - start) / step) }, (_, count) => start + count * step);
const boxOf = (shape) => shape.map((length) => range(0, length));
const cellsOf = ([rows, columns]) => rows.flatMap((row) => columns.map((column) => [row, column]));
const holds = (box, cell) => AXES.every((axis) => box[axis].includes(cell[axis]));
const isAt = (cell, other) => cell[0] === other?.[0] && cell[1] === other[1];

const startOf = ({ stride, before }, place) => place * stride - before;
const tapsOf = (axis, place) => range(startOf(axis, place), startOf(axis, place) + axis.span, axis.dilation);

class Walk {
  constructor({ rows, type }, settings) {
    const shape = [rows.length, rows[0].length];
    const axes = placeWindow(settings, shape);
    Object.assign(this, { rows, type, settings, shape, axes });
    this.inside = boxOf(shape);
    this.padded = axes.map(({ before, length, after }) => range(-before, length + after));
    this.frame = axes.map((axis) => {
      const reach = startOf(axis, axis.ceil - 1) + axis.span;
      return range(-axis.before, Math.max(axis.length + axis.after, reach));
    });
    // The windows that floor mode drops are listed too.
    this.listed = boxOf(axes.map(({ ceil }) => ceil));
    this.kept = boxOf(axes.map(({ size }) => size));
    this.read = AXES.map((axis) => [...new Set(this.kept[axis].flatMap((place) => tapsOf(axes[axis], place)))]);
    this.steps = cellsOf(this.listed).map((output, number) => this.#step(output, number));
    this.lastKept = this.steps.findLast(({ kept }) => kept);
  }

  valueAt([row, column]) {
    return this.rows[row][column];
  }

  stepAt([row, column]) {
    return this.steps[row * this.listed[1].length + column];
  }

  // How many windows each cell has won, up to and including a step.
  gradient(last) {
    const totals = this.rows.map((row) => row.map(() => 0));
    for (const { kept, winner } of this.steps.slice(0, last.number + 1)) {
      if (kept && winner) totals[winner[0]][winner[1]] += 1;
    }
    return totals;
  }

  #step(output, number) {
    const taps = AXES.map((axis) => tapsOf(this.axes[axis], output[axis]));
    const outline = taps.map((places) => range(places[0], places.at(-1) + 1));
    const cells = cellsOf(taps).filter((cell) => holds(this.inside, cell));
    const values = cells.map((cell) => this.valueAt(cell));
    let [winner, value] = [null, this.type.lowest];
    for (const [at, candidate] of values.entries()) {
      if (winner === null || candidate > value || Number.isNaN(candidate)) [winner, value] = [cells[at], candidate];
    }
    const ties = cells.filter((cell, at) => cell !== winner && areEqual(values[at], value));
    const index = winner ? winner[0] * this.shape[1] + winner[1] : -1;
    const hangsOver = !holds(
      this.padded,
      taps.map((places) => places.at(-1)),
    );
    return {
      number,
      output,
      taps,
      outline,
      values,
      winner,
      value,
      ties,
      index,
      hangsOver,
      kept: holds(this.kept, output),
    };
  }
}
