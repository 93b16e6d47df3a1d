"""What the scripts share that run real programs on two JVMs: processes, files, packages and the JDK."""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

LOG_TO_STDERR = ["-Xlog:disable", "-Xlog:all=warning:stderr"]
UNSET = ("CLASSPATH", "DISPLAY", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")

Metrics = dict[str, float]  # wall and cpu in seconds, rss in MiB


class Failure(Exception):
    """A program did not pass; the message says why."""


class Process:
    """A program in a process group of its own, so that nothing of it runs on into the next run."""

    def __init__(self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str],
                 stdout: IO[bytes], stderr: IO[bytes]) -> None:
        self.name, self.start = command[0], time.perf_counter()
        self.child = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL,
                                      stdout=stdout, stderr=stderr, process_group=0)

    def ends_within(self, seconds: float) -> bool:
        pidfd = os.pidfd_open(self.child.pid)
        try:
            return bool(select.select([pidfd], [], [], seconds)[0])
        finally:
            os.close(pidfd)

    def finish(self, timeout: float) -> tuple[int, Metrics]:
        """Waits for its exit status."""
        try:
            finished = self.ends_within(timeout)
            wall = time.perf_counter() - self.start
        finally:
            os.killpg(self.child.pid, signal.SIGKILL)
            _, status, usage = os.wait4(self.child.pid, 0)
            self.child.returncode = os.waitstatus_to_exitcode(status)
        if not finished:
            raise Failure(f"{self.name} timed out after {timeout:g} s")
        cpu = usage.ru_utime + usage.ru_stime
        return self.child.returncode, {"wall": wall, "cpu": cpu, "rss": usage.ru_maxrss / 1024}


def environment(jdk: Path) -> dict[str, str]:
    """One that names `jdk` and passes it no options."""
    env = {name: value for name, value in os.environ.items() if name not in UNSET}
    return env | {"JAVA_HOME": str(jdk), "LC_ALL": "C.UTF-8", "TZ": "UTC"}


def using_aot_cache(cache: Path) -> list[str]:
    """HotSpot's options. With AOTMode=on, an unusable cache is an error instead of being ignored."""
    return [*LOG_TO_STDERR, "-XX:AOTMode=on", f"-XX:AOTCache={cache}"]


def user_cache(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / name


def hash_files(root: Path) -> dict[str, str]:
    """SHA-256 of the file `root`, or of every file below it, by relative path."""
    hashes = {}
    for path in [root, *sorted(root.rglob("*"))]:
        if path.is_file():
            with path.open("rb") as file:
                hashes[str(path.relative_to(root))] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, parents=True)
    return folder


def tail(text: str) -> str:
    return "".join(f"\n    {line[:200]}" for line in text.splitlines()[-8:])


def missing_packages(packages: Sequence[str]) -> list[str]:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}"]
    return [name for name in packages
            if subprocess.run([*query, name], capture_output=True, check=False).stdout != b"installed"]


def install_packages(packages: Iterable[str]) -> None:
    if missing := missing_packages(sorted(set(packages))):
        sudo = ["sudo"] if os.geteuid() else []
        command = [*sudo, "apt-get", "install", "--yes", "--no-install-recommends", *missing]
        if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("apt-get failed")


def jdk_version(home: Path) -> tuple[int, ...]:
    found = re.search(r'^JAVA_VERSION="([\d.]+)', (home / "release").read_text(), re.MULTILINE)
    return tuple(map(int, found[1].split("."))) if found else ()


def default_jdk() -> Path | None:
    if home := os.environ.get("JAVA_HOME"):
        # A home that rjvm-jit has made is no oracle, but the JDK beneath it is.
        installed = Path(home, ".rjvm-jit-jdk")
        return installed if installed.is_symlink() else Path(home)
    homes = [release.parent for release in Path("/usr/lib/jvm").glob("*/release") if not release.is_symlink()]
    return max(homes, key=jdk_version, default=None)


def add_jdk_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jdk", type=Path, metavar="HOME", help="default: JAVA_HOME, else the newest in /usr/lib/jvm")


def chosen_jdk(parser: argparse.ArgumentParser, named: Path | None) -> Path:
    jdk = named or default_jdk()
    if not jdk or not (jdk / "bin/java").exists() or not (jdk / "release").exists():
        parser.error("no JDK found: give --jdk HOME")
    return jdk.resolve()
