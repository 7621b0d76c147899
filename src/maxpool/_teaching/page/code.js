// This file writes the Python script that prints what is on screen.

const MOST_PRINTED_BY_NUMPY = 1000;

function literal(number) {
  const text = formatExact(number);
  if (!isFloat(number)) return text;
  if (!Number.isFinite(number)) return `float("${text}")`;
  return /[.e]/.test(text) ? text : `${text}.0`;
}

function pythonFor({ rows, type, settings, shape, outputBox }, withGradient) {
  const lists = `[${rows.map((row) => `[${row.map(literal).join(", ")}]`).join(", ")}]`;
  const needsType = !["bool", "int64", "float64"].includes(type.name);
  const largest = Math.max(outputBox[0].length * outputBox[1].length, withGradient ? shape[0] * shape[1] : 0);
  const isAbridged = largest > MOST_PRINTED_BY_NUMPY;
  const window = [
    `kernel_size=${onceIfEqual(settings.kernel)}`,
    `stride=${onceIfEqual(settings.stride)}`,
    `padding=${paddingArgument(settings)}`,
    `dilation=${onceIfEqual(settings.dilation)}`,
    `ceil_mode=${formatExact(settings.ceilMode)}`,
  ];
  const lines = [
    needsType || withGradient || isAbridged ? "import maxpool, numpy" : "import maxpool",
    `matrix = ${needsType ? `numpy.array(${lists}, "${type.name}")` : lists}`,
    `output, indices = maxpool.max_pool2d(matrix, ${window.join(", ")}, return_indices=True)`,
  ];
  if (withGradient)
    lines.push(`gradient = maxpool.max_pool2d_backward(numpy.ones(output.shape), indices, ${tuple(shape)})`);
  if (isAbridged) lines.push(`numpy.set_printoptions(threshold=${largest})`);
  const results = ["output", "indices", ...(withGradient ? ["gradient"] : [])];
  return [...lines, ...results.map((name) => `print("${name}:", ${name}, sep="\\n")`)];
}
