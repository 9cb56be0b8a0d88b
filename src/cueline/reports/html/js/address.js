// What the reader has chosen. It is kept after the "#" of the address, so that a copy or a reload shows the same.

const PAGE = 100;
const view = {};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const scenario = given.get("scenario");
  const chosen = given.has("open") || scenario ? given.getAll("open") : rows.slice(0, opened).map((row) => row.key);
  Object.assign(view, {
    query: given.get("search") ?? "",
    tag: given.get("tag") ?? "",
    groups: new Set(given.getAll("outcome")),
    traits: new Set(given.getAll("only")),
    shown: Math.max(Number(given.get("shown")) || 0, PAGE),
    // The row to scroll to.
    scenario,
    open: new Set([...chosen, scenario].filter(Boolean)),
    // The number of each chosen run, under `runKey`.
    runs: new Map(given.getAll("run").map((each) => [each.replace(/^\d+@/, ""), parseInt(each, 10)])),
  });
}

const runKey = (row, column) => `${column + 1}@${row.key}`;
const linkTo = (row) => `#${new URLSearchParams({ scenario: row.key })}`;

function writeAddress() {
  const others = [...view.open].filter((key) => key !== view.scenario);
  const entries = [
    ["scenario", view.scenario],
    ["search", view.query],
    ["tag", view.tag],
    ...[...view.groups].map((each) => ["outcome", each]),
    ...[...view.traits].map((each) => ["only", each]),
    ["shown", view.shown > PAGE && view.shown],
    ...others.map((key) => ["open", key]),
    ...[...view.runs].map(([key, number]) => ["run", `${number}@${key}`]),
  ].filter(([, value]) => value);
  // Without this, the rows that are open at first would open again.
  if (!view.open.size) entries.push(["open", ""]);
  try {
    history.replaceState(null, "", `#${new URLSearchParams(entries)}`);
  } catch (error) {
    // A sandboxed frame may not change its address, and Safari limits how often. The page works without it.
    if (error.name !== "SecurityError") throw error;
  }
}
