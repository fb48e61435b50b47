import stat

from sqlalchemy import select

from logitd.store import keys
from logitd.store.database import schema
from tests.support.samples import together
from tests.support.servers import Program


def test_a_key_is_stored_hashed_and_keeps_its_scope(store):
    assert not keys.keyring(store).required
    key, secret = keys.create(store, "predict", "billing")
    assert keys.keyring(store).scope_of(secret.encode()) == "predict"
    assert keys.keyring(store).scope_of(secret.encode()[:-1]) is None
    assert keys.every(store) == [key]
    with store.db.read() as connection:
        assert secret[-20:] not in repr(connection.execute(select(schema.keys)).all())


def test_each_scope_includes_those_before_it():
    scopes = ["predict", "train", "admin"]
    allowed = {held: [scope for scope in scopes if keys.allows(held, scope)] for held in scopes}
    assert allowed == {"predict": scopes[:1], "train": scopes[:2], "admin": scopes}


def test_revoking_the_last_key_does_not_open_the_server(store):
    key, secret = keys.create(store, "admin")
    keys.revoke(store, key.id)
    assert keys.keyring(store).required
    assert keys.keyring(store).scope_of(secret.encode()) is None
    assert keys.every(store)[0].revoked_at >= key.created_at
    assert keys.create_first(store) is None


def test_processes_that_start_together_make_one_first_key(store, other):
    paths = together(*[lambda s=s: keys.create_first(s) for s in [store, other] * 2])
    [path] = filter(None, paths)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert keys.keyring(store).scope_of(path.read_bytes().strip()) == "admin"
    assert len(keys.every(store)) == 1


def test_a_key_from_the_settings_is_an_admin_key_and_is_not_stored(open_store):
    store = open_store(api_key="sesame")
    assert keys.create_first(store) is None
    assert keys.keyring(store).required
    assert keys.keyring(store).scope_of(b"sesame") == "admin"
    assert keys.every(store) == []


def test_the_commands_create_list_and_revoke(tmp_path, open_store):
    store, program = open_store(), Program(tmp_path)
    secret = program.cli("keys", "create", "--scope", "train", "--label", "nightly").stdout.strip()
    assert keys.keyring(store).scope_of(secret.encode()) == "train"
    [key] = keys.every(store)
    assert program.cli("keys", "revoke", key.id).returncode == 0
    listed = program.cli("keys", "list").stdout.split()
    assert [*listed[:3], listed[-1]] == [key.id, "train", "revoked", "nightly"]
