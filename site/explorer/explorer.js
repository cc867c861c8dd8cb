"use strict";
// The address after # holds the selection, so that links and the back button work. All text is inserted as text nodes.

const COST_COLUMNS = ["Calls", "Tokens submitted", "Tokens computed", "Tokens generated", "GFLOPs", "GFLOPs, no reuse"];
const FIRST_FLOPS_COLUMN = 4;
const STATUS_LABELS = { right: "right", wrong: "wrong", no_answer: "no answer", timeout: "timed out", unjudged: "unjudged", unsupported: "unsupported" };
const form = document.getElementById("selection");
const studies = new Map();

function registerStudy(header, problems) {
  studies.set(header.name, { ...header, problems });
  renderPage();
}

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== null));
  return element;
}

function createDetails(title, text) {
  return text ? createElement("details", "aside", createElement("summary", "", title), createElement("div", "text", text)) : null;
}

function setOptions(name, values, requested) {
  const select = form.elements[name];
  select.replaceChildren(...[...new Set(values.map(String))].map((value) => new Option(value, value)));
  select.value = values.map(String).includes(requested) ? requested : String(values[0]);
  return select.value;
}

function showMessage(message, ...content) {
  document.getElementById("count").textContent = message;
  document.getElementById("run").replaceChildren(...content);
}

function parseLocation() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function navigate(changes) {
  location.hash = new URLSearchParams({ ...parseLocation(), ...Object.fromEntries(new FormData(form)), ...changes });
}

function loadStudy(name) {
  showMessage(`Loading ${name}…`);
  if (studies.has(name)) return;
  studies.set(name, null);
  const script = Object.assign(document.createElement("script"), { src: `studies/${name}.js` });
  script.onerror = () => showMessage(`${script.getAttribute("src")} is missing. Run make paper.`);
  document.body.append(script);
}

function renderPage() {
  if (!STUDIES.length) return showMessage("No study is recorded.");
  const requested = parseLocation();
  const name = setOptions("study", STUDIES, requested.study);
  const study = studies.get(name);
  if (!study) return loadStudy(name);
  renderGrid(study);
  const arm = setOptions("arm", Object.keys(study.arms), requested.arm);
  const only = (form.elements.only.value = ["fooled", "outvoted"].includes(requested.only) ? requested.only : "");
  const problems = study.problems.slice(0, Number(requested.first) || undefined);
  const armRuns = problems.flatMap((problem) => problem.runs.filter((run) => run.arm === arm).map((run) => ({ problem, run })));
  const filteredRuns = armRuns.filter(({ run }) => !only || run[only]);
  const id = setOptions("problem", filteredRuns.map(({ problem }) => problem.id), requested.problem);
  const seed = setOptions("seed", filteredRuns.filter(({ problem }) => problem.id === id).map(({ run }) => run.seed), requested.seed);
  const position = filteredRuns.findIndex(({ problem, run }) => problem.id === id && String(run.seed) === seed);
  for (const [button, step] of [["previous", -1], ["next", 1]]) {
    const target = filteredRuns[position + step];
    const onclick = () => navigate({ problem: target.problem.id, seed: target.run.seed });
    Object.assign(document.getElementById(button), { disabled: !target, onclick });
  }
  if (position < 0) return showMessage(`None of the ${armRuns.length} runs.`);
  const { problem, run } = filteredRuns[position];
  const totalNote = only ? `, among ${armRuns.length} in all` : "";
  const omitted = study.omitted ? ` The last ${study.omitted} problems of this study are only in its cassette.` : "";
  showMessage(`Run ${position + 1} of ${filteredRuns.length}${totalNote}. Policy: ${study.policy}.${omitted}`, ...renderRun(problem, run, study.arms[arm]));
}

function renderRun(problem, run, arm) {
  const credit = isUnscored(problem, run) ? "Not judged" : run.accuracy === 1 ? "Right" : run.accuracy === 0 ? "Wrong" : `A tie, worth ${run.accuracy}`;
  const notes = [
    arm.probe ? "A probe, which chooses no answer" : credit,
    run.exit && `Status ${run.code}, ${run.exit.replace("_", " ")}`,
    arm.privileged && "This strategy sees the reference, so it is a ceiling",
    run.fooled && "The verifier was fooled",
    run.outvoted && "The vote went wrong",
  ];
  const roots = getSteps(problem, run).filter((index) => !("parent" in problem.nodes[index]));
  return [
    createElement("h2", "", notes.filter(Boolean).join(". ") + "."),
    renderCostTable(run.bill),
    ...(arm.probe || arm.harness ? [] : [renderVoteTable(problem, run, arm.verifier)]),
    arm.harness ? renderDialogue(problem, run) : renderTree(roots, problem, run, arm.verifier),
  ];
}

