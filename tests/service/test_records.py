"""The records, on both databases: leases, fencing, quotas, and what a page costs."""

import asyncio
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import update

from rebalance.errors import RebalanceError
from rebalance.jobs import ids
from rebalance.jobs.job import Idempotency, Job, now
from rebalance.jobs.records import Lane, Lease, PageFilter, schema
from rebalance.jobs.records.database import Database
from rebalance.jobs.records.job_rows import page_queries
from rebalance.jobs.records.sql import Records

LANE = Lane("alice", large=False, count=1, oldest="")
LAPSED, ONE, OTHER = Lease("one", -1), Lease("one", 1000), Lease("other", 1000)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with closing(Database(url, tmp_path)) as opened:
        asyncio.run(Records(opened).upgrade())
        yield opened


@pytest.fixture
def records(database):
    return Records(database)


def new_job(**fields):
    usual = {"owner": "alice", "operation": "diagnose", "durable": True, "large": False}
    return Job(id=ids.new_id(), request_id="", params={}, **usual | fields)


def succeeded(job, **diagnostics):
    return job.model_copy(update={"status": "succeeded", "finished_at": now(), "diagnostics": diagnostics})


def side_by_side(calls):
    async def gather():
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(gather())


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    with database.engine.connect() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_a_database_from_a_later_version_is_refused(database, records):
    with database.engine.begin() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(RebalanceError, match="newer version"):
        asyncio.run(records.upgrade())


def test_each_job_is_claimed_once(records):
    jobs = [new_job() for _ in range(20)]
    side_by_side(map(records.add_job, jobs))
    claimed = side_by_side(records.claim(LANE, Lease(str(number), 1000)) for number in range(30))
    assert sorted(job.id for job in claimed if job) == [job.id for job in jobs]


def test_one_of_many_requests_with_a_key_adds_its_job(records):
    added = side_by_side(records.add_job(new_job(idempotency=Idempotency(key="k", request="r"))) for _ in range(8))
    assert sorted(added) == [False] * 7 + [True]


def test_imported_jobs_with_one_key_are_all_kept_and_the_last_has_it(records):
    both = [new_job(idempotency=Idempotency(key="k", request="r")) for _ in range(2)]
    for _ in range(2):
        asyncio.run(records.import_jobs(both))
    assert [asyncio.run(records.job(job.id)) for job in both] == both


@pytest.mark.parametrize("second", [ONE, OTHER], ids=["by the same replica", "by another"])
def test_a_try_that_was_taken_over_can_write_nothing(records, second):
    async def story():
        await records.add_job(new_job())
        late = await records.claim(LANE, LAPSED)
        [taken] = await records.take_over(OTHER, restarted=False)
        assert await records.release(taken.model_copy(update={"status": "queued"}), OTHER)
        assert not await records.release(succeeded(late, by="late"), ONE)

        again = await records.claim(LANE, second)
        assert await records.take_over(OTHER, restarted=False) == []
        assert await records.renew([late], ONE) == {}
        assert not await records.release(succeeded(late, by="late"), ONE)
        for _ in range(2):  # The first answer may have been lost.
            assert await records.release(succeeded(again, by="second"), second)
        assert not await records.release(succeeded(late, by="late"), ONE)
        assert (await records.job(late.id)).diagnostics == {"by": "second"}

    asyncio.run(story())


def test_a_quota_holds_against_charges_made_at_once_and_is_given_back(records):
    folders = [ids.new_id() for _ in range(10)]
    refused = side_by_side(records.charge(id, "alice", 30, 100) for id in folders)
    assert [error.code for error in refused if error] == ["quota_exceeded"] * 7
    asyncio.run(records.forget_folders(folders))
    assert asyncio.run(records.overview(ONE)).stored_bytes == {"alice": 0}


def test_a_damaged_job_holds_up_no_other_and_is_kept(database, records):
    damaged, sound = new_job(), new_job()
    side_by_side(map(records.add_job, [damaged, sound]))
    with database.engine.begin() as db:
        db.execute(update(schema.jobs).where(schema.jobs.c.id == damaged.id).values(record='{"id": '))
    claimed = [asyncio.run(records.claim(LANE, ONE)) for _ in range(3)]
    assert [job.id for job in claimed if job] == [sound.id]
    asyncio.run(records.remove_expired(now().timestamp(), 0))
    assert asyncio.run(records.job(damaged.id)).error.code == "record_damaged"


def test_every_kind_of_page_is_read_from_an_index_in_order(database, records):
    usual = [succeeded(new_job(owner=f"key-{number % 2}", durable=False)) for number in range(6000)]
    asyncio.run(records.import_jobs([new_job(owner="key-0", operation="compare", durable=False), *usual]))
    asked = [{}, {"below": usual[3000].id}, {"statuses": ["queued", "succeeded"]}, {"operations": ["compare"]}]
    with database.engine.begin() as db:
        db.exec_driver_sql("ANALYZE")
        for query in (query for each in asked for query in page_queries(PageFilter("key-0", 50, 0, **each))):
            text = str(query.compile(db, compile_kwargs={"literal_binds": True}))
            if db.dialect.name == "sqlite":
                [step] = [row[-1] for row in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {text}")]
                assert step.startswith("SEARCH jobs USING INDEX")
            else:
                step = db.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {text}").scalar()[0]["Plan"]
                while "Plans" in step:
                    [step] = step["Plans"]
                assert step["Actual Rows"] + step.get("Rows Removed by Filter", 0) < 200
