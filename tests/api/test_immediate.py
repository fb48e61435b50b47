"""A prediction that arrives in one read gets the answer that it would get in pieces."""

import json
from http.client import parse_headers
from urllib.parse import urlencode

import pytest

from tests.api.tables import CUSTOMER, new_name, ok, train
from tests.support.callers import connect, head

ROWS = json.dumps({"rows": [CUSTOMER]}).encode()
TENSORS = json.dumps(
    {
        "id": "same",
        "inputs": [
            {"name": name, "datatype": "BYTES", "shape": [1], "data": [str(cell)]}
            for name, cell in CUSTOMER.items()
        ],
    }
).encode()
POST = "POST /models/{}/predict"


def request(server, line, body=b"", **headers):
    headers = {"content_type": "application/json", "content_length": len(body)} | headers
    return head(server, line, **headers) + body


def answer(stream):
    status, headers = int(stream.readline().split()[1]), dict(parse_headers(stream))
    assert headers.pop("date")
    return status, headers, stream.read(int(headers["content-length"]))


@pytest.mark.parametrize(
    ("line", "body", "headers", "status"),
    [
        ("GET /predict?model={}&" + urlencode(CUSTOMER), b"", {}, 200),
        ("GET /models/{}%3A1/predict?" + urlencode(CUSTOMER), b"", {}, 200),
        (POST + "?explain=true", ROWS, {}, 200),
        ("POST /v2/models/{}/versions/1/infer", TENSORS, {}, 200),
        (POST, ROWS, {"content_type": "text/plain"}, 200),
        (POST, ROWS, {"content_encoding": "gzip"}, 415),
        (POST, ROWS, {"origin": "http://elsewhere.example"}, 403),
        (POST + "?model=absent", ROWS, {}, 404),
        (POST, b'{"rows": [{}]}', {}, 422),
    ],
)
def test_answers_are_the_same_and_in_order(server, churn, line, body, headers, status):
    """Only the first of pipelined requests is answered immediately."""
    ok(server.http.get(f"/models/{churn}/predict", params=CUSTOMER))
    sent = request(server, line.format(churn), body, x_request_id="same", **headers)
    pipelined = sent * 2 + head(server, "GET /nowhere") + sent
    with connect(server, pipelined) as caller, caller.makefile("rb") as stream:
        first, second, between, last = (answer(stream) for _ in range(4))
    assert first == second == last
    assert (first[0], between[0]) == (status, 404)


def test_a_row_is_counted_once_however_its_request_is_cut(server):
    name = train(server.http, name=new_name())["name"]
    sent = request(server, POST.format(name), ROWS)
    chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in (ROWS[:5], ROWS[5:], b""))
    framing = {"content_type": "application/json", "transfer_encoding": "chunked"}
    chunked = head(server, POST.format(name), **framing) + chunks
    cuts = [(sent, 0), (sent, 0), (sent, 10), (sent, -len(ROWS)), (sent, -3), (chunked, 0)]
    contents = set()
    with connect(server) as caller, caller.makefile("rb") as stream:
        for whole, at in cuts:
            caller.sendall(whole[:at])
            ok(server.http.get("/health/live"))  # By now the server has read the first piece.
            caller.sendall(whole[at:])
            contents.add(answer(stream)[2])
        caller.sendall(request(server, POST.format(name), ROWS, connection="close"))
        assert contents == {answer(stream)[2]}
        assert stream.read() == b""
    assert ok(server.http.get(f"/models/{name}/drift"))["rows"] == len(cuts) + 1
