"""Where a solver starts: `initial_weights`, or an earlier estimate, in an encoder's columns."""

from dataclasses import dataclass

import numpy as np

from logitd.core.arrays import Floats
from logitd.errors import Refusal
from logitd.model.encoder import Encoder
from logitd.model.model import Model
from logitd.tables.cells.cells import quoted
from logitd.training.fitting.centring import centred_theta
from logitd.training.fitting.design import Design


@dataclass(frozen=True)
class Start:
    encoder: Encoder
    theta: Floats
    """[k, 1 + p], in the order of the encoder's terms."""


def start_for(design: Design, start: Start | None) -> Floats | None:
    if start is None:
        return None
    encoder, problem, theta = design.encoder, design.problem, _matched(design.encoder, start)
    theta = np.column_stack(
        [theta[:, 0] * problem.fit_intercept, encoder.to_matrix_order(theta[:, 1:])]
    )
    if design.has_reference:
        theta -= theta[problem.family.reference_class]
    return theta


def given_start(design: Design) -> Start | None:
    if (model := design.data.start_model) is not None:
        theta = _matched(design.encoder, _from_model(model, design))
    elif isinstance(numbers := design.params.initial_weights, list):
        theta = _from_numbers(numbers, design)
    else:
        return None
    return Start(design.encoder, centred_theta(design.encoder, theta))


def _matched(encoder: Encoder, start: Start) -> Floats:
    """Terms are matched by name, and a new term starts at zero."""
    if encoder is start.encoder or encoder.regressors == start.encoder.regressors:
        return start.theta
    known = {term: 1 + index for index, term in enumerate(start.encoder.regressors)}
    padded = np.column_stack([start.theta, np.zeros(len(start.theta))])
    return padded[:, [0, *(known.get(term, -1) for term in encoder.regressors)]]


def _from_model(model: Model, design: Design) -> Start:
    classes, encoder, ordered = design.classes, design.encoder, design.problem.family.ordered
    if model.family.ordered != ordered or (ordered and model.classes != classes):
        detail = "The model in `initial_weights` has another `ordinal` than this fit. Name another."
        raise Refusal("invalid_parameter", detail)
    if set(model.classes) != set(classes):
        detail = (
            f"The model in `initial_weights` has the classes {quoted(list(model.classes))}, and "
            f"this table has {quoted(list(classes))}. Name a model with the same classes."
        )
        raise Refusal("invalid_parameter", detail)
    if set(model.encoder.regressors).isdisjoint(encoder.regressors):
        detail = "The model in `initial_weights` has none of this fit's terms. Name another."
        raise Refusal("invalid_parameter", detail)
    theta = np.column_stack([model.intercept, model.coefficients])
    if len(classes) == 2 or ordered:
        return Start(model.encoder, theta if model.classes == classes else -theta)
    return Start(model.encoder, theta[[model.classes.index(name) for name in classes]])


def _from_numbers(numbers: list[float] | list[list[float]], design: Design) -> Floats:
    problem = design.problem
    width = design.encoder.width + problem.fit_intercept
    rows = problem.family.score_count
    # An unpenalized softmax reports no coefficients for its reference class.
    accepted = {rows, rows - 1} if design.has_reference else {rows}
    nested = [row for row in numbers if isinstance(row, list)]
    flat = np.array([value for row in nested for value in row] if nested else numbers, float)
    if len(flat) / max(width, 1) not in accepted or any(len(row) != width for row in nested):
        names = ["(Intercept)"] * problem.fit_intercept + [
            t.name for t in design.encoder.regressors[:8]
        ]
        each = "" if rows == 1 else f" for each of {min(accepted)} classes"
        detail = (
            f"`initial_weights` has {len(flat):,} numbers, and this fit needs {width:,}{each}, in "
            f"the order {', '.join(map(quoted, names))}{', ...' if width > len(names) else ''}."
        )
        raise Refusal("invalid_parameter", detail)
    theta = flat.reshape(-1, width)
    if len(theta) < rows:
        theta = np.insert(theta, problem.family.reference_class, 0.0, axis=0)
    return theta if problem.fit_intercept else np.column_stack([np.zeros(rows), theta])
