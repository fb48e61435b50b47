// Cells as a file had them, read back into numbers for drawing.

const NUMERAL = /^([^\d.,]*)([\d.,]+(?:e[+-]?\d+)?)(\D*)$/i;

/** `$1,234.50`, `(3,25 €)`, `12%` or `70 kg`, by the column's spelling. Anything else is NaN. */
export function numberOf(cell, { thousands }) {
  if (typeof cell === "number") return cell;
  const match = NUMERAL.exec(String(cell).replace(/[\s'’]/g, ""));
  if (!match) return NaN;
  const [, before, digits, after] = match;
  const size = Number((thousands ? digits.replaceAll(thousands, "") : digits).replace(",", "."));
  const sign = /[-−–(]/.test(before + after) ? -1 : 1;
  return (sign * size) / (after.includes("%") ? 100 : 1);
}
