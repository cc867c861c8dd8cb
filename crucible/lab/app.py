"""The JupyterLab user interface. It renders a `JourneySession` and forwards the learner's actions to it."""

import itertools
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

import ipywidgets as widgets

from crucible.core import CrucibleError
from crucible.lab import files, views
from crucible.lab.checked import JOURNEY_NAMES, CheckedProvider, load_content
from crucible.lab.export import export_notebook
from crucible.lab.journey import CONFIDENCES, DIAGNOSTIC, EVIDENCE, FORGE, LIVE_LAB, STAGES, TRANSFER, Journey
from crucible.lab.live import LiveProvider
from crucible.lab.session import (
    MAX_MATERIAL_LENGTH,
    MAX_OBJECTIVE_LENGTH,
    MAX_RESPONSE_LENGTH,
    JourneySession,
    create_live_journey,
)
from crucible.lab.settings import LabSettings

_SENT_DATA_BY_STAGE = {
    FORGE: "Your material and objective",
    DIAGNOSTIC: "Your material, objective and prediction",
    EVIDENCE: "Your material, objective and prediction, and the experiment with its output,",
}
_PASTED_SOURCE = "paste"


def open_lab(settings: LabSettings | None = None) -> widgets.Widget:
    """Build the lab's user interface. Users' `lab.ipynb` files import this function by name.

    Args:
        settings: The lab's options. None reads those that `crucible lab` put in the environment.

    Returns:
        The root widget, which a notebook cell displays.
    """
    return LabApp(settings or LabSettings.from_environment()).root


def _render_html(macro_name: str, *arguments: object) -> str:
    return str(views.render_fragment(macro_name, *arguments))


def _create_html(macro_name: str, *arguments: object) -> widgets.HTML:
    return widgets.HTML(_render_html(macro_name, *arguments))


def _create_row(children: Iterable[widgets.Widget], css_class: str = "lab-actions") -> widgets.Widget:
    return widgets.HBox(list(children)).add_class(css_class)


def _create_radio_buttons(label: str, options: Iterable[tuple[str, object]]) -> widgets.RadioButtons:
    return widgets.RadioButtons(description=label, options=list(options), value=None).add_class("lab-field")


def _create_textarea(label: str, max_length: int, row_count: int) -> tuple[widgets.Textarea, widgets.HTML]:
    """Return a text area, and a counter of the characters that the kernel has received from it."""
    # The value syncs on blur. With continuous updates, the submit click could arrive before the last keystrokes.
    textarea = widgets.Textarea(description=label, rows=row_count, continuous_update=False).add_class("lab-field")
    counter = widgets.HTML()
    widgets.dlink(
        (textarea, "value"), (counter, "value"), lambda text: _render_html("message", f"{len(text)} of {max_length}")
    )
    return textarea, counter


