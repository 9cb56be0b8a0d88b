// Draws a text with its code and tables in a fixed-width font. No character is added or removed.

const FENCE = /^\s*(?:[-*+]\s+|\d+[.)]\s+)?(`{3,}(?=[^`]*$)|~{3,})/;
const RULE = /^[\s|:-]+$/;
const INDENTED = /^(?: {4}|\t)(?!\s*(?:[-*+•]|\d+[.)])\s)\s*\S/;
const BORDER = /^\s*(?:[|\u2500-\u257f]|[-=+]{3}[-=+\s]*$)/;
// Columns that are set apart by tabs or spaces. Two spaces after a sentence are not such a gap.
const GAP = /\S(?:\t| {3})\s*\S|[^\s.!?] {2}\S/;
const JSON_START = /^\s*(?:\{\s*"|\[\s*[{["])/;

const isTableRule = (line = "") => RULE.test(line) && line.includes("|") && line.includes("-");

// Splits a text into runs of lines, each of the kind "prose", "code" or "table".
function segments(text) {
  const lines = text.split(/(?<=\n)/);
  const found = [];
  let fence = null;
  // One gap alone may be a slip in a paragraph. In a table, the longest cell of a column may leave no gap after it.
  const gaps = lines.map((line) => GAP.test(line) || BORDER.test(line));
  const gapBeside = (at, step) => gaps[at + step] || (lines[at + step]?.trim() && gaps[at + 2 * step]);
  const inColumns = (at) => gaps[at]
    ? gapBeside(at, -1) || gapBeside(at, 1)
    : lines[at].trim() && gaps[at - 1] && gaps[at + 1];
  lines.forEach((line, at) => {
    const last = found.at(-1);
    const marks = line.match(FENCE)?.[1];
    let kind = "code";
    if (fence) {
      if (marks?.startsWith(fence) && line.trim() === marks) fence = null;
    } else if (marks) fence = marks;
    else if (line.includes("|") && (last?.kind === "table" || isTableRule(lines[at + 1]))) kind = "table";
    else if (!inColumns(at) && !INDENTED.test(line) && !BORDER.test(line)) kind = "prose";
    if (last?.kind === kind) last.lines.push(line);
    else found.push({ kind, lines: [line] });
  });
  return found;
}

// A model seldom pads its cells, and a letter may be twice as wide as another, so the font alone would not do.
function drawTable(lines) {
  const cells = (line) => line.split(/(?=\|)(?<!\\|^\s*)/).map((cell) => el("span", "", cell));
  return el("span", "table", el("span", "", lines.map((line) => el("span", "", cells(line)))));
}

function laidOut(text = "") {
  if (JSON_START.test(text) && /[\]}]\s*$/.test(text)) return el("span", "code json", text);
  return segments(text).map(({ kind, lines }) => {
    if (kind === "table") return drawTable(lines);
    return kind === "code" ? el("span", "code", lines.join("")) : lines.join("");
  });
}

const paragraphs = (className, text) => searched("p", className, laidOut(text));
