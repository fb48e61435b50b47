import subprocess
from dataclasses import replace

from logitd.schemas.models import Report
from logitd.store import aliases, datasets, jobs, keys, models
from tests.support.samples import (
    add_dataset,
    model_page,
    packed,
    refused,
    stored_files,
    submit,
    together,
)


def add(store, name="churn"):
    return models.add(store, packed(), name)


def warnings_of(model):
    return [warning.code for warning in model.warnings]


def test_every_form_of_reference(store):
    first, second, nameless = add(store), add(store), add(store, None)
    assert (nameless.name, nameless.version) == (None, None)
    assert models.resolve(store, "churn").id == second.id
    aliases.move(store, "churn", "canary", 1)
    assert models.resolve(store, "churn").id == second.id
    aliases.move(store, "churn", "live", 1)
    for ref in (first.id, "churn", "churn:1", "churn@live", "churn@canary"):
        assert models.get(store, ref).id == first.id
    assert models.get(store, "churn").aliases == ["canary", "live"]
    assert models.content(store, first.id) == packed().content
    assert Report.model_validate_json(models.report(store, "churn:2")).summary.classes == ["0", "1"]

    for ref, hint in [("churn:3", "is 2"), ("churn@old", "is 2"), ("chrun", "'churn'?")]:
        with refused("not_found") as caught:
            models.resolve(store, ref)
        assert hint in caught.value.detail


def test_any_text_is_merely_not_found(store):
    add(store)
    lookups = [models.get, models.delete, jobs.get, jobs.cancel, datasets.get, keys.revoke]
    for text in ["", "\0", "mdl_\0", "\ud800", "churn:" + "9" * 30, "churn@", "%", "' OR 1=1 --"]:
        for lookup in lookups:
            with refused("not_found"):
                lookup(store, text)
    with refused("not_found"):
        aliases.move(store, "churn", "live", 2**70)
    for cursor in ["x", "-1", "9" * 30, "²"]:
        with refused("invalid_parameter"):
            model_page(store, 1, cursor)


def test_models_stored_together_get_different_versions(store, other):
    packed()
    versions = together(*[lambda s=s: add(s).version for s in [store, other] * 4])
    assert sorted(versions) == models.versions(store, "churn") == list(range(1, 9))


def test_a_version_is_never_reused(store):
    add(store), add(store)
    models.delete(store, "churn:2")
    assert add(store).version == 3
    models.delete(store, "churn")
    assert models.versions(store, "churn") == [1]
    models.delete(store, "churn")
    assert models.versions(store, "churn") == []
    assert add(store).version == 4


def test_a_later_version_warns_unless_the_name_is_pinned(store):
    assert "unpinned" not in warnings_of(add(store))
    assert "unpinned" in warnings_of(add(store))
    aliases.move(store, "churn", "live", 1)
    assert "unpinned" not in warnings_of(add(store))


def test_an_alias_remembers_the_targets_that_still_exist(store):
    for _ in range(3):
        add(store)
    for version in (1, 2, 2, 3):
        alias = aliases.move(store, "churn", "live", version)
    assert (alias.version, [target.version for target in alias.history]) == (3, [2, 1])
    assert aliases.of_name(store, "churn") == [alias]

    models.delete(store, "churn:2")
    assert [target.version for target in aliases.get(store, "churn", "live").history] == [1]
    for ref in ("churn:3", "churn"):
        with refused("in_use"):
            models.delete(store, ref)
    aliases.delete(store, "churn", "live")
    with refused("not_found"):
        aliases.get(store, "churn", "live")
    assert aliases.move(store, "churn", "live", 1).history == []


def test_an_alias_that_races_a_delete_never_dangles(store, other):
    for _ in range(8):
        version = add(store).version
        outcome = together(
            lambda v=version: aliases.move(store, "churn", "live", v).version,
            lambda v=version: models.delete(other, f"churn:{v}"),
        )
        assert outcome in [[version, "in_use"], ["not_found", None]]


def test_pages_miss_nothing_while_rows_come_and_go(store):
    ids = [add(store).id for _ in range(5)]
    first = model_page(store, 2, None)
    add(store)
    models.delete(store, first.items[-1].id)
    second = model_page(store, 2, first.next)
    third = model_page(store, 2, second.next)
    assert [model.id for page in (first, second, third) for model in page.items] == ids[::-1]
    assert third.next is None
    assert model_page(store, 2, None, name="other").items == []


def test_lists_are_searched_by_name_and_by_the_start_of_an_id(store):
    *_, unnamed = [add(store, name) for name in ("Churn", "Churn", "my_churn", "myXchurn", None)]
    aliases.move(store, "Churn", "live", 1)

    def found(**filters):
        return [(each.name, each.version) for each in model_page(store, 9, None, **filters).items]

    assert found(search="churn:2") == [("Churn", 2)]
    assert found(search="y_c") == [("my_churn", 1)]
    assert found(search="CHURN", aliased=True) == [("Churn", 1)]
    assert found(search=unnamed.id[:12]) == [(None, None)]
    assert found(search="%") == found(search="md") == found(search="a_\0\ud800") == []
    job = submit(store, name="Größe")
    assert [jobs.page(store, 9, None, search=text).items for text in ("grö", "x")] == [[job], []]
    assert [each.id for each in datasets.page(store, 9, None, job.dataset).items] == [job.dataset]


def test_deleting_removes_the_bytes_from_the_data_folder(open_store):
    store = open_store()

    def on_disk():
        files = [path for path in store.settings.data_dir.rglob("*") if path.is_file()]
        # Closing a file that SQLite has open would drop this process's locks on it.
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout

    dataset = add_dataset(store)
    model = models.add(store, replace(packed(), content=b"Quillhaven" * 100_000), None)
    assert b"Quillhaven" in on_disk()
    models.delete(store, model.id)
    datasets.delete(store, dataset)
    assert b"Quillhaven" not in on_disk()
    assert len(on_disk()) < 500_000
    assert stored_files(store) == []
