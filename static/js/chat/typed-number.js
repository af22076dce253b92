// Reads a number as people type it. It stays text, so that a long integer isn't rounded.

const NUMBER = /^([-+]?)(?=\.?\d)(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?$/;

// The number as JSON writes it, such as "1500" for "1,500" or "123" for "0123". Any other text is only trimmed.
export function normalizeNumber(typed) {
  const text = typed.normalize("NFKC").trim();
  const [matched, sign, whole, fraction] = text.match(NUMBER) ?? [];
  if (!matched) return text;
  return `${sign === "-" ? "-" : ""}${BigInt(whole.replaceAll(",", ""))}${fraction ? `.${fraction}` : ""}`;
}
