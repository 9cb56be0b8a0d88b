// Draws one scenario's conversation. Strings only ever become text nodes, so nothing an agent says is markup.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const { scenarios, images } = embedded("data");
const runsOf = (scenario) => embedded(`runs-${scenario.position}`);
scenarios.forEach((scenario, position) => Object.assign(scenario, { position }));

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function labelled(node, label) {
  node.setAttribute("role", "img");
  node.setAttribute("aria-label", label);
  node.title = label;
  return node;
}

const mark = (outcome) => labelled(el("span", "mark"), outcome);
const folded = (label, text) => el("details", "data", el("summary", "", label), el("pre", "", text));
const dotted = (facts) => el("span", "subtle", facts.join(" · "));

const BLOCKS = {
  text: (block) => Object.assign(el("p", block.style, block.text), { dir: "auto" }),
  group: (block) => el("div", block.style, block.blocks.map(drawBlock)),
  data: (block) => folded(block.label, block.text),
  image: (block) => Object.assign(el("img"), { src: images[block.source], alt: block.alt }),
  call: (block) =>
    el("div", "call",
      el("span", "subtle", "Tool"), el("b", "", block.name),
      el("span", "subtle", "Arguments"), el("pre", "", block.arguments),
      block.result && [el("span", "subtle", "Result"), el("pre", "", block.result)]),
};

function drawBlock(block) {
  return BLOCKS[block.kind](block);
}

function message(role, speaker, blocks, facts = []) {
  return el("div", `message ${role}`,
    el("div", "speaker", el("b", "", speaker), facts.length > 0 && dotted(facts)),
    el("div", "bubble", blocks.map(drawBlock)));
}

function problem(outcome, text, traceback) {
  return el("div", `problem ${outcome}`, el("p", "", text), traceback && folded("Traceback", traceback));
}

function drawCheck(check) {
  return el("li", `check ${check.outcome}`, mark(check.outcome),
    el("div", "",
      el("div", "check-head", el("b", "", check.name), check.detail && el("code", "", check.detail), dotted(check.facts)),
      check.reason && el("p", "reason", check.reason),
      check.diff && el("pre", "diff",
        check.diff.map((spans) => el("div", "", spans.map((span) => el("span", span.style, span.text)))))));
}

function drawTurn(turn) {
  const notRun = !turn.reply && !turn.error;
  return el("section", notRun ? "turn not-run" : "turn",
    turn.inputs.map((input) => message(input.role, input.speaker, input.blocks, notRun ? ["not run"] : [])),
    el("div", "replies",
      turn.reply && message("agent", "Agent", turn.reply.blocks, turn.reply.facts),
      turn.error && problem("error", turn.error, turn.traceback),
      turn.written && message("written", "Written reply", [{ kind: "text", style: "text", text: turn.written }])),
    turn.checks.length > 0 && el("ul", "checks", turn.checks.map(drawCheck)));
}

function drawRun(run) {
  return el("div", "run", run.turns.map(drawTurn),
    run.reason && problem(run.outcome, run.reason, run.traceback),
    run.facts.length > 0 && el("p", "", dotted(run.facts)));
}

function drawRuns(runs, telling) {
  const stage = el("div");
  const buttons = runs.map((run, position) => {
    const button = el("button", run.outcome, mark(run.outcome), `Run ${run.number}`);
    button.addEventListener("click", () => choose(position));
    return button;
  });
  function choose(chosen) {
    buttons.forEach((button, position) => button.setAttribute("aria-pressed", position === chosen));
    stage.replaceChildren(drawRun(runs[chosen]));
  }
  choose(telling);
  return [buttons.length > 1 && el("div", "runs", buttons), stage];
}

function drawConversation(scenario) {
  const { repeats } = scenario;
  const runs = runsOf(scenario);
  return el("div", "conversation",
    scenario.reason && problem(scenario.outcome, scenario.reason),
    scenario.warnings.map((each) => problem("warning", `Warning: ${each}`)),
    repeats && el("div", "repeats", el("b", "", repeats.text), repeats.troubles.map((each) => el("p", "subtle", each))),
    runs.length > 0 && drawRuns(runs, scenario.telling));
}
