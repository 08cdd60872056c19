"""What the page's server keeps, and whom it lets in."""

import errno
import io
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sparsetc import Labeler
from sparsetc.cli._main import main
from sparsetc.workflow._job import Job
from tests.encoders.tiny import mean_colours, photos
from tests.page.conftest import TEXT, TICKETS, TRUTH, Client, kept

FIRST = dict(enumerate(TRUTH[:30]))


def given(**options):
    """The labels that `labels=` reads from the file."""
    job = Labeler("tickets.csv", labels="answers.csv", **TEXT | options)
    return job.results()["given"].reset_index(drop=True).dropna().to_dict()


def test_only_its_own_page_with_the_token_is_served(serve):
    client = serve()
    own = f"/?token={client.token}"
    assert client.origin.startswith("http://127.0.0.1:")
    code, page = client.send(own, headers={"Origin": client.origin})
    assert code == 200 and not re.search(rb"https?://(?!www\.w3\.org/2000/svg)", page)
    for path, headers in [
        ("/", {}),
        ("/api/status?token=%C3%A9", {}),
        (own, {"Host": "tickets.example"}),
        (own, {"Host": "localhost.example"}),
        (own, {"Origin": "http://tickets.example"}),
        (own, {"Origin": "null"}),
    ]:
        assert client.send(path, headers=headers)[0] == 403
    assert client.send(f"/tickets.csv?token={client.token}")[0] == 404


@pytest.mark.parametrize(
    "body",
    [b"{", [], {"changes": [3]}, {"changes": [{"row": 400, "seen": "", "answer": None}]},
     {"changes": [{"row": 1, "seen": "", "answer": {"label": 3}}]}],
)  # fmt: skip
def test_a_bad_request_changes_nothing(serve, body):
    assert serve().call("record", body, 400)["error"] and not Path("answers.csv").exists()


def test_answers_are_kept_as_text_and_read_back(serve):
    client = serve()
    client.answer(FIRST)
    client.answer({40: "=1+1", 41: "Größe, 大", 42: " BILLING ", 43: ""})
    assert "'=1+1" in Path("answers.csv").read_text() and kept()["ticket"][7] == "00007"
    assert given() == FIRST | {40: "=1+1", 41: "Größe, 大", 42: "billing"}
    assert "means no label" in client.answer({44: "NA"}, expect=400)["error"]
    client.answer({40: None}, seen="=1+1")
    status = serve().settled()
    assert status["labels"] == 32 and status["hasModel"] and len(kept()) == 33


def test_a_file_whose_answers_were_all_withdrawn_opens_again(serve):
    (client := serve()).answer({0: "billing"})
    client.answer({0: None}, seen="billing")
    assert serve().settled()["labels"] == 0


def test_no_answer_waits_for_a_fit(serve, monkeypatch):
    client, has_begun, may_end, fitted = serve(), threading.Event(), threading.Event(), Job.fitted

    def slowly(job, **options):
        has_begun.set()
        may_end.wait(60)
        return fitted(job, **options)

    monkeypatch.setattr(Job, "fitted", slowly)
    row = client.answer(FIRST)["card"]["row"]
    assert has_begun.wait(60)
    for _ in range(70):  # more than it had chosen
        row = (reply := client.answer({row: TRUTH[row]}))["card"]["row"]
    assert reply["status"]["labels"] == 100 and not reply["status"]["isCurrent"]
    may_end.set()
    assert client.settled()["estimate"]["error"] < 0.05


def test_a_second_tab_cannot_replace_an_answer_unawares(serve):
    (client := serve()).answer({5: "billing"})
    assert "'billing'" in client.answer({5: "refund"}, expect=409)["error"]
    client.answer({5: "billing"})
    assert kept()["label"].tolist() == ["billing"]


def test_a_full_disk_is_told_and_loses_nothing(serve, monkeypatch):
    (client := serve()).answer(FIRST)
    client.settled()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        assert "disk is full" in client.answer({50: "refund"}, expect=507)["error"]
        client.call("rename", {"old": "refund", "new": "billing"}, 507)
    assert client.settled()["labels"] == 30 and given() == FIRST
    assert client.call("classes")["lastRenaming"] is None


