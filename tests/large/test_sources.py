"""`source` reads what the operator allows, and nothing else."""

import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.large.transfers import BUCKET, SMALL, post, saved
from tests.service.calls import ASYNC, ended, refusal, smote, state
from tests.support import SAMPLE, parquet_bytes


def rows(answer):
    return pq.read_table(pa.BufferReader(answer.raise_for_status().content))


def test_a_source_gives_the_bytes_that_an_upload_does_and_is_left_alone(site, s3):
    path = saved(site.sources / "plain.parquet")
    pq.write_table(SMALL, "in/plain.parquet", filesystem=s3)
    uploaded = site.smote().raise_for_status().content
    assert site.smote(source=path).content == uploaded
    assert site.smote(source=f"s3://{BUCKET}/in/plain.parquet").content == uploaded
    assert path.read_bytes() == parquet_bytes(SMALL)


def test_compressed_text_in_s3_is_read_by_an_operation_that_answers_json(site, s3):
    with s3.open_output_stream("in/churn.csv.gz", compression="gzip") as stream:
        stream.write(SAMPLE.read_bytes())
    target = SAMPLE.read_text().splitlines()[0].split(",")[-1]
    answer = post(site.server, "diagnose", source=f"s3://{BUCKET}/in/churn.csv.gz", target=target)
    assert answer.raise_for_status().json()["rows"]["input"] == 600


def test_a_partitioned_folder_is_one_table_here_and_in_s3(site, s3):
    parts = {
        "day=2/shop=a%2Fb/part-2.parquet": SMALL[:100],
        "day=2/shop=a%2Fb/part-10.parquet": SMALL[100:200].select(["y", "x2", "x1", "x0"]),
        "day=10/shop=007/part-0.parquet": SMALL[200:300],
        "day=11/shop=__HIVE_DEFAULT_PARTITION__/part-0.parquet": SMALL[300:],
        "_old/part-0.parquet": SMALL,
        "day=2_$folder$": SMALL,
        ".part-0.parquet.crc": SMALL,
    }
    for name, part in parts.items():
        saved(site.sources / "hive" / name, part)
        pq.write_table(part, f"in/hive/{name}", filesystem=s3)
    here = site.smote(source=site.sources / "hive")
    kept = rows(here)[:330]
    assert kept.select(SMALL.column_names).equals(SMALL)
    assert kept["day"].to_pylist() == [2] * 200 + [10] * 100 + [11] * 30
    assert kept["shop"].to_pylist() == ["a/b"] * 200 + ["007"] * 100 + [None] * 30
    assert site.smote(source=f"s3://{BUCKET}/in/hive/").content == here.content


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("notes.txt", b"not a table", "notes.txt"),
        ("b.parquet", parquet_bytes(SMALL.drop_columns("x1")), "'x1'"),
        ("b.parquet", parquet_bytes(SMALL.set_column(0, "x0", SMALL["x0"].cast(pa.string()))), "differs in type"),
        ("day=1/b.parquet", parquet_bytes(SMALL), "partitioned by different columns"),
    ],
    ids=["stray file", "missing column", "other type", "other partitions"],
)
def test_a_folder_that_is_not_one_table_is_refused(site, tmp_path, name, content, said):
    folder = saved(site.sources / tmp_path.name / "a.parquet").parent
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    answer = site.smote(source=folder)
    assert refusal(answer) == (422, "invalid_folder")
    assert said in answer.json()["detail"]


def test_both_fields_are_off_by_default(server, tmp_path):
    fields = {"target": "y", "source": str(saved(tmp_path / "a.parquet"))}
    assert refusal(server.post("/v1/resample/smote", data=fields)) == (403, "source_not_allowed")
    assert refusal(smote(server, destination=str(tmp_path / "b.csv"))) == (403, "destination_not_allowed")


def test_nothing_outside_the_prefixes_is_queued(site, tmp_path):
    outside, inside = saved(tmp_path / "outside.parquet"), site.sources
    (inside / "link.parquet").symlink_to(outside)
    (inside / "door").symlink_to(tmp_path)
    (saved(inside / "leaky" / "a.parquet").parent / "b.parquet").symlink_to(outside)
    for source in [
        outside,
        tmp_path / "missing.parquet",
        saved(inside.with_name("inbox") / "a.parquet"),
        inside / "link.parquet",
        inside / "door" / "outside.parquet",
        inside / "leaky",
        site.server.data_dir / "lock",
        site.server.data_dir.parent,
        f"s3://{BUCKET}/inbox/a.parquet",
        f"s3://{BUCKET}-2/in/a.parquet",
        f"s3://{BUCKET}",
        f"s3://{str(inside)[1:]}/a.parquet",
    ]:
        answer = post(site.server, "resample/smote", source=source, headers=ASYNC)
        assert refusal(answer) == (403, "source_not_allowed"), source


def test_only_a_plain_path_or_uri_is_taken(site, s3_endpoint):
    for source in [
        f"{site.sources}/../inbox/a.parquet",
        f"{site.sources}/a\0.parquet",
        f"{site.sources}/{'a' * 300}",
        f"file://{site.sources}/a.parquet",
        "a.parquet",
        f"s3://{BUCKET}/in/../inbox/a.parquet",
        f"s3://{BUCKET}/in//a.parquet",
        f"s3://{BUCKET}/in/a.parquet?endpoint_override={s3_endpoint}",
        f"s3://key:secret@{BUCKET}/in/a.parquet",
    ]:
        assert refusal(site.smote(source=source)) == (422, "invalid_field"), source


def test_what_is_no_table_is_named(site):
    os.mkfifo(site.sources / "pipe")
    (site.sources / "hollow").mkdir()
    (saved(site.sources / "looped" / "a.parquet").parent / "again").symlink_to(site.sources / "looped")
    for source, code in [
        (site.sources / "missing", "source_not_found"),
        (f"s3://{BUCKET}/in/missing", "source_not_found"),
        (site.sources / "pipe", "source_not_found"),
        (site.sources / "hollow", "empty_file"),
        (site.sources / "looped", "invalid_folder"),
    ]:
        assert refusal(site.smote(source=source)) == (422, code), source
    both = post(site.server, "resample/smote", source=site.sources / "hollow", files={"file": b"x,y"})
    assert refusal(both) == (422, "input_required")


def test_a_link_that_changes_after_the_job_is_accepted_is_caught_by_the_worker(site, tmp_path):
    link = site.sources / "current.parquet"
    link.symlink_to(saved(site.sources / "version-1.parquet"))
    assert len(rows(site.smote(source=link))) == 600
    with site.server.frozen_workers():
        job = site.smote(source=link, headers=ASYNC).json()["id"]
        link.unlink()
        link.symlink_to(saved(tmp_path / "outside.parquet"))
        assert state(site.server.client, job)["error"] is None
    assert ended(site.server.client, job)["error"]["code"] == "source_not_allowed"
