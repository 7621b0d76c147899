// This file reads the window's settings from their fields, and refuses the settings that Python refuses.

const AXES = [0, 1];
const PADDING_WORDS = ["same", "same_lower"];

const tuple = (entries) => `(${entries.join(", ")})`;
const onceIfEqual = (entries) => (entries[0] === entries[1] ? entries[0] : tuple(entries));
const spanOf = (kernel, dilation) => dilation * (kernel - 1) + 1;

function readSettings(fields, ceilMode) {
  const size = (name, axis) => readSize(name, axis, fields[name][axis], 1);
  const kernel = AXES.map((axis) => size("kernel_size", axis));
  const stride = AXES.map((axis) => (normalise(fields.stride[axis]) ? size("stride", axis) : kernel[axis]));
  const dilation = AXES.map((axis) => size("dilation", axis));
  const span = AXES.map((axis) => spanOf(kernel[axis], dilation[axis]));
  const settings = { kernel, stride, dilation, span, ceilMode, ...readPadding(fields.padding) };
  const axis = AXES.find((axis) => !settings.same && Math.max(...settings.sides[axis]) >= span[axis]);
  if (axis !== undefined) {
    const params = {
      padding: paddingArgument(settings),
      kernel: tuple(kernel),
      dilation: tuple(dilation),
      most: span[axis] - 1,
    };
    throw new Refusal("too_much_padding", params, `padding,${axis}`);
  }
  return settings;
}

function readSize(name, axis, text, least) {
  const [value, invalidField] = [quoted(normalise(text)) || "?", `${name},${axis}`];
  if (!/^[-+]?\d+$/.test(normalise(text))) throw new Refusal("not_whole", { name, value }, invalidField);
  const [size, most] = [Number(normalise(text)), LIMITS.largestSize];
  if (size < least || size > most) throw new Refusal("out_of_range", { name, value, least, most }, invalidField);
  return size;
}

// Returns `same`, which is "same" or "same_lower", or else `sides`, the padding before and after each axis.
function readPadding(texts) {
  const names = texts.map((text) =>
    normalise(text)
      .toLowerCase()
      .replace(/["'() ]/g, ""),
  );
  const same = names.find((word) => PADDING_WORDS.includes(word));
  if (same && names[0] === names[1]) return { same };
  if (same) throw new Refusal("word_for_both", { padding: `padding='${same}'` }, `padding,${1 - names.indexOf(same)}`);
  const sides = texts.map((text, axis) => {
    const parts = ["", "valid"].includes(names[axis]) ? ["0"] : normalise(text).replace(/[()]/g, "").split(",");
    if (parts.length > 2) {
      throw new Refusal("padding_sides", { padding: quoted(text), count: parts.length }, `padding,${axis}`);
    }
    return [parts[0], parts.at(-1)].map((part) => readSize("padding", axis, part, 0));
  });
  return { sides };
}

function paddingArgument({ same, sides }) {
  if (same) return `'${same}'`;
  const isEven = sides.every(([before, after]) => before === after);
  return isEven ? onceIfEqual(sides.map(([before]) => before)) : tuple(sides.map(tuple));
}

// Places the window on an axis of `length` cells. Floor mode gives `floor` outputs, and ceil mode gives `ceil`.
function placeAxis(settings, axis, length) {
  const [stride, dilation, span] = [settings.stride[axis], settings.dilation[axis], settings.span[axis]];
  const [before, after] = settings.same ? sameSides(settings.same, length, stride, span) : settings.sides[axis];
  const room = length + before + after - span;
  const floor = Math.floor(room / stride) + 1;
  // No window may start past the input.
  const startsOutside = Math.ceil(room / stride) * stride >= length + before;
  const ceil = settings.same ? floor : Math.ceil(room / stride) + (startsOutside ? 0 : 1);
  const size = settings.ceilMode ? ceil : floor;
  return { length, stride, dilation, span, before, after, room, startsOutside, floor, ceil, size };
}

function sameSides(word, length, stride, span) {
  const total = Math.max((Math.ceil(length / stride) - 1) * stride + span - length, 0);
  const sides = [Math.floor(total / 2), Math.ceil(total / 2)];
  return word === "same" ? sides : sides.reverse();
}

// Places the window on both axes. It must fit, and its steps must be few enough to draw.
function placeWindow(settings, shape) {
  const { kernel, dilation, span } = settings;
  const axes = AXES.map((axis) => placeAxis(settings, axis, shape[axis]));
  const unfit = axes.findIndex(({ size }) => size < 1);
  if (unfit >= 0) {
    const needed = AXES.map((axis) => Math.max(Math.ceil((span[axis] - shape[axis]) / 2), 0));
    const params = {
      kernel: by(kernel),
      dilation: by(dilation),
      span: by(span),
      plane: by(shape),
      shape: tuple(shape),
      padding: Math.max(...needed) < Math.min(...span) ? Math.max(...needed) : tuple(needed),
    };
    throw new Refusal(
      Math.max(...dilation) > 1 ? "dilated_does_not_fit" : "does_not_fit",
      params,
      `kernel_size,${unfit}`,
    );
  }
  if (Math.max(...span) > LIMITS.longestSide)
    throw new Refusal("window_too_large", { span: by(span), limit: SIZE_LIMIT });
  const windows = axes[0].ceil * axes[1].ceil;
  if (windows * span[0] * span[1] > LIMITS.mostWindowCells) {
    const [count, limit] = [windows, LIMITS.mostWindowCells].map((number) => number.toLocaleString("en"));
    throw new Refusal("walk_too_long", { count, span: by(span), limit });
  }
  return axes;
}
