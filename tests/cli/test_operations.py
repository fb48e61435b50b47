import socket

from tests.support.servers import Program


def test_a_new_key_comes_with_the_place_of_its_database(tmp_path):
    program = Program(tmp_path)
    done = program.cli("keys", "create")
    assert str(program.data_dir) in done.stderr
    assert len(done.stdout.split()) == 1


def test_a_port_in_use_names_the_remedy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = Program(tmp_path).cli("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 1
    assert "--port" in done.stderr