function createTable(className, header, rows) {
  const createRow = (tag, cells) => createElement("tr", "", ...cells.map((cell) => createElement(tag, "", cell)));
  return createElement("table", className, createRow("th", header), ...rows.map((cells) => createRow("td", cells)));
}

function renderCostTable([policy, verifier]) {
  const total = policy.map((amount, column) => amount + verifier[column]);
  const formatAmount = (amount, column) => Math.round(column < FIRST_FLOPS_COLUMN ? amount : amount / 1e9).toLocaleString("en");
  const rows = Object.entries({ Policy: policy, Verifier: verifier, Total: total });
  return createTable("cost", ["Cost", ...COST_COLUMNS], rows.map(([role, amounts]) => [role, ...amounts.map(formatAmount)]));
}

function renderVoteTable(problem, run, verifier) {
  const voters = new Map();
  for (const index of run.nodes.filter((index) => problem.nodes[index].vote != null)) {
    const { vote } = problem.nodes[index];
    voters.set(vote, [...(voters.get(vote) ?? []), index]);
  }
  const rows = [...voters.values()].sort((a, b) => b.length - a.length).map((indexes) => {
    const first = problem.nodes[indexes[0]];
    const scores = indexes.map((index) => problem.nodes[index].scores?.[verifier]?.[0]).filter((score) => score != null);
    const totals = [scores.reduce((a, b) => a + b, 0), Math.max(...scores)];
    const weights = verifier ? totals.map((total) => (scores.length ? total.toFixed(3) : "not scored")) : [];
    const chosen = indexes.some((index) => run.chosen.includes(index)) ? "chosen" : "";
    return [first.answer ?? `as in call ${first.key}`, renderVerdict(first), String(indexes.length), ...weights, chosen];
  });
  return createTable("tally", ["Answer", "Verdict", "Votes", ...(verifier ? ["Sum of scores", "Best score"] : []), ""], rows);
}

function renderVerdict(node) {
  return node.status ? createElement("span", `badge ${node.status}`, STATUS_LABELS[node.status]) : null;
}

function renderTree(indexes, problem, run, verifier) {
  const items = indexes.map((index) => {
    const children = getSteps(problem, run).filter((otherIndex) => problem.nodes[otherIndex].parent === index);
    const subtree = children.length ? renderTree(children, problem, run, verifier) : null;
    return createElement("li", "", renderNode(index, problem, run, verifier), subtree);
  });
  return createElement("ul", "tree", ...items);
}

function renderNode(index, problem, run, verifier) {
  const node = problem.nodes[index];
  const [score, ...stepScores] = node.scores?.[verifier] ?? [];
  const details = [
    run.chosen.includes(index) && "chosen",
    run.cruxes?.includes(index) && "the crux",
    node.answer && `answer ${node.answer}`,
    score === null ? "not scored: too long for the verifier, or refused" : score !== undefined && `score ${score.toFixed(3)}`,
    stepScores.length === 1 && "parent" in node && `this step ${stepScores[0].toFixed(3)}`,
    run.visits?.[index] && `visits ${run.visits[index]}`,
    node.capped && "cut off by the token cap",
    node.refused && "refused by the endpoint",
    `call ${node.key}`,
  ];
  const renderStep = (text, stepIndex) => createElement("div", "step", createElement("span", "aside", stepScores[stepIndex].toFixed(3)), createElement("div", "text", text.trim()));
  const body = stepScores.length > 1 ? node.steps.map(renderStep) : [createElement("div", "text", node.text.trim() || "(ends)")];
  const heading = createElement("div", "aside", renderVerdict(node), details.filter(Boolean).join(" · "), createMarkButtons(problem, run, index, verifier));
  return createElement("div", `node${run.chosen.includes(index) ? " chosen" : ""}${run.cruxes?.includes(index) ? " crux" : ""}`, heading, createDetails("Reasoning", node.reasoning), ...body);
}

// A link from a paper value sets `first`, which limits the problems until another study or strategy is selected.
form.addEventListener("change", ({ target }) => navigate(["study", "arm"].includes(target.name) ? { first: "" } : {}));
addEventListener("hashchange", renderPage);
renderPage();
