// The list of scenarios and its filters. Rows are made a page at a time, and a conversation when its row opens.

const PAGE = 100;
const OPEN_AT_FIRST = 3;
// These fields steer the drawing. Searching them would find "text" or "call" in every scenario.
const UNSEARCHED = new Set(["kind", "style", "role", "speaker", "outcome", "label"]);

const [list, search, tag, more, clear, count] = ["scenarios", "search", "tag", "more", "clear", "count"]
  .map((id) => document.getElementById(id));
const outcomeButtons = [...document.querySelectorAll("#outcomes button")];
const severalTargets = new Set(scenarios.map((each) => each.target).filter(Boolean)).size > 1;
const rows = new Map();
const searchTexts = new Map();
let matching = [];

const pressed = (button) => button.getAttribute("aria-pressed") === "true";
const comparable = (text) => text.normalize("NFC").toLowerCase();

function strings(value, found) {
  if (typeof value === "string") found.push(value);
  else if (typeof value === "object") for (const key in value) if (!UNSEARCHED.has(key)) strings(value[key], found);
  return found;
}

function searchText(scenario) {
  if (!searchTexts.has(scenario)) {
    searchTexts.set(scenario, comparable(strings([scenario, runsOf(scenario)], []).join("\n")));
  }
  return searchTexts.get(scenario);
}

function drawRate({ passed, played, interval: [low, high], text }) {
  const range = el("span", "range");
  const point = el("span", "point");
  Object.assign(range.style, { left: `${low * 100}%`, right: `${(1 - high) * 100}%` });
  point.style.left = `${(passed / (played || 1)) * 100}%`;
  return labelled(el("span", "rate", el("span", "track", range, point), el("span", "share", `${passed}/${played}`)), text);
}

function drawRow(scenario) {
  const row = el("details", `scenario ${scenario.outcome}`,
    el("summary", "", mark(scenario.outcome),
      el("span", "about",
        el("span", "heading", el("b", "name", scenario.name),
          severalTargets && scenario.target && el("span", "tag target", scenario.target),
          scenario.tags.map((each) => el("span", "tag", each)),
          scenario.flags.map((each) => el("span", "tag flag", each)),
          el("span", "subtle", scenario.place)),
        scenario.gist && el("span", "gist", scenario.gist)),
      scenario.repeats && drawRate(scenario.repeats),
      el("span", "subtle duration", scenario.duration)));
  row.addEventListener("toggle", () => row.append(drawConversation(scenario)), { once: true });
  return row;
}

function rowOf(scenario) {
  if (!rows.has(scenario)) rows.set(scenario, drawRow(scenario));
  return rows.get(scenario);
}

function showPage() {
  const page = matching.slice(list.children.length, list.children.length + PAGE).map(rowOf);
  list.append(...page);
  const [shown, found] = [list.children.length, matching.length].map((each) => each.toLocaleString("en"));
  count.textContent = matching.length ? `Showing ${shown} of ${found}` : "No scenario matches.";
  more.hidden = list.children.length === matching.length;
  return page;
}

function filter() {
  const outcomes = outcomeButtons.filter(pressed).map((button) => button.value);
  const words = comparable(search.value).split(/\s+/).filter(Boolean);
  matching = scenarios.filter((scenario) =>
    (!outcomes.length || outcomes.includes(scenario.outcome)) &&
    (!tag.value || scenario.tags.includes(tag.value)) &&
    words.every((word) => searchText(scenario).includes(word)));
  clear.hidden = !(outcomes.length || tag.value || words.length);
  list.replaceChildren();
  showPage();
}

for (const name of [...new Set(scenarios.flatMap((each) => each.tags))].sort()) tag.add(new Option(name, name));
tag.hidden = tag.length === 1;

for (const button of outcomeButtons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !pressed(button));
    filter();
  });
}
tag.addEventListener("change", filter);
search.addEventListener("input", filter);
more.addEventListener("click", () => showPage()[0].firstChild.focus());
clear.addEventListener("click", () => {
  for (const button of outcomeButtons) button.setAttribute("aria-pressed", false);
  tag.value = search.value = "";
  filter();
  search.focus();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});

filter();
for (const scenario of scenarios.slice(0, OPEN_AT_FIRST)) {
  rowOf(scenario).open = scenarios.length === 1 || !["passed", "skipped"].includes(scenario.outcome);
}
