"""Maven and Gradle build one project of three modules, and test it with JUnit 5, Mockito and JaCoCo in forked VMs."""

from __future__ import annotations

import re
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

from running import Failure, Metrics, hash_files

from .workload import DEPENDENCY_PLUGIN, Command, Figure, Results, Setting, Vm, Workload

MAVEN = "3.9.16"
GRADLE = "9.3.1"
MODULES = ("money", "orders", "reports")
EDITED = "money/src/main/java/shop/money/Money.java"


class Build(Workload):
    project = "shop"
    output_folder: str

    def clean(self) -> None:
        for module in MODULES:
            shutil.rmtree(self.work / module / self.output_folder, ignore_errors=True)

    def outputs(self, vm: Vm, classes: str, reports: str, coverage: str) -> Results:
        results: Results = {}
        for module in MODULES:
            output = self.work / module / self.output_folder
            vm.confirm(f"the tests of {module}", (output / "vm.txt").read_text())
            results |= {f"class {name}": digest for name, digest in hash_files(output / classes).items()}
            results[f"coverage of {module}"] = "\n".join(sorted((output / coverage).read_text().splitlines()))
            for report in (output / reports).glob("TEST-*.xml"):
                for case in ElementTree.parse(report).iter("testcase"):
                    endings = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
                    results[f"test {case.get('classname')}.{case.get('name')}"] = " ".join(endings) or "passed"
        return results

    def summary(self, results: Results) -> str:
        classes, tests = (sum(name.startswith(kind) for name in results) for kind in ("class ", "test "))
        return f"{classes} class files, {tests} tests and their coverage"

    def after_edit(self, vm: Vm, command: Command) -> Metrics:
        """Builds after a change to one line, which no earlier build has seen, of the module that the others use."""
        source = self.work / EDITED
        original = source.read_text()
        edited, count = re.subn("currencies differ", f"currencies differ ({time.time_ns()})", original)
        assert count == 1
        try:
            source.write_text(edited)
            return self.run(vm, command)
        finally:
            source.write_text(original)


class Maven(Build):
    """Maven builds and tests three modules with JUnit 5, Mockito and JaCoCo in forked VMs"""

    name, output_folder = "maven", "target"

    def mvn(self, *arguments: str) -> Command:
        return [self.work / f"apache-maven-{MAVEN}/bin/mvn", "--batch-mode", *arguments]

    def install(self, hotspot: Vm) -> None:
        artifact = f"-Dartifact=org.apache.maven:apache-maven:{MAVEN}:tar.gz:bin"
        self.maven(hotspot, "--non-recursive", f"{DEPENDENCY_PLUGIN}:copy", artifact, "-DoutputDirectory=.")
        self.run(hotspot, ["tar", "--extract", "--file", f"apache-maven-{MAVEN}-bin.tar.gz"])
        self.run(hotspot, self.mvn("verify"))

    def observe(self, vm: Vm) -> Results:
        self.clean()
        self.run(vm, self.mvn("--offline", "verify"))
        return self.outputs(vm, "classes", "surefire-reports", "site/jacoco/jacoco.csv")

    def figures(self, setting: Setting, rounds: int) -> list[Figure]:
        build = self.mvn("--offline", "verify")
        return [self.repeat_times(setting, rounds, "a build after an edit", lambda vm: self.after_edit(vm, build), 0.5)]


class Gradle(Build):
    """Gradle does the same, without its daemon and with it"""

    name, output_folder, packages = "gradle", "build", ()

    def variables(self) -> dict[str, str]:
        return {"GRADLE_USER_HOME": str(self.work / "user-home"), "GRADLE_DAEMON_BIND_ADDRESS": "127.0.0.1"}

    def gradle(self, *arguments: str) -> Command:
        return [self.work / "conda/bin/gradle", "--console=plain", *arguments]

    def install(self, hotspot: Vm) -> None:
        if not shutil.which("micromamba"):
            raise Failure("it needs micromamba, to install Gradle from conda-forge")
        self.run(hotspot, ["micromamba", "create", "--yes", "--prefix", self.work / "conda", "--no-deps",
                           "--override-channels", "--channel", "conda-forge", f"gradle={GRADLE}"])
        self.run(hotspot, self.gradle("--no-daemon", "build"))

    def observe(self, vm: Vm) -> Results:
        results: Results = {}
        try:
            for label, option in [("alone", "--no-daemon"), ("new daemon", "--daemon"), ("used daemon", "--daemon")]:
                self.clean()
                self.run(vm, self.gradle("--offline", option, "build"))
                for process in ("daemon", "compiler"):
                    vm.confirm(f"Gradle's {process}", Path(self.work, f"orders/build/{process}-vm.txt").read_text())
                coverage = "reports/jacoco/test/jacocoTestReport.csv"
                outputs = self.outputs(vm, "classes/java/main", "test-results/test", coverage)
                results |= {f"{name} ({label})": value for name, value in outputs.items()}
        finally:
            output = self.output(vm)
            self.run(vm, self.gradle("--stop"))
            self.log(vm).write_text(output)
        return results

    def figures(self, setting: Setting, rounds: int) -> list[Figure]:
        build, about = self.gradle("--offline", "--no-daemon", "build"), "a build after an edit, without the daemon"
        return [self.repeat_times(setting, rounds, about, lambda vm: self.after_edit(vm, build))]
