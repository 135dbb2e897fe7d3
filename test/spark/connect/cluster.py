"""A standalone master, two worker processes, and the driver of judge.py, whose arguments it takes."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyspark

import peer

sys.path.append(str(Path(__file__).parent.parent))
import judge

HOME = Path(pyspark.__file__).parent


@contextlib.contextmanager
def daemon(name, *arguments):
    # These two have no switch for their status page, so it is bound to loopback like the rest.
    command = [HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{name}", "--host", judge.LOOPBACK]
    environment = {
        "SPARK_HOME": str(HOME),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_IP": judge.LOOPBACK,
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": f"{judge.QUICK_JVM} -Dspark.master.rest.enabled=false -Dspark.ui.killEnabled=false",
        "LC_ALL": "C.UTF-8",
    }
    with subprocess.Popen(
        [*command, "--webui-port", "0", *arguments], env=os.environ | environment, stdin=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port():
    with socket.create_server((judge.LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def wait_for(master, port):
    while master.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection((judge.LOOPBACK, port)):
            return
        time.sleep(0.1)
    raise RuntimeError("The master ended.")


def tasks_by_executor():
    """The tasks that each executor has finished, leaving out the driver."""
    executors = judge.spark.sparkContext._jsc.sc().statusStore().executorList(True)
    listed = [executors.apply(index) for index in range(executors.size())]
    return [executor.completedTasks() for executor in listed if executor.id() != "driver"]


with tempfile.TemporaryDirectory(prefix="varve-cluster-") as scratch, contextlib.ExitStack() as running:
    port = free_port()
    url = f"spark://{judge.LOOPBACK}:{port}"
    wait_for(running.enter_context(daemon("master.Master", "--port", str(port))), port)
    for number in range(2):
        limits = ["--cores", "1", "--memory", "512m", "--work-dir", f"{scratch}/worker{number}"]
        running.enter_context(daemon("worker.Worker", *limits, url))
    both = {
        "spark.cores.max": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
    }
    judge.spark = running.enter_context(judge.start(scratch, *sys.argv[1:], url, judge.SMALL_DATA | both))
    peer.serve(judge.connect_port, tasks_by_executor)
