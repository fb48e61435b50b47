"""Parameters that several routes take, and the example that runs through the OpenAPI document."""

from typing import Annotated

from fastapi import Path, Query

EXAMPLE_NAME = "exam"
EXAMPLE_ROWS = [
    {"hours": hours, "course": course, "passed": passed}
    for hours, course, passed in [
        (0.5, "day", "no"),
        (1.0, "evening", "no"),
        (1.5, "day", "yes"),
        (2.0, "evening", "no"),
        (2.5, "day", "no"),
        (3.0, "evening", "yes"),
        (3.5, "day", "yes"),
        (4.0, "evening", "no"),
        (4.5, "day", "yes"),
        (5.0, "evening", "yes"),
    ]
]
EXAMPLE_ROW = {"hours": 3.5, "course": "evening"}

REF_MEANING = "An id, `name:3`, `name@alias`, or a name: its `live` alias, else its latest version."
PAGE_SIZE = 50

Ref = Annotated[str, Path(description=REF_MEANING, examples=[EXAMPLE_NAME])]
PageSize = Annotated[int, Query(ge=1, le=1_000, description="Items in a page.")]
Cursor = Annotated[str | None, Query(description="The `next` of the page before.")]
Search = Annotated[
    str | None,
    Query(max_length=200, description="Text that the name holds, or the start of an id."),
]
NameFilter = Annotated[str | None, Query(description="Only those with this model name.")]
