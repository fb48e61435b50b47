import socket
import subprocess
import sys

import pytest

from tests.support.servers import Program


def test_a_new_key_comes_with_the_place_of_its_database(tmp_path):
    program = Program(tmp_path)
    done = program.cli("keys", "create")
    assert str(program.data_dir) in done.stderr
    assert len(done.stdout.split()) == 1


@pytest.mark.parametrize("command", [["list"], ["revoke", "key_1"]])
def test_keys_are_not_looked_for_in_a_new_database(tmp_path, command):
    program = Program(tmp_path)
    done = program.cli("keys", *command)
    assert (done.returncode, program.data_dir.exists()) == (1, False)
    assert f"no database at {program.data_dir}" in done.stderr


@pytest.mark.parametrize("command", [["serve", "--port=0"], ["keys", "create"]])
def test_without_the_modules_that_windows_lacks_one_line_names_docker(tmp_path, command):
    script = (
        "import sys; sys.modules.update(resource=None, fcntl=None); "
        "from logitd.cli.main import main; main()"
    )
    arguments = [sys.executable, "-c", script, *command]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "Docker" in line) == (1, True)


def test_a_port_in_use_names_the_remedy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Program(tmp_path).cli("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 1
    assert "--port" in done.stderr
