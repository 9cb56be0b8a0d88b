// Draws the turns of one run, or of several runs side by side.

const folded = (label, text) => el("details", "data", el("summary", "", label), searched("pre", "", text));

const BLOCKS = {
  text: (block) => paragraphs(block.style, block.text),
  group: (block) => el("div", block.style, block.blocks?.map(drawBlock)),
  data: (block) => folded(block.label, block.text),
  image: (block) => Object.assign(el("img"), { src: images[block.source], alt: block.alt }),
  call: (block) =>
    el("div", "call",
      el("span", "subtle", "Tool"), searched("b", "", block.name),
      el("span", "subtle", "Arguments"), searched("pre", "", block.arguments),
      block.result && [el("span", "subtle", "Result"), drawResult(block.result)]),
};

const drawResult = ({ style, text }) => searched("pre", style, style === "json" ? text : laidOut(text));

function drawBlock(block) {
  return typeof block === "string" ? paragraphs("text", block) : BLOCKS[block.kind](block);
}

function message(role, speaker, blocks = [], facts = []) {
  return el("div", `message ${role}`,
    el("div", "speaker", el("b", "", speaker), dotted(facts)),
    el("div", "bubble", blocks.map(drawBlock)));
}

function problem(outcome, content, traceback) {
  return el("div", `problem ${outcome}`, el("p", "", content), traceback && folded("Traceback", traceback));
}

function drawCheck(check) {
  return el("li", `check ${check.outcome}`, sign(check.outcome),
    el("div", "",
      el("div", "check-head", searched("b", "", check.name), check.detail && searched("code", "", check.detail),
        el("span", "where", dotted(check.facts), place(check.place))),
      check.reason && searched("p", "reason", check.reason),
      check.diff && el("pre", "diff",
        check.diff.map((spans) => searched("div", "", spans.map((span) => el("span", span.style, span.text)))))));
}

const drawChecks = (checks) => checks && el("ul", "checks", checks.map(drawCheck));
const wasRun = (turn) => Boolean(turn.reply || turn.error);
const drawWritten = (turn) => turn.written && message("written", "Written reply", [turn.written]);
const turnLabel = (numbers) => el("h3", "turn-number", `Turn ${[...new Set(numbers)].join(" / ")}`);

function drawInputs(turn, notRun) {
  return turn.inputs.map((input) => message(input.role, input.speaker, input.blocks, notRun ? ["not run"] : []));
}

function drawAnswer(turn, speaker) {
  return [
    turn.reply && message("agent", speaker, turn.reply.blocks, turn.reply.facts),
    turn.error && problem("error", [place(turn.place), ": ", searched("span", "", turn.error)], turn.traceback),
  ];
}

// Each turn is given its `element`, which the list of problems scrolls to.
function drawTurn(turn) {
  turn.element = el("section", wasRun(turn) ? "turn" : "turn not-run",
    turnLabel([turn.number]),
    drawInputs(turn, !wasRun(turn)),
    el("div", "replies", drawAnswer(turn, "Agent"), drawWritten(turn)),
    drawChecks(turn.checks));
  return turn.element;
}

// `turns` has a turn or nothing for each of `names`. What all of them share is drawn once.
function drawTurnsSideBySide(turns, names) {
  const present = turns.filter(Boolean);
  const shared = (field) => present.every((turn) => JSON.stringify(turn[field]) === JSON.stringify(present[0][field]));
  const [sameInputs, sameWritten, notRun] = [shared("inputs"), shared("written"), !present.some(wasRun)];
  const sides = turns.map((turn, at) => {
    if (!turn) return el("div", "side");
    turn.element = el("div", "side",
      !sameInputs && drawInputs(turn, !wasRun(turn)),
      !turn.reply && el("div", "speaker", el("b", "", names[at]), !turn.error && dotted(["not run"])),
      drawAnswer(turn, names[at]), !sameWritten && drawWritten(turn), drawChecks(turn.checks));
    return turn.element;
  });
  return el("section", notRun ? "turn not-run" : "turn",
    turnLabel(present.map((turn) => turn.number)),
    sameInputs && drawInputs(present[0], notRun),
    el("div", "sides", sides),
    sameWritten && drawWritten(present[0]));
}

// The first items of the lists, then the second items, and so on to the end of the longest.
function zipped(lists) {
  return Array.from({ length: Math.max(...lists.map((list) => list.length)) }, (_, at) => lists.map((list) => list[at]));
}

// A simulation takes more turns in one run than in another. The turns after it must still stand side by side.
function alignedTurns(runs) {
  const parts = runs.map((run) => run?.parts ?? []);
  return zipped(parts).flatMap((sameParts) => zipped(sameParts.map((part) => part ?? [])));
}
