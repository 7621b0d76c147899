// A walk is the list of steps that the sliding window takes, as in walk.py, which explains its boxes.
// Here a box is a list of rows and a list of columns.

const range = (start, stop, step = 1) =>
  Array.from({ length: Math.ceil((stop - start) / step) }, (_, count) => start + count * step);
const boxOf = (shape) => shape.map((length) => range(0, length));
const cellsOf = ([rows, columns]) => rows.flatMap((row) => columns.map((column) => [row, column]));
const holds = (box, cell) => AXES.every((axis) => box[axis].includes(cell[axis]));
const isAt = (cell, other) => cell[0] === other?.[0] && cell[1] === other[1];

const startOf = ({ stride, before }, position) => position * stride - before;
const tapsOf = (axis, position) => range(startOf(axis, position), startOf(axis, position) + axis.span, axis.dilation);

class Walk {
  constructor({ rows, type }, settings) {
    const shape = [rows.length, rows[0].length];
    const axes = placeWindow(settings, shape);
    Object.assign(this, { rows, type, settings, shape, axes });
    this.inputBox = boxOf(shape);
    this.paddedBox = axes.map(({ before, length, after }) => range(-before, length + after));
    this.drawnBox = axes.map((axis) => {
      const reach = startOf(axis, axis.ceil - 1) + axis.span;
      return range(-axis.before, Math.max(axis.length + axis.after, reach));
    });
    // The steps include the windows that floor mode drops.
    this.ceilBox = boxOf(axes.map(({ ceil }) => ceil));
    this.outputBox = boxOf(axes.map(({ size }) => size));
    this.read = AXES.map((axis) => [
      ...new Set(this.outputBox[axis].flatMap((position) => tapsOf(axes[axis], position))),
    ]);
    this.steps = cellsOf(this.ceilBox).map((output, number) => this.#step(output, number));
    this.lastKept = this.steps.findLast(({ kept }) => kept);
  }

  valueAt([row, column]) {
    return this.rows[row][column];
  }

  stepAt([row, column]) {
    return this.steps[row * this.ceilBox[1].length + column];
  }

  // Counts the windows that each cell has won, up to and including the step `last`.
  gradient(last) {
    const totals = this.rows.map((row) => row.map(() => 0));
    for (const { kept, winner } of this.steps.slice(0, last.number + 1)) {
      if (kept && winner) totals[winner[0]][winner[1]] += 1;
    }
    return totals;
  }

  #step(output, number) {
    const taps = AXES.map((axis) => tapsOf(this.axes[axis], output[axis]));
    const outline = taps.map((positions) => range(positions[0], positions.at(-1) + 1));
    const cells = cellsOf(taps).filter((cell) => holds(this.inputBox, cell));
    const values = cells.map((cell) => this.valueAt(cell));
    let [winner, value] = [null, this.type.lowest];
    for (const [n, candidate] of values.entries()) {
      if (winner === null || candidate > value || Number.isNaN(candidate)) [winner, value] = [cells[n], candidate];
    }
    const ties = cells.filter((cell, n) => cell !== winner && areEqual(values[n], value));
    const index = winner ? winner[0] * this.shape[1] + winner[1] : -1;
    const overhangs = !holds(
      this.paddedBox,
      taps.map((positions) => positions.at(-1)),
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
      overhangs,
      kept: holds(this.outputBox, output),
    };
  }
}
