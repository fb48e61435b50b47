"""Limits on what one request may bring. The server reads them from its settings."""

from pydantic import BaseModel, ByteSize, Field, PositiveInt


class Limits(BaseModel):
    max_upload_size: ByteSize = Field(ByteSize(10 * 2**30), description="One uploaded file.")
    max_unpacked_size: ByteSize = Field(
        ByteSize(40 * 2**30), description="A compressed or binary file once unpacked."
    )
    max_json_size: ByteSize = Field(
        ByteSize(512 * 2**20), description="One JSON body or file, which is decoded whole."
    )
    max_json_depth: PositiveInt = Field(32, description="Nesting of arrays and objects in JSON.")
    max_columns: PositiveInt = Field(20_000, description="Columns in a table.")
    max_cells_per_byte: PositiveInt = Field(
        20, description="Cells of a large table of JSON objects, whose rows may leave keys out."
    )
    max_cell_size: ByteSize = Field(ByteSize(2**20), description="One cell.")
    max_predict_rows: PositiveInt = Field(200_000, description="Rows in one JSON prediction.")
    max_classes: PositiveInt = Field(1_000, description="Classes of a target.")
    max_terms: PositiveInt = Field(1_000_000, description="Terms of a model.")
    max_polynomial_terms: PositiveInt = Field(5_000, description="Terms that products may add.")
