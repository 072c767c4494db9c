// JSON in which integers past 2^53 are BigInts, so that none is rounded.

export function parse(text) {
  return JSON.parse(text, (key, value, { source } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}

export function stringify(data, indent) {
  const exact = (key, value) => (typeof value === "bigint" ? JSON.rawJSON(String(value)) : value);
  return JSON.stringify(data, exact, indent);
}
