"""Has real Spark read what we write, and do we read what it writes?

    python benchmarks/spark.py PYTHON

PYTHON is an interpreter that has pyspark, and Java must be installed. Spark runs on one core, on loopback.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SHOPS = ["Zürich", "a/b=c 100%", "東京"]
ORDERS = f"""
    SELECT id, rand(1) AS x, CAST(rand(2) * 100 AS DECIMAL(9, 2)) AS price, CAST(id % 10 = 0 AS INT) AS y,
        timestamp_micros(-1234567890123456 + id * 3000000000007) AS at, date_add(DATE '2020-01-01', INT(id)) AS day,
        make_dt_interval(INT(id % 5)) AS wait, named_struct('seen', array(TIMESTAMP '2024-01-01')) AS visits,
        array{tuple(SHOPS)!r}[INT(id % 3)] AS shop
    FROM range(1000)
"""


def rebalance(folder: Path, source: str, destination: str) -> None:
    """As a worker would run it."""
    from rebalance.core.runtime import Runtime
    from rebalance.jobs.engine import WorkerTask, run_task
    from rebalance.jobs.job import Transfer
    from rebalance.jobs.storage.places import Storage

    with tempfile.TemporaryDirectory() as job:
        storage = Storage((str(folder),), (str(folder),), Path(job), None, None)
        transfer = Transfer(source=f"{folder}/{source}", destination=f"{folder}/{destination}")
        params = {"target": "y", "provenance": True, "output": "parquet", "categorical": ["shop"]}
        outcome = run_task(WorkerTask("resample/smote", params, job, transfer, storage), Runtime())
    if outcome.error:
        sys.exit(f"{source}: {outcome.error.detail}")


def check_with_spark(python: str, folder: Path) -> None:
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
    }
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    print("Spark", spark.version)

    def rebalanced(source: str, destination: str):
        subprocess.run([python, __file__, "--rebalance", folder, source, destination], check=True)
        return spark.read.parquet(f"{folder}/{destination}")

    def check(what: str, before, after) -> None:
        kinds, counts = dict(after.dtypes), {row[0]: row[1] for row in after.groupBy("y").count().collect()}
        assert dict(before.dtypes).items() < kinds.items(), (before.dtypes, after.dtypes)  # with provenance too
        assert counts[0] == counts[1] == before.where("y = 0").count(), counts
        assert before.exceptAll(after.select(before.columns)).isEmpty(), "an original row was changed"
        print(f"ok: {what}, {sum(counts.values()):,} rows")

    orders = VectorAssembler(inputCols=["x", "id"], outputCol="features").transform(spark.sql(ORDERS))
    orders.write.parquet(f"{folder}/plain")
    [file] = (folder / "plain").glob("*.parquet")
    check("its file, as a file", orders, rebalanced(f"plain/{file.name}", "plain.parquet"))

    orders.write.partitionBy("shop").parquet(f"{folder}/shops")
    check("its partitioned folder, as a folder", orders, rebalanced("shops", "shops-out/"))

    far = orders.selectExpr("*", "TIMESTAMP '9999-12-31' AS ends", "TIMESTAMP_NTZ '2024-01-01 01:02:03' AS local")
    far.write.parquet(f"{folder}/far")
    check("far and zoneless timestamps", far, rebalanced("far", "far.parquet"))

    rows = [f"{i},2024-01-02 03:04:{i:02}.1234567,08:{i:02}:00,,a,{int(i < 10)}" for i in range(40)]
    (folder / "text.csv").write_text("\n".join(["x,seen,opens,nothing,shop,y", *rows]))
    from_text = rebalanced("text.csv", "text.parquet")
    assert len(from_text.collect()) == 60 and dict(from_text.dtypes)["seen"] == "timestamp_ntz"
    print("ok: Parquet made from CSV")
    spark.stop()


def main(arguments: list[str]) -> None:
    match arguments:
        case ["--rebalance", folder, source, destination]:
            rebalance(Path(folder), source, destination)
        case ["--spark", python, folder]:
            check_with_spark(python, Path(folder))
        case [spark_python]:
            settings = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": spark_python, "LC_ALL": "C.UTF-8"}
            with tempfile.TemporaryDirectory() as folder:
                command = [spark_python, __file__, "--spark", sys.executable, folder]
                sys.exit(subprocess.run(command, env=os.environ | settings, cwd=folder, check=False).returncode)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