class LabApp:
    def __init__(self, settings: LabSettings) -> None:
        self._settings, self._render_count = settings, 0
        self._body, self._status = widgets.VBox(), widgets.HTML()
        style = widgets.HTML(f"<style>{views.read_asset('lab.css')}{views.read_asset('widgets.css')}</style>")
        self.root = widgets.VBox([style, _create_html("masthead"), self._body, _create_html("legend")]).add_class("lab")
        self._show_start_screen()

    @cached_property
    def _live_provider(self) -> LiveProvider:
        return LiveProvider(self._settings.create_model())

    def _create_button(
        self, label: str, action: Callable[[], object], *css_classes: str, disabled: bool = False
    ) -> widgets.Button:
        """Return a button that calls `action`, and shows its return value or error in the status line."""
        button = widgets.Button(description=label, disabled=disabled, _dom_classes=css_classes)
        render_count = self._render_count

        def handle_click(_: widgets.Button) -> None:
            # The second click of a double click must not act on the stage that the first one opened.
            if render_count != self._render_count:
                return
            self._status.value = _render_html("message", "Working…", "lab-notice")
            try:
                message = action()
                self._status.value = _render_html("message", message, "lab-notice") if message else ""
            except CrucibleError as error:
                self._status.value = _render_html("alert", str(error))
            except BaseException as error:
                self._status.value = _render_html("alert", f"That stopped with {error!r}. The journey is kept.")
                raise

        button.on_click(handle_click)
        return button

    def _show_start_screen(self) -> None:
        self._render_count += 1
        sources = {name: load_content(name).source for name in JOURNEY_NAMES}
        options = [(f"{source.title} (checked; needs no model)", name) for name, source in sources.items()]
        options.append(("Paste material of my own (live; needs a model)", _PASTED_SOURCE))
        selector = _create_radio_buttons("Choose a source", options)
        material, material_counter = _create_textarea("Your material", MAX_MATERIAL_LENGTH, 10)
        objective, objective_counter = _create_textarea("Your mastery objective", MAX_OBJECTIVE_LENGTH, 2)
        notice = f"Nothing is sent yet. From the next step on, this goes to {self._live_provider.model.destination}."
        material_panel = widgets.VBox(
            [material, material_counter, _create_html("message", notice, "lab-notice")], layout={"display": "none"}
        )
        default_objectives = {name: source.objective for name, source in sources.items()}

        def handle_selection(_: object) -> None:
            material_panel.layout.display = None if selector.value == _PASTED_SOURCE else "none"
            if objective.value in ("", *default_objectives.values()):
                objective.value = default_objectives.get(selector.value, "")

        def start_journey() -> None:
            if selector.value is None:
                raise CrucibleError("Choose a source first.")
            if selector.value == _PASTED_SOURCE:
                journey = create_live_journey(material.value, objective.value)
            else:
                journey = CheckedProvider(selector.value).create_journey(objective.value)
            self._open_journey(journey, files.create_journey_path(self._settings.directory, journey.source.title))

        selector.observe(handle_selection, "value")
        start_button = self._create_button("Begin", start_journey, "lab-primary")
        form = [selector, material_panel, objective, objective_counter, _create_row([start_button])]
        children = [_create_html("heading", FORGE), *form, self._status, *self._create_resume_controls()]
        self._render_screen(children, FORGE, FORGE, lambda _: None)

    def _create_resume_controls(self) -> list[widgets.Widget]:
        if not (paths := files.list_journeys(self._settings.directory)):
            return []
        options = [(path.name.removesuffix(files.SUFFIX), path) for path in paths]
        dropdown = widgets.Dropdown(description="Or go on with a saved journey", options=options).add_class("lab-field")
        button = self._create_button(
            "Resume", lambda: self._open_journey(files.load_journey(dropdown.value), dropdown.value)
        )
        return [dropdown, _create_row([button])]

    def _open_journey(self, journey: Journey, path: Path) -> None:
        provider = CheckedProvider(journey.checked) if journey.checked else self._live_provider
        self._show_stage(JourneySession(journey, provider, path))

    def _show_stage(self, session: JourneySession, stage: int | None = None) -> None:
        assert session.path
        self._render_count += 1
        latest_stage, stage = session.journey.stage, stage or session.journey.stage
        if stage < latest_stage:
            show_next = partial(self._show_stage, session, stage + 1)
            controls = [_create_row([self._create_button(f"Continue to {STAGES[stage]}", show_next, "lab-primary")])]
        else:
            controls = self._create_stage_controls(session)
        footer_buttons = [
            self._create_button("Export as a notebook", partial(self._export_journey, session)),
            self._create_button("All journeys", self._show_start_screen),
        ]
        content = widgets.HTML(str(views.render_stage(session.journey, stage)))
        file_label = _create_html("message", f"Saved as {session.path.name}")
        children = [content, *controls, self._status, file_label, _create_row(footer_buttons)]
        self._render_screen(children, stage, latest_stage, partial(self._show_stage, session))

    def _render_screen(
        self, children: list[widgets.Widget], current_stage: int, latest_stage: int, navigate: Callable[[int], None]
    ) -> None:
        buttons = [
            self._create_button(
                f"{stage} {name}",
                partial(navigate, stage),
                *["lab-here"] * (stage == current_stage),
                disabled=stage > latest_stage,
            )
            for stage, name in enumerate(STAGES, 1)
        ]
        self._body.children = [_create_row(buttons, "lab-nav"), *children]
        # Scroll back up: the viewport is still at the bottom of the previous stage.
        buttons[current_stage - 1].focus()

    def _create_stage_controls(self, session: JourneySession) -> list[widgets.Widget]:
        journey, sandbox = session.journey, self._settings.sandbox

        def create_step_button(
            label: str, action: Callable[[], None], css_class: str = "lab-primary"
        ) -> widgets.Button:
            def run_step() -> None:
                action()
                self._show_stage(session)

            return self._create_button(label, run_step, css_class)

        if journey.stage == DIAGNOSTIC and journey.diagnostic and not journey.prediction:
            text, counter = _create_textarea("Your prediction, and why", MAX_RESPONSE_LENGTH, 4)
            positions = zip(journey.diagnostic.positions, itertools.count())
            position = _create_radio_buttons("Nothing reads your words, so pick the nearest position", positions)
            levels = ((f"{level}%: {name}", level) for level, name in CONFIDENCES.items())
            confidence = _create_radio_buttons("How sure are you?", levels)
            button = create_step_button(
                "Lock my prediction", lambda: session.lock_prediction(text.value, confidence.value, position.value)
            )
            return [text, counter, *[position] * bool(position.options), confidence, _create_row([button])]
        if journey.stage == LIVE_LAB:
            notice = f"Read the code first. It runs only if you say so, in {sandbox}, with no network or credentials."
            button = create_step_button("Run it in the sandbox", partial(session.run_experiment, sandbox))
            return [_create_html("message", notice, "lab-notice"), _create_row([button])]
        if journey.stage == TRANSFER:
            if journey.answer or not journey.transfer:
                return []
            option = _create_radio_buttons("Your answer", zip(journey.transfer.options, itertools.count()))
            text, counter = _create_textarea("Your reason", MAX_RESPONSE_LENGTH, 3)
            button = create_step_button("Lock my answer", lambda: session.lock_answer(option.value, text.value))
            return [option, text, counter, _create_row([button])]
        calls_model = not journey.checked and journey.stage in _SENT_DATA_BY_STAGE
        label = f"{'Send, and continue' if calls_model else 'Continue'} to {STAGES[journey.stage]}"
        buttons = [create_step_button(label, session.advance_stage)]
        if session.can_retry:
            label = "Send, and ask for a repair" if calls_model else "Try again"
            buttons.append(create_step_button(label, session.retry_experiment, "lab-secondary"))
        if not calls_model:
            return [_create_row(buttons)]
        notice = f"{_SENT_DATA_BY_STAGE[journey.stage]} will be sent to {self._live_provider.model.destination}."
        return [_create_html("message", notice, "lab-notice"), _create_row(buttons)]

    @staticmethod
    def _export_journey(session: JourneySession) -> str:
        assert session.path
        stem = session.path.name.removesuffix(files.SUFFIX)
        paths = (session.path.with_name(f"{stem}-{number}.ipynb") for number in itertools.count(1))
        path = next(path for path in paths if not path.exists())
        export_notebook(session.journey, path)
        return f"Exported as {path.name}"
