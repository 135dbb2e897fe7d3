"""A Connect server on loopback for spark-crossover.js. It prints its port, and ends when its input does."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import judge

import peer

ROOT = Path(__file__).parent.parent

# The tests' settings suit tiny tables, and would be unfair to Spark here.
FOR_SPEED = {
    "spark.driver.memory": "6g",
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.databricks.delta.snapshotPartitions": "1",
    # Otherwise every session compiles its generated code again.
    "spark.sql.artifact.isolation.enabled": "false",
}

with tempfile.TemporaryDirectory(prefix="varve-spark-") as scratch:
    listing = Path(scratch) / "classpath.txt"
    options = [f"-Dmaven.repo.local={ROOT}/.cache/maven", f"-Dmdep.outputFile={listing}"]
    pom = ROOT / "test" / "spark" / "pom.xml"
    subprocess.run(
        ["mvn", "--batch-mode", "--quiet", "--file", pom, *options, "dependency:build-classpath"], check=True
    )
    with judge.start(scratch, listing.read_text(), scratch, "local[*]", FOR_SPEED) as judge.spark:
        print(judge.connect_port(), file=peer.REPLIES, flush=True)
        sys.stdin.read()
