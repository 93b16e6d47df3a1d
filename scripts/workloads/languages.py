"""The compilers of Kotlin and Scala 3, and scripts in Groovy, Ruby and Python."""

from __future__ import annotations

import subprocess
import sys

from running import Failure, Metrics, emptied, hash_files, tail

from .workload import ROOT, Command, Figure, Results, Setting, Vm, Workload


class Compiler(Workload):
    coordinates: str
    runtime: str  # a pattern for the jars that compiled programs need
    main: str

    def arguments(self, runtime: str) -> Command:
        raise NotImplementedError

    def install(self, hotspot: Vm) -> None:
        self.fetch(hotspot, "lib", [self.coordinates])

    def compile(self, vm: Vm) -> Metrics:
        emptied(self.work / "out")
        return self.run(vm, [vm.java, "-cp", self.jars("lib"), *self.arguments(self.jars("lib", self.runtime))])

    def observe(self, vm: Vm) -> Results:
        self.compile(vm)
        self.run(vm, [vm.java, "-cp", f"out:{self.jars('lib', self.runtime)}", self.main])
        return hash_files(self.work / "out") | {"output": self.output(vm)}

    def summary(self, results: Results) -> str:
        return f"{len(results) - 1} compiled files and their output"

    def figures(self, setting: Setting, rounds: int) -> list[Figure]:
        return [self.repeat_times(setting, rounds, "compiling again", self.compile)]


class Kotlin(Compiler):
    """The Kotlin compiler compiles a program, which then runs"""

    name = project = "kotlin"
    coordinates, runtime, main = "org.jetbrains.kotlin:kotlin-compiler:2.4.21", "kotlin-stdlib-2*.jar", "FormulasKt"

    def arguments(self, runtime: str) -> Command:
        return ["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-cp", runtime, "-d", "out", "Formulas.kt"]


class Scala(Compiler):
    """The Scala 3 compiler does the same"""

    name = project = "scala"
    coordinates, runtime, main = "org.scala-lang:scala3-compiler_3:3.9.0", "scala*-library*.jar", "timetable"

    def arguments(self, runtime: str) -> Command:
        return ["dotty.tools.dotc.Main", "-classpath", runtime, "-d", "out", "Timetable.scala"]


class Scripts(Workload):
    """The Groovy, JRuby and Jython scripts of benches/apps"""

    name = "scripts"

    def prepare(self, setting: Setting) -> None:
        """The runner of benches/apps does so."""

    def check(self, setting: Setting) -> str:
        options = [f"--vm={setting.ours.java}", f"--jdk={setting.hotspot.home}", f"--warm={setting.warm_runs}",
                   f"--timeout={setting.ours.timeout}", "--install"]
        command = [sys.executable, str(ROOT / "benches/apps/run"), *options, "groovy", "jruby", "jython"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            raise Failure(tail(done.stdout))
        return "the output of Groovy, JRuby and Jython, as on HotSpot"
