"""Spark runs a job in a driver and two executor processes, which talk over loopback."""

from __future__ import annotations

import statistics
from functools import partial

from running import Failure, Metrics

from .workload import Figure, Results, Setting, Vm, Workload, medians

SPARK = "org.apache.spark:spark-sql_2.13:4.3.0"
CHECKED_ROWS, TIMED_ROWS, TIMED_PASSES = 200_000, 5_000_000, 8


class Spark(Workload):
    """Spark runs a shuffle and SQL job in a driver and two executor processes"""

    name = project = "spark"

    def variables(self) -> dict[str, str]:
        return {"SPARK_HOME": str(self.work), "SPARK_SCALA_VERSION": "2.13",
                "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}

    def install(self, hotspot: Vm) -> None:
        self.fetch(hotspot, "jars", [SPARK])
        self.run(hotspot, ["javac", "-proc:none", "-cp", "jars/*", "-d", "classes", "Sales.java"])
        self.run(hotspot, ["jar", "--create", "--file", "sales.jar", "-C", "classes", "."])

    def submit(self, vm: Vm, rows: int, passes: int) -> dict[str, list[str]]:
        """The lines that the job reports, by their first word."""
        # This is what spark-submit does: Spark's launcher prints the driver's command, with the options that it needs.
        self.run(vm, [vm.java, "-cp", "jars/*", "org.apache.spark.launcher.Main", "org.apache.spark.deploy.SparkSubmit",
                      "--master", "local-cluster[2,1,1024]", "--class", "Sales", "sales.jar", str(rows), str(passes)])
        self.run(vm, self.output(vm).split("\0\n")[-1].split("\0")[:-1])
        report: dict[str, list[str]] = {"vm": []}
        for line in (self.work / "report.txt").read_text().splitlines():
            kind, _, text = line.partition(" ")
            report.setdefault(kind, []).append(text)
        if len(report["vm"]) != 3:
            raise Failure(f"the job did not run in a driver and two executors, but in {report['vm']}")
        for process in report.pop("vm"):
            vm.confirm("a process of Spark", process.partition(" ")[2])
        return report

    def observe(self, vm: Vm) -> Results:
        return {f"row {number}": row for number, row in enumerate(self.submit(vm, CHECKED_ROWS, 1)["row"])}

    def throughput(self, vm: Vm) -> Metrics:
        seconds = self.submit(vm, TIMED_ROWS, TIMED_PASSES)["seconds"]
        return {"rate": TIMED_ROWS / 1000 / statistics.median(map(float, seconds[TIMED_PASSES // 2:]))}

    def figures(self, setting: Setting, rounds: int) -> list[Figure]:
        rates = medians(rounds, {vm.name: partial(self.throughput, vm) for vm in (setting.hotspot, setting.ours)})
        theirs, ours = (metrics["rate"] for metrics in rates.values())
        return [Figure("throughput", "thousand rows/s", ours, theirs, at_least=0.9)]
