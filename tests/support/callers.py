"""Callers on bare sockets, which can stop or hang up at any point of a request."""

import json
import socket
from http.client import HTTPResponse


def connect(server, data=b""):
    caller = socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)
    caller.sendall(data)
    return caller


def head(server, line, **headers):
    """`line` is such as `GET /models`. The server's key goes along, unless another is given."""
    key = {name: value for name, value in server.http.headers.items() if name == "authorization"}
    given = {name.replace("_", "-"): value for name, value in headers.items()}
    fields = "".join(f"{k}: {v}\r\n" for k, v in ({"host": "localhost"} | key | given).items())
    return f"{line} HTTP/1.1\r\n{fields}\r\n".encode()


def post(server, path, body, missing=0, content_type="text/csv"):
    """With `missing`, the body stops that many bytes before its declared end."""
    length = len(body) + missing
    start = head(server, f"POST {path}", content_length=length, content_type=content_type)
    return connect(server, start + body)


def response(caller):
    """Once its head has arrived."""
    answer = HTTPResponse(caller)
    answer.begin()
    return answer


def problem(caller):
    """The status and the code."""
    with response(caller) as answer:
        return answer.status, json.load(answer)["code"]
