"""One Spark with Delta, Iceberg and a Connect server. Arguments: the jars' classpath, and Iceberg's warehouse."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

import peer

LOOPBACK = "127.0.0.1"

FORMATS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalog.iceberg": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.iceberg.type": "hadoop",
    "spark.sql.catalog.iceberg.cache-enabled": "false",
    "spark.sql.session.timeZone": "UTC",
}

QUICK_JVM = (
    "-Duser.timezone=UTC -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)

# With tiny tables, the time goes on compiling and scheduling. Nothing here changes how a file is read or written.
SMALL_DATA = {
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": f"{QUICK_JVM} -Xmn400m -XX:ReservedCodeCacheSize=256m",
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.executor.memory": "512m",
    "spark.buffer.pageSize": "1m",
    "spark.rdd.compress": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    # VACUUM would otherwise list a folder in ten thousand tasks.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "1000",
}


def start(scratch, classpath, warehouse, master="local[2]", tuning=SMALL_DATA):
    # Java spells file names in the locale's encoding.
    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, SPARK_LOCAL_HOSTNAME=LOOPBACK, LC_ALL="C.UTF-8")
    os.environ["PYSPARK_PYTHON"] = sys.executable
    # Spark's own jars come first: Delta asks for older versions of some.
    own_jars = Path(pyspark.__file__).parent / "jars" / "*"
    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.extraClassPath": os.pathsep.join([str(own_jars), classpath, scratch]),
        "spark.executor.extraClassPath": f"{own_jars}{os.pathsep}{classpath}",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
        "spark.sql.catalog.iceberg.warehouse": warehouse,
    }
    session = SparkSession.builder.master(master).config(map=settings | FORMATS | tuning).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


def sql(statement):
    frame = spark.sql(statement)
    # `toArrow` ends with a cast that refuses a required field inside a null struct.
    batches = frame._collect_as_arrow() if frame.columns else []
    return [row for batch in batches for row in peer.rows(batch)]


def read_ids(source, location, options):
    """Through the DataFrame reader, which has time travel options of its own."""
    return sorted(row.id for row in spark.read.format(source).options(**options).load(location).collect())


def validate_checksum(location):
    """The newest version of a Delta table, if it has a checksum. Raises if a replay of the log disagrees with that."""
    delta_log = spark._jvm.org.apache.spark.sql.delta.DeltaLog
    delta_log.clearCache()
    snapshot = delta_log.forTable(spark._jsparkSession, location).unsafeVolatileSnapshot()
    is_valid = snapshot.validateChecksum(spark._jvm.PythonUtils.toScalaMap({}))
    return snapshot.version() if is_valid and snapshot.checksumOpt().isDefined() else None


def create_with_identity(location, is_always, start, step, properties):
    """A Delta table of `id` and `name`, through Delta's own builder."""
    tables = spark._jvm.io.delta.tables.DeltaTable
    column = tables.columnBuilder(spark._jsparkSession, "id").dataType("bigint")
    column = (column.generatedAlwaysAsIdentity if is_always else column.generatedByDefaultAsIdentity)(start, step)
    table = tables.create(spark._jsparkSession).location(location)
    table = table.addColumn(column.build()).addColumn("name", "string")
    for key, value in properties.items():
        table = table.property(key, value)
    table.execute()


def append_query(statement, source, target, options):
    """Through the DataFrame writer, which has options and casts of its own."""
    spark.sql(statement).write.format(source).options(**options).mode("append").save(target)


def connect_service():
    return getattr(getattr(spark._jvm.org.apache.spark.sql.connect.service, "SparkConnectService$"), "MODULE$")


def connect_port():
    return connect_service().localPort()


def add_catalog(name, settings):
    """An Iceberg catalog for every later Connect session, as if the server had been started with it."""
    shared = spark._jsparkSession.sharedState().conf()
    shared.set(f"spark.sql.catalog.{name}", FORMATS["spark.sql.catalog.iceberg"])
    for key, value in settings.items():
        shared.set(f"spark.sql.catalog.{name}.{key}", value)


def add_class(source):
    """Compiles a Java file into the scratch folder, which is on the driver's class path."""
    classpath = spark.conf.get("spark.driver.extraClassPath")
    options = ["-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, "-d", scratch]
    subprocess.run(["javac", *options, source], check=True, stdout=sys.stderr)


def answers(setup, statements):
    """See Oracle.java, which `add_class` must have compiled."""
    return spark._jvm.Oracle.answers(spark._jsparkSession, setup, statements)


def activity():
    """What the Connect server holds and runs just now."""
    return {
        "sessions": connect_service().sessionManager().listActiveSessions().size(),
        "jobs": len(spark.sparkContext.statusTracker().getActiveJobsIds()),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="varve-spark-") as scratch, start(scratch, *sys.argv[1:]) as spark:
        tables = (sql, read_ids, validate_checksum, create_with_identity, append_query)
        peer.serve(*tables, connect_port, add_catalog, add_class, answers, activity)
