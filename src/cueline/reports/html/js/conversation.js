// Draws what an open row shows: for each column, what went wrong and the choice of runs, and then the turns.

const turnsOf = (run) => run?.parts?.flat() ?? [];
const isProblem = (check) => !["passed", "skipped"].includes(check.outcome);

// The reader's choice, or else a run in which the search has a hit, or else the run that explains the outcome.
function chosenRun(row, { column, runs = [], telling }, phrase) {
  const chosen = runs.find((run) => run.number === view.runs.get(runKey(row, column)));
  const withHit = phrase && [runs[telling], ...runs].find((run) => run && holds(textsOf(run), phrase));
  return chosen || withHit || runs[telling];
}

function drawFinding(turn, outcome, name, reason, selector) {
  const jump = () => {
    const target = Object.assign(selector(turn.element), { tabIndex: -1 });
    target.scrollIntoView({ block: "center" });
    target.focus({ preventScroll: true });
  };
  return el("li", outcome, button("", jump, sign(outcome), `Turn ${turn.number}`),
    el("p", "", el("b", "", name), " ", searched("span", "", reason)));
}

// What went wrong in a run, since in a long conversation it may be screens away.
function drawFindings(run) {
  const found = turnsOf(run).flatMap((turn) => [
    turn.error && drawFinding(turn, "error", "Error", turn.error, (element) => element.querySelector(".problem")),
    ...(turn.checks ?? []).map((check, at) => isProblem(check) &&
      drawFinding(turn, check.outcome, check.name, check.reason, (element) => element.querySelectorAll(".check")[at])),
  ]).filter(Boolean);
  return found.length > 0 && el("ul", "findings", found);
}

function drawRunButtons(side, choose) {
  return el("div", "runs", side.runs.map((run) => {
    const words = side.name ? `${run.number}` : `Run ${run.number}`;
    const choice = button(run.outcome, () => choose(side.column, run), sign(run.outcome), words);
    choice.title = `Run ${run.number}`;
    choice.setAttribute("aria-pressed", run === side.run);
    choice.dataset.column = side.column;
    return choice;
  }));
}

function drawSideHead(side, choose) {
  const { cell, run } = side;
  return el("div", "side",
    side.name && el("div", `side-name ${cell.outcome}`, sign(cell.outcome), el("b", "", side.name), dotted([cell.outcome])),
    side.reason && problem(cell.outcome, searched("span", "", side.reason)),
    run?.reason && problem(run.outcome, searched("span", "", run.reason), run.traceback),
    drawFindings(run),
    side.warnings?.map(({ place: where, text }) =>
      problem("warning", ["Warning: ", place(where), ": ", searched("span", "", text)])),
    cell.repeats && el("div", "repeats", el("b", "", cell.repeats.text), side.troubles?.map((each) => el("p", "subtle", each))),
    side.runs?.length > 1 && drawRunButtons(side, choose));
}

function drawSideEnd({ name, run }) {
  const facts = run?.facts && el("p", "", dotted([name, ...run.facts].filter(Boolean)));
  return el("div", "side", drawChecks(run?.checks), facts);
}

function drawConversation(row, phrase) {
  const content = contentOf(row);
  const sides = content.columns.flatMap((side, column) => {
    if (!side) return [];
    Object.assign(side, { column, cell: row.cells[column], name: row.cells.length > 1 && columns[column] });
    return { ...side, run: chosenRun(row, side, phrase) };
  });
  function choose(column, run) {
    view.runs.set(runKey(row, column), run.number);
    writeAddress();
    const redrawn = drawConversation(row, phrase);
    conversation.replaceWith(redrawn);
    redrawn.querySelector(`[data-column="${column}"][aria-pressed="true"]`).focus();
  }
  const runs = sides.map((side) => side.run);
  const turns = sides.length === 1
    ? turnsOf(runs[0]).map(drawTurn)
    : alignedTurns(runs).map((each) => drawTurnsSideBySide(each, sides.map((side) => side.name)));
  const conversation = el("div", "conversation",
    content.description && paragraphs("description", content.description),
    el("div", "sides", sides.map((side) => drawSideHead(side, choose))),
    el("div", "run", turns, el("div", "sides", sides.map(drawSideEnd))));
  conversation.style.setProperty("--sides", sides.length);
  markHits(conversation, phrase);
  return conversation;
}
