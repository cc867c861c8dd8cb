"use strict";
// A study's harness arms: the grid of problems by arms, and one trajectory's dialogue.

let renderedStudy = null;

function isUnscored(problem, run) {
  return Boolean(run.exit) && (!run.chosen.length || problem.nodes[run.chosen[0]].status === "unjudged");
}

function renderGrid(study) {
  if (renderedStudy === study) return;
  renderedStudy = study;
  const arms = Object.keys(study.arms).filter((arm) => study.arms[arm].harness);
  const header = arms.map((arm) => arm.split("@")[0].replaceAll("_", "_\u200b") + (study.arms[arm].privileged ? " (privileged)" : ""));
  const renderCell = (problem, arm) => createElement("span", "", ...problem.runs.filter((run) => run.arm === arm).map((run) => renderRunLink(study, problem, run)));
  const rows = study.problems.map((problem) => [problem.id, ...arms.map((arm) => renderCell(problem, arm))]);
  document.getElementById("overview").hidden = !arms.length;
  document.getElementById("grid").replaceChildren(...(arms.length ? [createTable("", ["Problem", ...header], rows)] : []));
}

function renderRunLink(study, problem, run) {
  const [className, symbol, label] = isUnscored(problem, run) ? ["", "–", "not judged"] : run.accuracy ? ["right", "✓", "right"] : ["wrong", "✗", "wrong"];
  const link = createElement("a", `badge ${className}`, `${symbol} ${run.code} ${run.verdicts}`.trim());
  link.href = `#${new URLSearchParams({ study: study.name, arm: run.arm, problem: problem.id, seed: run.seed })}`;
  link.title = `Seed ${run.seed}: ${label}, ${run.exit.replace("_", " ")}`;
  link.onclick = () => setTimeout(() => document.getElementById("count").scrollIntoView());
  return link;
}

function renderDialogue(problem, run) {
  const turns = run.turns.map(([role, index]) => {
    const node = problem.nodes[index];
    const isChosen = run.chosen.includes(index);
    const isCandidate = run.nodes.includes(index);
    const details = [isChosen && "returned", isCandidate && node.answer && `graded as ${node.answer}`, `${node.tokens} tokens`, node.capped && "cut off", node.refused && "refused by the endpoint", `call ${node.key}`];
    const heading = createElement("div", "aside", createElement("b", "role", role), isCandidate ? renderVerdict(node) : null, details.filter(Boolean).join(" · "), createMarkButtons(problem, run, index));
    const body = [createDetails("Asked", node.asked), createDetails("Hidden reasoning", node.reasoning), createElement("div", "text", node.text.trim() || "(nothing)")];
    return createElement("li", `node ${role}${isChosen ? " chosen" : ""}`, heading, ...body);
  });
  return createElement("ol", "tree", ...turns);
}
