"""Generates two clients from a server's OpenAPI document, and uses each as a caller would.

`make clients` runs this with the folder of the generators' programs, since they cannot be
installed beside logitd. One of them needs Java.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.servers import running_server

COMMANDS = {
    "use_python_client.py": "openapi-python-client generate --path openapi.json --meta none "
    "--output-path generated",
    "use_generator.py": "openapi-generator-cli generate -i openapi.json -g python",
}


def main(programs):
    with tempfile.TemporaryDirectory() as name, running_server(Path(name, "server")) as server:
        Path(name, "openapi.json").write_bytes(server.http.get("/openapi.json").content)
        env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "PYTHONPATH": name}
        for script, generate in COMMANDS.items():
            options = {"cwd": name, "env": env, "check": True}
            subprocess.run(generate.split(), stdout=subprocess.DEVNULL, **options)
            subprocess.run(["python", Path(__file__).with_name(script), server.url], **options)
            print(f"{generate.split()[0]}: trained, predicted and exported")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
