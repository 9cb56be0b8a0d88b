// Finds a phrase in the data, and marks it in what is drawn. Both use one pattern, so each hit can be seen.

// These fields steer the drawing, or hold cueline's own figures: "42" should not find each reply that took 420 ms.
const UNSEARCHED = new Set([
  "key", "kind", "style", "role", "speaker", "outcome", "label", "alt", "groups", "traits", "gist", "cells", "facts",
  "troubles",
]);
const EXCERPT_MARGIN = 40;
const searchTexts = new Map();

// Letter case, the kind and amount of white space, and the way an accent is encoded make no difference.
function phraseOf(query) {
  const words = query.normalize("NFC").split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  const letter = (each) => {
    const parts = each.normalize("NFD");
    return parts === each ? each.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&") : `(?:${each}|${parts})`;
  };
  const source = words.map((word) => [...word].map(letter).join("")).join("\\s+");
  // A bare number is not taken for a line number, but a file's name finds the file.
  return { pattern: new RegExp(source, "giu"), inPlaces: /\p{L}/u.test(query) };
}

// The texts in some data, and its places in files. No text holds a NUL, so a phrase cannot span two of them.
function textsOf(data) {
  const [texts, places] = [[], []];
  (function visit(value, found) {
    if (typeof value === "string") found.push(value);
    else if (typeof value === "object") {
      for (const key in value) if (!UNSEARCHED.has(key)) visit(value[key], key === "place" ? places : texts);
    }
  })(data, texts);
  return { texts: texts.join("\0"), places: places.join("\0") };
}

function holds({ texts, places }, phrase) {
  return texts.search(phrase.pattern) >= 0 || (phrase.inPlaces && places.search(phrase.pattern) >= 0);
}

function rowTexts(row) {
  if (!searchTexts.has(row)) searchTexts.set(row, textsOf([row, contentOf(row)]));
  return searchTexts.get(row);
}

// The first hit in a row with the words around it.
function excerpt(row, phrase) {
  const { texts } = rowTexts(row);
  const [hit] = texts.matchAll(phrase.pattern);
  if (!hit) return null;
  const before = texts.slice(texts.lastIndexOf("\0", hit.index) + 1, hit.index);
  const after = texts.slice(hit.index, hit.index + hit[0].length + 5 * EXCERPT_MARGIN).split("\0")[0];
  return ((before.length > EXCERPT_MARGIN ? "…" : "") + before.slice(-EXCERPT_MARGIN) + after).toWellFormed();
}

// Marks each hit under `root`, and opens the folded parts that hold one.
function markHits(root, phrase) {
  if (!phrase) return;
  for (const element of root.querySelectorAll(phrase.inPlaces ? ".searched, .place" : ".searched")) {
    const hits = [...element.textContent.matchAll(phrase.pattern)].map((hit) => [hit.index, hit.index + hit[0].length]);
    if (!hits.length) continue;
    markRanges(element, hits);
    element.closest("details.data")?.setAttribute("open", "");
  }
}

// A hit may span several text nodes, as in a table or a diff. `ranges` are in order, and count from the element's start.
function markRanges(element, ranges) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let [offset, next] = [0, 0];
  for (const node of nodes) {
    const parts = new DocumentFragment();
    let done = 0;
    while (next < ranges.length && ranges[next][0] < offset + node.length) {
      const [start, end] = ranges[next].map((each) => Math.max(each - offset, 0));
      parts.append(node.data.slice(done, start), el("mark", "", node.data.slice(start, end)));
      done = end;
      if (end > node.length) break;
      next += 1;
    }
    offset += node.length;
    parts.append(node.data.slice(done));
    node.replaceWith(parts);
  }
}
