"""SeaweedFS, a real S3 server, on loopback."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from obstore.store import S3Store

from tests.support.proxy import Proxy, running_proxy
from tests.support.waiting import free_port, until

BUCKET = "tables"
READER = "reader"
"""The id of a key that may not write. Its secret is that of the usual one."""


@dataclass(frozen=True)
class S3:
    env: dict[str, str]
    """With keys and an endpoint, so that no client looks for either elsewhere."""
    proxy: Proxy | None = None

    @contextmanager
    def behind_proxy(self):
        """The same server through a proxy of its own: `with s3.proxy.stalled(): ...`."""
        with running_proxy(int(self.env["AWS_ENDPOINT_URL"].rpartition(":")[2])) as proxy:
            yield S3(self.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{proxy.port}"}, proxy)

    def client(self):
        config = {name.lower(): value for name, value in self.env.items()}
        del config["aws_allow_http"]
        return S3Store(BUCKET, config=config, client_options={"allow_http": True})

    def objects(self, prefix):
        return [item["path"] for item in self.client().list(prefix).collect()]


@contextmanager
def running_s3(weed, folder):
    secret = secrets.token_hex(8)
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions}
        for key, actions in {"test": ["Admin"], READER: ["Read", "List"]}.items()
    ]
    (folder / "keys.json").write_text(json.dumps({"identities": identities}))
    parts = ("master", "volume", "filer", "s3")
    options = {f"{part}.{port}": free_port() for part in parts for port in ("port", "port.grpc")}
    options |= {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 100,
        "volume.max": 30,
        "s3.config": folder / "keys.json",
        "s3.port.iceberg": 0,
    }
    endpoint = f"http://127.0.0.1:{options['s3.port']}"
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    make_bucket = ["curl", "-sf", "--noproxy", "*", "-XPUT", f"{endpoint}/{BUCKET}"]
    make_bucket += ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", f"test:{secret}"]
    make_bucket += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            until(lambda: subprocess.run(make_bucket, capture_output=True).returncode == 0, 120)
            s3 = S3(
                {
                    "AWS_ACCESS_KEY_ID": "test",
                    "AWS_SECRET_ACCESS_KEY": secret,
                    "AWS_ENDPOINT_URL": endpoint,
                    "AWS_REGION": "us-east-1",
                    "AWS_ALLOW_HTTP": "true",
                }
            )
            # Its first write waits until it has made a volume, which no test should have to.
            s3.client().put("first", b"x")
            yield s3
        finally:
            process.kill()
