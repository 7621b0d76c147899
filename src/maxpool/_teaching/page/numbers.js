// This file reads and writes numbers as Python does. An integer is a BigInt, so it is never rounded.

// This error says why an input cannot be pooled: it has a phrase's key and values, and the field or cell at fault.
class Refusal extends Error {
  constructor(phrase, params, invalidField) {
    super(phrase);
    Object.assign(this, { phrase, params, invalidField });
  }
}

// A Chinese keyboard types full-width digits and commas, and text from a web page may have the Unicode minus.
// Nothing else is normalised, or 10² would become 102.
const toAscii = (text) => text.replace(/[！-～]/g, (character) => character.normalize("NFKC")).replaceAll("−", "-");
const normalise = (text) => toAscii(text).trim();

// Returns a boolean, a BigInt or a float, or undefined if the text is not a number.
function readNumber(text) {
  const word = normalise(text)
    .toLowerCase()
    .replace(/^([-+]?)(?:(?:np|numpy|math|torch)\.(?=inf|nan)|float\(["']([^"']*)["']\)$)/, "$1$2");
  if (word === "true" || word === "false") return word === "true";
  if (/^[-+]?nan$/.test(word)) return NaN;
  if (/^[-+]?(inf|infinity|∞)$/.test(word)) return word.startsWith("-") ? -Infinity : Infinity;
  if (/^[-+]?\d+$/.test(word) && !/^-0+$/.test(word)) return BigInt(word);
  if (/^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/.test(word)) return Number(word);
  return undefined;
}

const isFloat = (number) => typeof number === "number";
const areEqual = (one, other) => (one <= other && one >= other) || (Number.isNaN(one) && Number.isNaN(other));

// Describes a dtype: its lowest value, which numbers it holds exactly, and how it converts them.
function elementType(name) {
  if (name === "bool") return { name, lowest: false, holds: (number) => typeof number === "boolean", convert: Boolean };
  if (name === "float64") {
    const holds = (number) => isFloat(number) || areEqual(Number(number), number);
    return { name, lowest: -Infinity, holds, convert: Number };
  }
  const count = 1n << BigInt(name.match(/\d+/)[0]);
  const lowest = name.startsWith("u") ? 0n : -count / 2n;
  const holds = (number) => !isFloat(number) && lowest <= number && number < lowest + count;
  return { name, lowest, holds, convert: BigInt };
}

function formatExact(number) {
  if (typeof number === "boolean") return number ? "True" : "False";
  if (!isFloat(number)) return String(number);
  if (!Number.isFinite(number)) return String(number).toLowerCase().replace("infinity", "inf");
  if (number === 0) return Object.is(number, -0) ? "-0" : "0";
  const isPositional = 1e-4 <= Math.abs(number) && Math.abs(number) < 1e15;
  return isPositional ? String(number) : withLongExponent(number.toExponential());
}

const withLongExponent = (text) => text.replace(/(e[-+])(\d)$/, "$10$2");

// Rounds a float to `digits` significant digits, or writes it in full if `digits` is null.
function formatShort(number, digits) {
  const exact = formatExact(number);
  if (digits === null || !isFloat(number) || !Number.isFinite(number) || number === 0) return exact;
  // A short integer part is kept whole, since 1235 is easier to read than 1.23e+03.
  const whole = Math.abs(number).toFixed(0).length;
  const isFew = whole <= LIMITS.longestUnrounded && Math.abs(number) < 1e21;
  const written = number.toPrecision(isFew ? Math.max(digits, whole) : digits);
  const trimmed = written.replace(/(\.\d*?)0+(?=e|$)/, "$1").replace(/\.(?=e|$)/, "");
  const short = written.includes("e") ? withLongExponent(trimmed) : formatExact(Number(written));
  return short.length < exact.length ? short : exact;
}
