// This file splits pasted text into cells, and reads the cells as numbers of one dtype.

const by = (sizes) => sizes.join("x");
const SIZE_LIMIT = by([LIMITS.longestSide, LIMITS.longestSide]);
const LONGEST_QUOTE = 24;

const quoted = (text) => (text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);

// The matrix keeps its dtype while that holds every number. Otherwise it takes the dtype that a Python list would.
function readMatrix(cells, typeName) {
  const rows = cells.map((texts, row) =>
    texts.map((text, column) => {
      const number = readNumber(text);
      if (number === undefined)
        throw new Refusal("not_number", { row, column, text: quoted(text) }, `${row},${column}`);
      return number;
    }),
  );
  const numbers = rows.flat();
  const hasFloats = numbers.some(isFloat);
  const names = [typeName, ...(hasFloats ? ["float64"] : ["bool", "int64", "uint64"])];
  const type = names.map(elementType).find(({ holds }) => numbers.every(holds));
  if (type) return { type, rows: rows.map((row) => row.map((number) => type.convert(number))) };
  if (hasFloats) {
    const rounded = numbers.find((number) => !elementType("float64").holds(number));
    throw new Refusal("would_round", { number: quoted(String(rounded)) });
  }
  const sorted = numbers.map(BigInt).sort((one, other) => (one < other ? -1 : 1));
  throw new Refusal("integers_too_wide", { least: quoted(String(sorted[0])), most: quoted(String(sorted.at(-1))) });
}

// Splits a table, nested lists, or a printed array or tensor into cells. The text is never evaluated.
function splitMatrix(pasted) {
  // IPython's prompt has brackets of its own.
  const text = toAscii(pasted)
    .split(/Out ?\[\d+\]:/)
    .at(-1);
  if (/\.\.\.|…/.test(text)) throw new Refusal("cut_paste", {});
  const lines = bracketedRows(text) ?? tableRows(text);
  // The whole matrix has one separator, so a decimal comma or an empty cell is refused rather than misread.
  const separator = ["\t", ";", ","].find((separator) => lines.some((line) => line.includes(separator)));
  const split = (line) => (separator ? line.split(separator) : line.trim().split(/\s+/)).map((cell) => cell.trim());
  const cells = lines.filter((line) => line.trim()).map(split);
  if (cells.length === 0) throw new Refusal("no_rows", {});
  const first = cells[0].length;
  const row = cells.findIndex(({ length }) => length !== first);
  if (row >= 0) throw new Refusal("uneven_rows", { row, length: cells[row].length, first });
  if (Math.max(cells.length, first) > LIMITS.longestSide) {
    throw new Refusal("paste_too_large", { plane: by([cells.length, first]), limit: SIZE_LIMIT });
  }
  return cells;
}

// Returns the rows inside the outermost brackets, or null if that would leave out a row of numbers.
function bracketedRows(text) {
  const [start, end] = [text.indexOf("["), text.lastIndexOf("]")];
  const outside = `${text.slice(0, start)}\n${text.slice(end + 1)}`.split(/[\r\n]/);
  if (start < 0 || end < start || outside.some((line) => /^\s*[-+.]?\d/.test(line))) return null;
  const inner = text
    .slice(start, end)
    .replace(/\s+/g, " ")
    .replace(/^[[ ]+|[\], ]+$/g, "");
  if (/\][, ]*\]/.test(inner)) throw new Refusal("several_planes", {});
  // MATLAB ends a row with a semicolon.
  return inner.split(/,? ?\] ?,? ?\[|;/);
}

function tableRows(text) {
  const blocks = text
    .replace(/\r\n?/g, "\n")
    .trim()
    .split(/\n\s*\n/);
  if (blocks.length > 1 && blocks.every((block) => block.includes("\n"))) throw new Refusal("several_planes", {});
  return text.split(/[\r\n]/);
}

const joinMatrix = (cells) => cells.map((row) => row.join(" ")).join("\n");
