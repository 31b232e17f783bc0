"""What the store assumes of MLflow's private parts, and what it does where they differ."""

import sqlite3
from contextlib import closing

import mlflow
import pytest
from mlflow.db import commands

from fpca.store import migration, open_store, sqlite
from fpca.store.retries import StoreError
from fpca.store.ui import serving, views
from tests.store.recording import cell, record


def test_the_tables_read_directly_say_what_mlflows_client_says(store):
    run = record(store, cell(), {10: {"overlap": 0.5}})
    direct, client, study = store.reader, store.client, store.experiment("scratch")
    assert isinstance(direct, sqlite.Sqlite)
    assert direct.experiments() == [one for one in client.experiments() if one.tags]
    assert direct.runs(study.id) == client.runs(study.id) == [run]
    assert direct.tags(run.id) == client.tags(run.id)
    assert direct.params(run.id) == client.params(run.id)
    client.delete_run(run.id)
    assert direct.runs(study.id) == client.runs(study.id) and direct.run(run.id).is_deleted


def test_tables_of_another_layout_are_read_by_mlflows_client(store, monkeypatch):
    record(store, cell(), {10: {"overlap": 0.5}})
    table = store.table("scratch")
    for query in ("_PARAMS", "_ALL_RUNS"):
        monkeypatch.setattr(sqlite, query, "SELECT renamed FROM runs")
    assert open_store(store.location.home).table("scratch").equals(table)


def test_the_ui_still_knows_each_word_of_a_saved_view():
    assert views.unknown_words() == []


def test_a_later_mlflow_gets_plain_links_only_if_its_views_differ(new_store, monkeypatch):
    monkeypatch.setattr(views.metadata, "version", lambda name: "3.99.0")
    for tag, is_plain in {views.VIEW_TAG: False, "mlflow.viewOfAnotherKind.": True}.items():
        monkeypatch.setattr(views, "VIEW_TAG", tag)
        record(store := new_store(tag), cell(), {10: {"overlap": 0.5}})
        said = serving.hint(store, "scratch")
        assert ("links are plain" in said) == ("viewStateShareKey" not in said) == is_plain


def change(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(statement)


def test_tables_are_checked_once_for_each_release_of_mlflow(store, monkeypatch):
    database, upgrades = store.location.database, []
    monkeypatch.setattr(commands, "main", lambda words, **_: upgrades.append(words))
    migration.make_current(database)
    assert not upgrades
    monkeypatch.setattr(mlflow, "__version__", "next")
    for _ in range(2):
        migration.make_current(database)
    assert len(upgrades) == 1 and not list(database.parent.glob("*.backup"))


def test_tables_of_a_newer_mlflow_are_named_and_left_alone(store):
    database = store.location.database
    change(database, "UPDATE alembic_version SET version_num = 'future'")
    before = database.read_bytes()
    with pytest.raises(StoreError, match="A newer MLflow"):
        migration.make_current(database)
    assert database.read_bytes() == before
