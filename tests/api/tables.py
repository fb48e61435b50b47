"""Small tables, and ways to ask about them, for the tests of the routes."""

import csv
import io
from pathlib import Path
from uuid import uuid4

import numpy as np

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
WAIT = {"Prefer": "wait=120"}
# Runs until it is cancelled.
ENDLESS = {
    "solver": "sgd",
    "learning_rate": 0.01,
    "max_iter": 10**9,
    "tol": 0,
    "validation": "none",
}
CUSTOMER = {"age": 41.5, "plan": "plus", "floor": "1", "member": "true"}


def customers(count=200, seed=0):
    """`floor` has the levels 1, 01 and 2; `member` is a boolean."""
    random = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        age = round(float(random.normal(40, 10)), 1)
        plan = str(random.choice(["basic", "plus", "pro"]))
        floor = str(random.choice(["1", "01", "2"]))
        member = bool(random.random() < 0.5)
        score = (age - 40) / 10 + (plan == "pro") - member + (floor == "01")
        left = "yes" if random.logistic() < score else "no"
        rows.append({"age": age, "plan": plan, "floor": floor, "member": member, "left": left})
    return rows


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def from_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def new_name():
    return f"m{uuid4().hex[:10]}"


def train(http, rows=None, **params):
    """The model's JSON."""
    body = {"rows": rows or customers(), "target": "left", **params}
    job = ok(http.post("/train", json=body, headers=WAIT))
    return ok(http.get(f"/models/{job['model']}"))


def submit(http, **params):
    return ok(http.post("/train", json={"rows": customers(), "target": "left", **params}), 202)


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json() if response.content else None


def refused(response, status, code):
    """The problem's detail."""
    kind = "json" if response.url.path.startswith("/v2") else "problem+json"
    assert response.headers["content-type"] == f"application/{kind}", response.text
    problem = ok(response, status)
    assert (problem["status"], problem["code"]) == (status, code), problem
    return problem["detail"]