@pytest.mark.parametrize("id_column", ["ticket", None])
def test_it_goes_on_after_rows_were_added_and_removed(serve, id_column):
    table = (
        TICKETS if id_column else TICKETS[["body"]].assign(body=TICKETS["body"] + TICKETS["ticket"])
    )
    table[50:].to_csv("tickets.csv", index=False)
    serve(id_column=id_column).answer({row: TRUTH[50 + row] for row in range(30)})
    table.drop(60).to_csv("tickets.csv", index=False)
    with pytest.warns(UserWarning, match=r"1 answers .* kept in .*answers\.earlier\.csv"):
        assert serve(id_column=id_column).settled()["labels"] == 29
    truth = np.delete(TRUTH, 60)
    assert given(id_column=id_column) == {row: truth[row] for row in range(50, 79)}
    assert len(kept("answers.earlier.csv")) == 30


def test_a_file_from_suggest_is_taken_over_and_kept(serve):
    Path("answers.csv").write_text("ticket;label;note\n00003;billing;unsure\n00009;;\n")
    with pytest.warns(UserWarning, match="kept as it was"):
        assert serve().settled()["labels"] == 1
    assert "unsure" in Path("answers.earlier.csv").read_text()


def test_a_merge_and_a_renaming_reach_given_labels_and_are_undone_after_a_restart(serve):
    TICKETS.assign(kind=pd.Series(TRUTH[:15])).to_csv("tickets.csv", index=False)
    client = serve(label_column="kind")
    client.answer(dict(list(FIRST.items())[15:]))
    client.call("rename", {"old": "refund", "new": "Billing"})
    client.call("rename", {"old": "billing", "new": "money"})
    assert client.settled()["classes"] == ["delivery", "money"]
    assert set(given(label_column="kind").values()) == {"delivery", "money"}
    (client := serve(label_column="kind")).answer({99: "money"})
    for _ in range(2):
        client.call("undo-renaming", {})
    assert given(label_column="kind") == FIRST | {99: "billing"}
    client.call("undo-renaming", {}, 409)


def checked(client, n):
    state = client.call("check")
    for _ in range(n):
        row = state["card"]["row"]
        assert state["card"]["guess"] == "" and state["card"]["chances"] == {}
        state = client.call("answer-check", {"row": row, "label": TRUTH[row]})
    client.settled()
    return client.call("check")


def test_a_check_outlasts_a_restart_and_ends_with_the_model(serve):
    (client := serve()).call("begin-check", {"precision": 0.8, "perClass": False}, 400)
    client.answer(FIRST)
    client.settled()
    client.call("begin-check", {"precision": 0.8, "perClass": False})
    assert checked(client, 5)["certificate"]["accepted"] == 0
    client.call("answer-check", {"row": 0, "label": "refund"}, 409)
    state = checked(client := serve(), 45)
    assert state["checked"] == 50 and state["certificate"]["accepted"] == 370
    assert given() == FIRST and len(kept("answers.checks.csv")) == 50
    for _ in range(2):  # a download must leave the check as it was
        table = kept(io.BytesIO(client.call("download", name="labelled.csv")))
        assert table["label"].tolist() == TRUTH and set(table["trusted"]) == {"true"}
    assert table[["ticket", "body"]].equals(TICKETS)
    assert table["label_source"].value_counts().to_dict() == {
        "model": 320,
        "checked": 50,
        "given": 30,
    }
    row = client.call("card")["card"]["row"]
    assert not client.answer({row: TRUTH[row]})["status"]["isChecking"]
    assert (
        kept(io.BytesIO(client.call("download", name="labelled.csv")))["trusted"] == "true"
    ).sum() == 81
    assert client.answer({row: None}, seen=TRUTH[row])["status"]["isChecking"]


