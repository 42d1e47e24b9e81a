// Numbers and lists as people type them. Each reader takes trimmed text, and throws what to tell the user.

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^[1-9]\d{0,2}([,.' _\u00a0\u202f’])\d{3}(\1\d{3})*$/;
const MULTIPLES = { k: 3, m: 6 };

const digits = (text) => text.replace(/\D/g, "");

// `doubtful` is the mark that, standing once before three digits, could be a decimal mark or a thousands mark.
function read(typed, doubtful) {
  const text = typed.replaceAll("−", "-");
  const mark = text.match(GROUPED)?.[1];
  const once = mark && text.split(mark).length === 2;
  if (once && mark === doubtful)
    throw new Error(`Does ${text} mean ${digits(text)} or ${Number(text.replace(",", "."))}? Type the one that you mean.`);
  if (mark && !(once && mark === "." && doubtful === ",")) return Number(digits(text));
  const [, amount, multiple] = text.match(/^(.*?) ?([km]?)$/is);
  const value = Number(amount.replace(",", ".") + (multiple && `e${MULTIPLES[multiple.toLowerCase()]}`));
  if (!DECIMAL.test(amount) || !Number.isFinite(value)) throw new Error(`“${text}” is not a number. Write it like 1000, 1e6 or 3e-4.`);
  return value;
}

export const real = (text) => read(text, ",");

export function whole(text) {
  const value = read(text, ".");
  if (!Number.isInteger(value)) throw new Error(`${text} is not a whole number.`);
  return value;
}

const bare = (text) => text.replace(/^[[(]\s*|\s*[\])]$/g, "");
const parts = (text, between) => text.split(between).map((each) => each.trim()).filter(Boolean);

// In 1,024 the comma parts no list.
function listed(text) {
  if (/,0\d/.test(text)) throw new Error("Write the numbers of a list with no thousands marks, as in 512, 1024.");
  return parts(text, ",");
}

// Brackets around a whole list, as Python writes one, are dropped. Any others belong to their word, as do commas in quotes.
export function words(text) {
  const inner = text.match(/^\[([^[\]]*)\]$|^\(([^()]*)\)$/)?.slice(1).join("");
  const list = inner && /,|^\s*["']/.test(inner) ? inner : text;
  const found = [...list.matchAll(/\s*(?:(["'])(.*?)\1\s*(?=[,;\n]|$)|([^,;\n]+))/g)];
  return found.map(([, , quoted, plain]) => (quoted ?? plain).trim()).filter(Boolean);
}

// The text that `words` reads back as these.
export const asWords = (list) => list.map((word) => (words(word)[0] === word ? word : `"${word}"`)).join(", ");

const oneOrSeveral = (text, one) => new Error(`Is ${text} one number or several? Type ${one}, or ${parts(text, /[, ]/).join(", ")}.`);

// One number or several. A comma or a space by itself may also stand inside a number.
export const several = (reader) => (typed) => {
  const text = bare(typed).replace(/,$/, "");
  if (text.includes(";")) return parts(text, ";").map(reader);
  if (/,\s/.test(text)) return parts(text, /,\s/).flatMap(several(reader));
  if (GROUPED.test(text) && /[, ]/.test(text) && !/[, ]0/.test(text) && reader === whole) throw oneOrSeveral(text, digits(text));
  if (GROUPED.test(text) || (reader === real && /^[+-]?(0,\d+|\d,\d+e[+-]?\d+)$/i.test(text))) return [reader(text)];
  if (reader === real && /^[+-]?\d+,\d+$/.test(text)) throw oneOrSeveral(text, text.replace(",", "."));
  return /\s(?![km]$)/i.test(text) ? parts(text, /\s(?![km]\b)/i).map(reader) : listed(text).map(reader);
};

// A list of whole numbers, as layer widths are.
export const wholes = (text) => listed(bare(text).replace(/[;\sx×]/g, ",")).map(whole);

// A count, or a list, which may hold ranges such as 3-7.
export function seeds(text) {
  if (!/[,;\s[(]|\d(-|–|\.\.)\d/.test(text)) return whole(text);
  return listed(bare(text).replace(/\s*(-|–|\.\.)\s*/g, "-").replace(/[;\s]/g, ",")).flatMap((each) => {
    const [, first, last] = each.match(/^(\d+)-(\d+)$/) ?? [];
    if (!first) return whole(each);
    if (last - first < 0 || last - first > 100_000) throw new Error(`${each} is no range of seeds. Write it like 5-9.`);
    return Array.from({ length: last - first + 1 }, (_, index) => Number(first) + index);
  });
}

// JSON in which 1.0 stays 1.0, since Python code can tell it from 1.
export const exactJson = (source) =>
  JSON.parse(source, (_, value, context) =>
    typeof value === "number" && context && context.source !== String(value) ? JSON.rawJSON(context.source) : value,
  );
