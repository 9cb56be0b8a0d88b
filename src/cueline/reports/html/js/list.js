// The list of scenarios and its filters. Rows are made a page at a time, and a conversation when its row opens.

const [list, search, tag, more, clear, count, missing] =
  ["scenarios", "search", "tag", "more", "clear", "count", "missing"].map(byId);
const groupButtons = [...byId("outcomes").children];
const traitButtons = [...byId("traits").children];
let matching = [];
let phrase = null;

const figure = (number) => number.toLocaleString("en");

function drawRate({ passed, played, interval: [low, high], text }) {
  const range = el("span", "range");
  const point = el("span", "point");
  Object.assign(range.style, { left: `${low * 100}%`, right: `${(1 - high) * 100}%` });
  point.style.left = `${(passed / (played || 1)) * 100}%`;
  return labelled(el("span", "rate", el("span", "track", range, point), el("span", "share", `${passed}/${played}`)), text);
}

function drawCell(cell, column) {
  if (!cell) return labelled(el("span", "cell subtle", "none"), `${columns[column]}: no result`);
  const { outcome, repeats, flaky } = cell;
  const node = el("span", `cell ${outcome}${flaky ? " flaky" : ""}`, el("span", "mark"),
    repeats ? `${repeats.passed}/${repeats.played}` : outcome);
  return labelled(node, [`${columns[column]}: ${outcome}`, flaky && "flaky", repeats?.text, cell.duration].filter(Boolean).join(", "));
}

function drawFigures({ cells }) {
  if (cells.length > 1) return el("span", "cells", cells.map(drawCell));
  return [cells[0].repeats && drawRate(cells[0].repeats), el("span", "subtle duration", cells[0].duration)];
}

function drawSummary(row) {
  const link = Object.assign(el("a", "link", "#"), { href: linkTo(row), title: "Link to this scenario" });
  link.setAttribute("aria-label", link.title);
  const about = el("span", "about",
    el("span", "heading", searched("b", "name", row.name),
      row.labels?.map((each) => searched("span", "tag target", each)),
      row.tags?.map((each) => searched("span", "tag", each)),
      row.flags?.map((each) => searched("span", "tag flag", each)),
      place(row.place), link),
    row.gist && el("span", "gist", row.gist));
  markHits(about, phrase);
  if (phrase && !about.querySelector("mark")) {
    const found = el("span", "excerpt", searched("span", "", excerpt(row, phrase)));
    markHits(found, phrase);
    about.append(found);
  }
  return el("summary", "", sign(row.outcome), about, drawFigures(row));
}

function drawRow(row) {
  const node = el("details", `scenario ${row.outcome}`, drawSummary(row));
  function setOpen(open) {
    if (open && node.children.length === 1) node.append(drawConversation(row, phrase));
    node.open = open;
  }
  // The "toggle" event comes late, and also for rows that the page itself opens.
  node.firstChild.addEventListener("click", (event) => {
    if (event.target.closest("a")) return;
    event.preventDefault();
    setOpen(!node.open);
    view.open[node.open ? "add" : "delete"](row.key);
    if (node.open || view.scenario === row.key) view.scenario = node.open ? row.key : null;
    writeAddress();
  });
  setOpen(view.open.has(row.key));
  return node;
}

function showRows() {
  const added = matching.slice(list.children.length, view.shown).map(drawRow);
  list.append(...added);
  const shown = list.children.length;
  count.textContent = shown ? `Showing ${figure(shown)} of ${figure(matching.length)}` : "No scenario matches.";
  more.hidden = shown === matching.length;
  byId("list").hidden = !shown;
  return added;
}

// Each button counts what the other filters leave.
function showCounts(buttons, chosen, names) {
  for (const each of buttons) {
    each.setAttribute("aria-pressed", chosen.has(each.value));
    each.querySelector("b").textContent = figure(names.filter((name) => name === each.value).length);
  }
}

function filter() {
  phrase = phraseOf(view.query);
  const found = rows.filter((row) =>
    (!view.tag || row.tags?.includes(view.tag)) &&
    [...view.traits].every((trait) => row.traits?.includes(trait)) &&
    (!phrase || holds(rowTexts(row), phrase)));
  matching = found.filter((row) => !view.groups.size || row.groups.some((group) => view.groups.has(group)));
  showCounts(groupButtons, view.groups, found.flatMap((row) => row.groups));
  showCounts(traitButtons, view.traits, matching.flatMap((row) => row.traits ?? []));
  clear.hidden = !(view.groups.size || view.traits.size || view.tag || phrase);
  list.replaceChildren();
}

function changeFilters(changes) {
  Object.assign(view, { scenario: null, shown: PAGE }, changes);
  missing.hidden = true;
  filter();
  showRows();
  writeAddress();
}

// The address may come from another report, so a filter that this page has no control for is dropped.
function showAddress() {
  readAddress();
  const offered = (chosen, buttons) => new Set(buttons.map((each) => each.value).filter((value) => chosen.has(value)));
  [search.value, tag.value] = [view.query, view.tag];
  if (tag.selectedIndex < 0) tag.value = view.tag = "";
  Object.assign(view, { groups: offered(view.groups, groupButtons), traits: offered(view.traits, traitButtons) });
  filter();
  const at = matching.findIndex((row) => row.key === view.scenario);
  view.shown = Math.max(view.shown, Math.ceil((at + 1) / PAGE) * PAGE);
  showRows();
  missing.hidden = !view.scenario || rows.some((row) => row.key === view.scenario);
  missing.textContent = missing.hidden ? "" : `This page has no scenario "${view.scenario}".`;
  list.children[at]?.scrollIntoView();
}

for (const name of [...new Set(rows.flatMap((row) => row.tags ?? []))].sort()) tag.add(new Option(name, name));
tag.hidden = tag.length === 1;
byId("list").style.setProperty("--columns", columns.length);

for (const [buttons, field] of [[groupButtons, "groups"], [traitButtons, "traits"]]) {
  for (const each of buttons) {
    each.addEventListener("click", () => {
      if (!view[field].delete(each.value)) view[field].add(each.value);
      changeFilters({});
    });
  }
}
tag.addEventListener("change", () => changeFilters({ tag: tag.value }));
// A run that was chosen earlier might hide the hit.
search.addEventListener("input", () => changeFilters({ query: search.value, runs: new Map() }));
more.addEventListener("click", () => {
  view.shown += PAGE;
  showRows()[0].firstChild.focus();
  writeAddress();
});
clear.addEventListener("click", () => {
  tag.value = search.value = "";
  changeFilters({ query: "", tag: "", groups: new Set(), traits: new Set() });
  search.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
window.addEventListener("hashchange", showAddress);
showAddress();