def test_the_report_the_model_and_the_workbook_are_downloaded(serve):
    (client := serve()).call("download", expect=400, name="model.stc")
    client.answer(FIRST)
    client.call("download", expect=400, name="answers.csv")
    assert b"Expected error" in client.call("download", name="report.html")
    assert len(pd.read_excel(io.BytesIO(client.call("download", name="labelled.xlsx")))) == 400
    Path("model.stc").write_bytes(client.call("download", name="model.stc"))
    assert Labeler.load("model.stc").predict(TICKETS)["label"].tolist() == TRUTH


def test_tags_and_numbers_are_spelt_as_their_files_are(serve):
    client = serve(task="tags")
    assert client.answer({0: "b; a;b", 1: "[]", 2: "a"})["labels"] == ["a;b", "[]", "a"]
    client.call("rename", {"old": "b", "new": "a"})
    assert kept()["label"].tolist() == ["a", "[]", "a"]
    os.remove("answers.csv")
    client = serve(task="number")
    assert client.answer({0: "2,5", 1: "-1", 2: "1.234e3"})["labels"] == ["2.5", "-1", "1234"]
    assert "not clearly a number" in client.answer({3: "many"}, expect=400)["error"]
    assert client.settled()["hasModel"] and client.call("card")["card"]["guess"]


def test_a_table_with_every_row_labelled_and_an_array_are_served(serve):
    np.save("X.npy", np.random.default_rng(0).normal(size=(6, 20)))
    client = serve("X.npy", **dict.fromkeys(TEXT))
    assert "(20 values)" in client.call("card")["card"]["fields"][0][1]
    assert client.answer(dict(enumerate("aabbab")))["card"] is None
    assert not client.settled()["failure"] and len(client.call("classes")["classes"]) == 2
    assert client.call("search", query="a")["total"] == 0


def test_what_cannot_start_is_refused_with_its_cause(serve, capsys):
    line = [
        "label",
        "tickets.csv",
        "--answers",
        "answers.csv",
        "--no-browser",
        "--id-column",
        "ticket",
    ]
    assert main([*line, "--port", serve().origin.rpartition(":")[2]]) == 2
    assert "cannot listen on port" in capsys.readouterr().err
    pd.DataFrame({"ticket": range(400_000), "x": 1.5}).to_csv("tickets.csv", index=False)
    assert main([*line, "--max-memory", "900MB"]) == 4
    assert re.search(r"needs about [\d.]+ GB", capsys.readouterr().err)


@pytest.mark.slow
def test_a_second_server_is_refused_and_a_killed_one_loses_nothing(serve):
    line = "-m sparsetc label tickets.csv --text body --encoder tfidf --id-column ticket"
    line += " --answers answers.csv --no-browser"
    command = [sys.executable, *line.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = Client(server.stdout.readline().split()[1])
            second = subprocess.run(command, capture_output=True, text=True)
            assert second.returncode == 2 and "another job is working on" in second.stderr
            for row in FIRST:
                client.answer({row: FIRST[row]})
        finally:
            server.kill()
    assert given() == FIRST and serve().settled()["labels"] == 30


def test_only_the_rows_own_pictures_are_served(serve):
    photos("photos")
    Path("photos/broken.png").write_text("a secret")
    client = serve("photos", **dict.fromkeys(TEXT), image_encoder=mean_colours)
    assert client.settled()["labels"] == 9
    card = client.call("card")["card"]
    content = client.call("picture", row=card["row"], column=card["pictures"][0])
    assert Image.open(io.BytesIO(content)).size == (30, 24)
    client.call(
        "picture", expect=404, row=client.live.rows.keys.get_loc("broken.png"), column="file"
    )
    client.call("picture", expect=404, row=0, column="../tickets.csv")
    client.call("picture", expect=400, row="../tickets.csv", column="file")
    client.answer({card["row"]: "red"})
    client.call("begin-check", {"precision": 0.8, "perClass": False})
    assert client.call("check")["unlabelled"] == 50
    assert kept(io.BytesIO(client.call("download", name="labelled.csv")))["label"].eq("").sum() == 1
    job = Labeler("photos", labels="answers.csv", image_encoder=mean_colours)
    assert "10 labels" in repr(job)
