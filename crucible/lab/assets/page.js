"use strict";
// Every stage of every branch is already on the page, as a <template>. This script selects one, and inserts the visitor's input as text.
const routes = JSON.parse(document.getElementById("routes").textContent);
const main = document.querySelector("main"), restartButton = document.getElementById("restart");
const stageButtons = [...document.querySelectorAll("nav button")];
const DIAGNOSTIC = 3, LIVE_LAB = 5, TRANSFER = 8;
// `shown` is the displayed stage and `reached` the latest one. Submitted form fields are added by name.
const INITIAL_STATE = {edition: routes.edition, reached: 1, shown: 1};
// The state is stored in the history entry, so that a reload does not unlock a prediction.
let state = history.state?.edition === routes.edition ? history.state : INITIAL_STATE;

const cloneTemplate = id => document.getElementById(id).content.cloneNode(true);

function getViewId() {
  const choices = [state.journey, state.position, state.confidence, state.option].filter(choice => choice !== undefined);
  while (choices.length > 1 && !routes.views[choices.join(" ")]?.[state.shown]) choices.pop();
  return routes.views[choices.join(" ")][state.shown];
}

function getControlsId() {
  if (state.shown === DIAGNOSTIC && !state.prediction) return `predict-${state.journey}`;
  if (state.shown === TRANSFER) return state.reason ? "end" : `answer-${state.journey}-${state.position}`;
  return "onward";
}

function renderPage() {
  main.replaceChildren(...(state.journey ? [getViewId(), getControlsId()] : ["forge"]).map(cloneTemplate));
  for (const element of main.querySelectorAll("[data-words]")) element.textContent = state[element.dataset.words];
  if (state.journey && getControlsId() === "onward") {
    main.querySelector("button").textContent = state.shown === LIVE_LAB ? "Show the recorded run" : `Continue to ${routes.stages[state.shown]}`;
  }
  stageButtons.forEach((button, index) => {
    button.disabled = index >= state.reached;
    button.classList.toggle("lab-here", index + 1 === state.shown);
    button.ariaCurrent = index + 1 === state.shown ? "step" : null;
  });
  restartButton.hidden = !state.journey;
}

function setState(nextState) {
  state = nextState;
  history.replaceState(state, "");
  renderPage();
  main.querySelector("h2").focus({preventScroll: true});
  scrollTo(0, Math.min(scrollY, stageButtons[0].offsetTop - 80));
}

main.addEventListener("submit", event => {
  event.preventDefault();
  const textarea = event.target.querySelector("textarea");
  if (textarea) textarea.value = textarea.value.trim();
  if (!event.target.reportValidity()) return;
  const shown = state.shown + !textarea;
  setState({...state, ...Object.fromEntries(new FormData(event.target)), shown, reached: Math.max(state.reached, shown)});
});
main.addEventListener("change", ({target}) => {
  const objective = target.form.elements.objective;
  if (target.name === "journey" && ["", ...Object.values(routes.objectives)].includes(objective.value)) objective.value = routes.objectives[target.value];
});
stageButtons.forEach((button, index) => button.addEventListener("click", () => setState({...state, shown: index + 1})));
restartButton.addEventListener("click", () => setState(INITIAL_STATE));
renderPage();
