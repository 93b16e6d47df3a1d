"""The test suites that libraries publish must pass and fail the same tests as on HotSpot."""

from __future__ import annotations

import zipfile
from collections import Counter
from collections.abc import Sequence

from .workload import Results, Vm, Workload

COMMONS = "org.apache.commons:commons"
LANG, TEXT = f"{COMMONS}-lang3:3.22.0", f"{COMMONS}-text:1.15.0"
CODEC, IO = "commons-codec:commons-codec:1.23.0", "commons-io:commons-io:2.22.0"
EASYMOCK = "org.easymock:easymock:5.6.0"
TEST_TOOLS = ["org.junit.jupiter:junit-jupiter:5.14.4", "org.junit.platform:junit-platform-launcher:1.14.4",
              "org.junit-pioneer:junit-pioneer:2.3.0", "org.mockito:mockito-junit-jupiter:5.24.0"]
OPENED = ["java.lang", "java.lang.reflect", "java.util", "java.time", "java.time.chrono"]


class Suite(Workload):
    project = "suites"

    def __init__(self, library: str, needs: Sequence[str], left_out: str = "") -> None:
        """`left_out` is a pattern for the names of test classes."""
        self.library, self.needs, self.left_out = library, needs, left_out
        _, self.name, version = library.split(":")
        self.tests = f"lib/{self.name}-{version}-tests.jar"
        self.__doc__ = f"The tests of its release {version}"

    def install(self, hotspot: Vm) -> None:
        self.fetch(hotspot, "lib", [self.library, f"{self.library}:tests", *self.needs, *TEST_TOOLS])
        # Tests open their files where these lie in the library's own build.
        with zipfile.ZipFile(self.work / self.tests) as jar:
            for folder in ("src/test/resources", "target/test-classes"):
                jar.extractall(self.work / folder)
        (self.work / self.tests).unlink()
        self.run(hotspot, ["javac", "-cp", "lib/*", "-d", "runner", "RunSuite.java"])

    def observe(self, vm: Vm) -> Results:
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED]
        self.run(vm, [vm.java, "-ea", "-Xmx2g", *opens, "-cp", f"runner:target/test-classes:{self.jars('lib')}",
                      "RunSuite", "target/test-classes", self.left_out, f"{vm.name}.tests"])
        lines = (self.work / f"{vm.name}.tests").read_text().splitlines()
        return {test: ending for ending, _, test in (line.partition("\t") for line in lines)}

    def summary(self, results: Results) -> str:
        endings = Counter(ending.split()[0] for ending in results.values())
        return f"{len(results)} tests ({', '.join(f'{count} {ending}' for ending, count in endings.most_common())})"


SUITES = [
    Suite(LANG, [EASYMOCK, TEXT]),
    # The tests of multimaps are few, but take minutes on either VM.
    Suite(f"{COMMONS}-collections4:4.6.0", [EASYMOCK, LANG, IO, CODEC, "com.google.guava:guava-testlib:33.5.0-jre"],
          left_out=r".*\.multimap\..*"),
    Suite(CODEC, [LANG, IO]),
    # Lookups reach for hosts on the internet.
    Suite(TEXT, [LANG, IO, f"{COMMONS}-rng-simple:1.6"], left_out=r".*\.lookup\..*|.*Interpolator.*"),
    Suite(f"{COMMONS}-csv:1.14.1", [LANG, IO, CODEC, "com.h2database:h2:2.2.224"]),
]
