"""A scorecard as CSV."""

import pyarrow as pa

from logitd.exports.translation import not_exportable
from logitd.model.model import Model
from logitd.model.prediction.writers import WRITERS
from logitd.model.scorecard import Band


def export_scorecard(model: Model) -> bytes:
    if model.scorecard is None:
        raise not_exportable("This model has no card. Train it with `scorecard`")
    columns = zip(*model.scorecard.bands(model.encoder), strict=True)
    card = pa.record_batch(list(map(pa.array, columns)), Band._fields)
    return bytes(WRITERS["csv"].prepare(card, True))
