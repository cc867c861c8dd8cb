"use strict";
// A reader's marks on decisions, saved in the format of `crucible export`. The browser keeps them between visits.

const STORAGE_KEY = `crucible marks ${location.pathname}`;
let marks = {};
try {
  marks = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
} catch {
  // localStorage is disabled, so marks last until the page closes.
}

function getPath(problem, index) {
  const { parent } = problem.nodes[index];
  return parent === undefined ? [index] : [...getPath(problem, parent), index];
}

// Includes each ancestor, because a pool lists only its complete traces in `run.nodes`.
function getSteps(problem, run) {
  return [...new Set(run.nodes.flatMap((index) => getPath(problem, index)))];
}

function buildDecision(study, problem, run, index, verifier) {
  const node = problem.nodes[index];
  const statuses = run.nodes.filter((otherIndex) => getPath(problem, otherIndex).includes(index)).map((otherIndex) => problem.nodes[otherIndex].status);
  const judged = statuses.filter((status) => status && status !== "unjudged");
  const correctFraction = judged.length ? Number((judged.filter((status) => status === "right").length / judged.length).toFixed(4)) : null;
  const getCallText = (key) => problem.nodes.find((quotedNode) => quotedNode.key === key).text.trim();
  const prefixText = getPath(problem, index).slice(0, -1).map((otherIndex) => problem.nodes[otherIndex].text).join("");
  return {
    study, arm: run.arm, problem: problem.id, seed: run.seed,
    call: node.key,
    parent: problem.nodes[node.parent]?.key ?? null,
    state: node.state ?? node.asked?.replace(/⟨call ([0-9a-f]{24})⟩/g, (_, key) => getCallText(key)) ?? prefixText,
    action: node.text,
    score: (run.nodes.includes(index) ? node.scores?.[verifier]?.[0] : null) ?? null,
    outcome: run.exit ? run.accuracy : correctFraction,
    crux: Boolean(run.cruxes?.includes(index)),
  };
}

function createMarkButtons(problem, run, index, verifier) {
  const study = form.elements.study.value;
  const id = JSON.stringify([study, run.arm, problem.id, run.seed, problem.nodes[index].key]);
  const buttons = ["good", "bad"].map((mark) => Object.assign(createElement("button", "", mark), { type: "button" }));
  const updateButtons = () => buttons.forEach((button) => button.setAttribute("aria-pressed", marks[id]?.mark === button.textContent));
  for (const button of buttons) {
    button.onclick = () => {
      if (marks[id]?.mark === button.textContent) delete marks[id];
      else marks[id] = { ...buildDecision(study, problem, run, index, verifier), mark: button.textContent };
      updateButtons();
      updateSaveButton();
      localStorage.setItem(STORAGE_KEY, JSON.stringify(marks));
    };
  }
  updateButtons();
  return createElement("span", "marks", ...buttons);
}

function updateSaveButton() {
  const count = Object.keys(marks).length;
  Object.assign(document.getElementById("save"), { disabled: !count, textContent: `Save marks (${count})` });
}

document.getElementById("save").onclick = () => {
  const lines = Object.values(marks).map((row) => JSON.stringify(row) + "\n");
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: "marks.jsonl" }).click();
};
updateSaveButton();
