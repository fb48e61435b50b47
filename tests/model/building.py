"""Small models with seeded coefficients, made without a solver."""

import pickle

import numpy as np
import pyarrow as pa

from logitd.model.columns.frame import ColumnSpec
from logitd.model.columns.reading import frame_of_cells
from logitd.model.inference import Inference
from logitd.model.model import Model
from logitd.schemas.datasets import CellFormat
from logitd.schemas.limits import Limits
from logitd.schemas.params import TrainParams
from logitd.training.encoding.encoder import fit_encoder, summarize
from logitd.training.encoding.listing import list_terms

WORDS = ["free", "call", "now", "café", "привет", "मुफ़्त", "無料です", "£5", "ok!", "see", "you"]


def spec(name, kind, **spelling):
    return ColumnSpec(name, kind, CellFormat(**spelling))


MIXED = (
    spec("age", "numeric"),
    spec("city", "categorical"),
    spec("note", "text"),
    spec("income", "numeric"),
    spec("member", "categorical", boolean=True),
    spec("joined", "date"),
    spec("rank", "categorical", numeric=True),
)


# Each transform, and each way that a product is held: dense, as codes and sparse.
TERMS = {
    "transforms": {"age": {"spline": 3}, "income": "log"},
    "interactions": [["city", "age"], ["member", "city"], ["income", "joined", "rank"]],
}
BANDS = {
    "transforms": {"age": {"bins": [25, 30, 35, 40, 45, 50, 55]}, "income": "log1p"},
    "interactions": [["age", "income"], ["rank", "age", "member"]],
}
CURVES = {
    "transforms": "smooth",
    "interactions": [
        ["age", "income"],
        ["city", "age"],
        ["income", "joined"],
        ["age", "rank", "member"],
    ],
}


def mixed_columns(rows, seed=0, gaps=("age", "city", "joined")):
    rng = np.random.default_rng(seed)
    moments = np.datetime64("2021-01-01T00:00:00") + rng.integers(0, 10**8, rows)
    columns = {
        "age": rng.normal(40, 10, rows).tolist(),
        "city": rng.choice(["Oslo", "Lima", "São Paulo", 'a "b", c'], rows).tolist(),
        "note": [" ".join(rng.choice(WORDS, rng.integers(1, 12))) for _ in range(rows)],
        "income": rng.integers(1, 90, rows).tolist(),
        "member": rng.choice(["yes", "no"], rows).tolist(),
        "joined": moments.astype(str).tolist(),
        "rank": rng.integers(0, 4, rows).tolist(),
    }
    for name in gaps:
        for row in rng.choice(rows, rows // 8, replace=False):
            columns[name][row] = None
    return columns


def strange_rows(rows, seed=1):
    """Rows with gaps in every column, unseen levels and values out of range."""
    columns = mixed_columns(rows, seed, gaps=[spec.name for spec in MIXED])
    columns["city"][:2] = "Atlantis", " OSLO "
    columns["age"][2:4] = 500, "41.5"
    columns["joined"][4:6] = "1950-06-30T23:59:59.5", "2022-03-04T23:30:00-05:00"
    columns["note"][6:8] = "nothing known", "..."
    return rows_of(columns)


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def text_batch(columns):
    """The columns as a CSV reader hands them on."""
    texts = {n: [None if c is None else str(c) for c in cells] for n, cells in columns.items()}
    return pa.record_batch({name: pa.array(cells, pa.string()) for name, cells in texts.items()})


def encoder_of(columns, specs, weights=None, limits=None, **params):
    return encoder_of_parts([frame_of_cells(columns, specs)], specs, weights, limits, **params)


def encoder_of_parts(frames, specs, weights=None, limits=None, **params):
    def read(spec):
        values = np.concatenate([frame.columns[spec.name] for frame in frames])
        return values, np.ones(len(values)) if weights is None else weights

    request = TrainParams(**params)
    terms = list_terms(specs, request, dict.fromkeys(spec.name for spec in specs))
    parts = pickle.loads(pickle.dumps([summarize(frame, specs, weights) for frame in frames]))
    return fit_encoder(parts, terms, request, limits or Limits(), read, None)


def sizes(encoder):
    """Of coefficients that keep the probabilities away from 0 and 1."""
    return np.array(
        [{"product": 1e-5, "number": 0.02}.get(t.kind, 0.5) for t in encoder.regressors]
    )


def model_of(encoder, classes=2, **fields):
    rng = np.random.default_rng(7)
    k = 1 if classes == 2 else classes
    names = ("no", "yes") if classes == 2 else tuple(f"c{index}" for index in range(classes))
    defaults = {
        "encoder": encoder,
        "family_name": "binary" if classes == 2 else "softmax",
        "classes": names,
        "positive_class": "yes" if classes == 2 else None,
        "reference_class": None,
        "coefficients": rng.normal(size=(k, encoder.width)) * sizes(encoder),
        "intercept": rng.normal(size=k),
        "fit_intercept": True,
        "threshold": 0.5 if classes == 2 else None,
        "target": spec("y", "categorical"),
        "weights": None,
        "offset": None,
        "decision_shift": None,
        "inference": Inference(reason="The fit is penalized."),
    }
    return Model(**defaults | fields)


def mixed_model(classes=2, **params):
    encoder = encoder_of(mixed_columns(300), MIXED, **params)
    if classes > 2 or params.get("penalty") != "none":
        return model_of(encoder, classes)
    rng = np.random.default_rng(3)
    figures = rng.uniform(0.1, 1, (4, 1, 1 + encoder.width))
    figures[:, :, 2] = np.nan
    factor = rng.normal(0, 0.05, (1 + encoder.width, 20)) * np.append(1, sizes(encoder))[:, None]
    inference = Inference("wald", None, *figures, {"It is collinear.": (2,)}, factor)
    return model_of(encoder, inference=inference)
