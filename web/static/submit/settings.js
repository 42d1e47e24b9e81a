// How each setting is read from what was typed: as one value, as a grid, or as a space to tune.
import { exactJson, real, several, whole, wholes, words } from "../typing.js";

const CONFIG = "config.";

export const isConfig = (name) => name.startsWith(CONFIG);

export const configOf = (config) => Object.fromEntries(Object.entries(config ?? {}).map(([name, value]) => [CONFIG + name, value]));

// Settings with names such as config.NAME, as a spec nests them.
export function nested(settings) {
  const entries = Object.entries(settings);
  const config = entries.filter(([name]) => isConfig(name)).map(([name, value]) => [name.slice(CONFIG.length), value]);
  return { ...Object.fromEntries(entries.filter(([name]) => !isConfig(name))), ...(config.length && { config: Object.fromEntries(config) }) };
}

// Values that hold commas themselves stand between semicolons, or each in its brackets.
const eachOf = (read) => (text) => text.split(/;|(?<=[\]})])\s*,?\s*(?=[[{(])/).map((each) => each.trim()).filter(Boolean).map(read);

function mapping(text) {
  try {
    return exactJson(text);
  } catch {
    throw new Error('Write it as JSON, such as {"g": 9.8}.');
  }
}

function jsonOrText(text) {
  try {
    return exactJson(/^(true|false|null)$/i.test(text) ? text.toLowerCase() : text === "None" ? "null" : text);
  } catch {
    return text;
  }
}

const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));

// Such as None or auto. With a digit in it, as in O.5, it is taken for a slip of the hand.
const isWord = (text) => /^[a-z_]+$/i.test(text);

function truth(text) {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  if (/^(false|no|off|0)$/i.test(text)) return false;
  if (/^(none|null)$/i.test(text)) return null;
  throw new Error(`Is “${text}” true or false? Type one of the two.`);
}

// A setting that is text may hold commas. Where its own value has none, they part the values of a grid.
function configValues(text, example) {
  if (isNumber(example)) return configNumbers(text, example);
  if (typeof example === "boolean") return words(text).map(truth);
  const isPlain = (example === null || (typeof example === "string" && !example.includes(","))) && !/^["[{(]/.test(text);
  return isPlain ? text.split(/;|,\s/).flatMap(eachOf(jsonOrText)) : eachOf(jsonOrText)(text);
}

// A number in a user's config keeps its Python type: a float stays one, even where it is whole.
function configNumbers(text, example) {
  if (text.startsWith('"')) return eachOf(jsonOrText)(text);
  const pieces = text.split(/;|,\s|,(?=[a-z])|(?<=[a-z]),/i).map((each) => each.trim());
  if (pieces.length > 1 && pieces.some(isWord)) return pieces.filter(Boolean).flatMap((each) => configNumbers(each, example));
  if (isWord(text)) return [/^none$/i.test(text) ? null : jsonOrText(text)];
  const counted = Number.isInteger(example);
  const values = several(counted && /^[1-9]\d*([.,' _]\d{3})+$/.test(text) ? whole : real)(text);
  const typedAsFloats = (text.match(/-?\d+\.0*(?![\de])/g) ?? []).map(Number);
  return values.map((value) => (Number.isInteger(value) && (!counted || typedAsFloats.includes(value)) ? exactJson(value.toFixed(1)) : value));
}

// Gives the list of values in a text. `schema` is the setting's, from the API's description, and `example` its default.
export function valuesReader(name, schema, example) {
  if (isConfig(name)) return (text) => configValues(text, example);
  if (schema?.anyOf) return (text) => (/auto/i.test(text) ? words(text).map((each) => (/^auto$/i.test(each) ? "auto" : real(each))) : several(real)(text));
  return { boolean: (text) => words(text).map(truth), integer: several(whole), number: several(real), array: eachOf(wholes), object: eachOf(mapping) }[schema?.type] ?? words;
}

// "1e-5 to 1e-2 log" is a range; anything else is a list of choices.
export const spaceReader = (readValues) => (text) => {
  const [, low, high, log] = text.match(/^(.+?)\s*(?:\sto\s|\.\.+|–|(?<![e\s])\s*-)\s*(.+?)[\s,;(]*(log\w*( scale)?)?\)?$/i) ?? [];
  const ends = low && !/[,;]$/.test(low) && [low, high].flatMap(readValues);
  if (ends?.length === 2) return { low: ends[0], high: ends[1], log: Boolean(log) };
  const choices = readValues(text);
  if (choices.length < 2) throw new Error("Give a range, such as 1e-5 to 1e-2 log, or at least two choices.");
  return choices;
};
