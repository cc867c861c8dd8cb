"""Group the answers of one pool for a vote. This reads only recorded forms, so replay needs no grader."""

from collections import Counter, defaultdict
from collections.abc import Sequence


def group_votes(forms: Sequence[str | None], unit_forms: Sequence[str | None]) -> list[str | None]:
    """Assign the answers of one pool to vote groups. The result does not depend on their order.

    An answer with a unit joins the answers that have its number and no unit. If that number occurs with several units,
    only the most frequent one joins. Every other answer with a unit is grouped by its converted value.

    Args:
        forms: Each answer's `CanonicalAnswer.form`, which omits its unit.
        unit_forms: Each answer's `CanonicalAnswer.unit_form`, which is its value in base units.

    Returns:
        One group label for each answer, or None where its form is None.
    """
    if not any(unit_forms):
        return list(forms)
    counts = Counter(zip(forms, unit_forms, strict=True))
    unitless_forms = {form for form, unit_form in counts if form is not None and unit_form is None}
    unit_forms_by_form: dict[str, list[str]] = defaultdict(list)
    for form, unit_form in sorted((form, unit_form) for form, unit_form in counts if form and unit_form):
        unit_forms_by_form[form].append(unit_form)
    labels: dict[tuple[str | None, str | None], str] = {}
    forms_by_unit_form: dict[str, list[str]] = defaultdict(list)
    for form, candidates in unit_forms_by_form.items():
        most_frequent = max(candidates, key=lambda unit_form: counts[form, unit_form])
        for unit_form in candidates:
            if form in unitless_forms and unit_form == most_frequent:
                labels[form, unit_form] = form
            else:
                forms_by_unit_form[unit_form].append(form)
    for unit_form, members in forms_by_unit_form.items():
        # If it is unambiguous, the label is the form, so it equals the label of a trace that is grouped alone.
        is_form_unique = len(unit_forms_by_form[members[0]]) == 1 and members[0] not in forms_by_unit_form
        label = members[0] if is_form_unique and unit_form not in unitless_forms else unit_form
        labels.update(dict.fromkeys(((form, unit_form) for form in members), label))
    return [labels.get(pair, pair[0]) for pair in zip(forms, unit_forms, strict=True)]
