"""What compare-verifier and time-linking share: the JDKs, the Java drivers, and jars fetched into a cache."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rjvm-jit-corpus"
DRIVERS = ROOT / "tests/verifier"
OPENS = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.lang", "java.lang.invoke")]

Command = Sequence[str | Path]


def output_of(command: Command, folder: Path | None = None) -> str:
    """Runs a command that must succeed."""
    try:
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stdout[-2000:]}\n{' '.join(map(str, command))[:400]}: exit status {error.returncode}")


def add_common_options(parser: argparse.ArgumentParser) -> None:
    javac = shutil.which("javac")
    jdk = os.environ.get("JAVA_HOME") or (Path(javac).resolve().parent.parent if javac else None)
    parser.add_argument("--vm", type=Path, default=ROOT / "target/release/rjvm-jit", help="default: the release build")
    parser.add_argument("--jdk", type=Path, default=jdk, required=not jdk, help="default: JAVA_HOME, else javac's JDK")


def compiled(jdk: Path, folder: Path) -> Path:
    """The classes of the sources in `folder` and in tests/support, kept in the cache by content."""
    sources = sorted([*folder.glob("*.java"), *ROOT.glob("tests/support/*.java")])
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in [jdk / "release", *sources])).hexdigest()
    classes = CACHE / "classes" / digest[:16]
    if not classes.exists():
        classes.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=classes.parent))
        output_of([jdk / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-g", "-parameters", "-d", scratch, *sources])
        scratch.rename(classes)
    return classes


def both_vms(options: argparse.Namespace) -> tuple[list[str | Path], list[str | Path]]:
    """The commands that run a driver on rjvm-jit and on HotSpot. The cache is off, as it would skip the verifier."""
    if not shutil.which(options.vm):
        sys.exit(f"{options.vm} is not an executable: run `cargo build --release`, or give --vm")
    shared: list[str | Path] = [*OPENS, "-cp", compiled(options.jdk, DRIVERS)]
    return [options.vm, "--cache=off", "--java-home", options.jdk, *shared], [options.jdk / "bin/java", *shared]


def fetch_debian(package: str, into: Path) -> None:
    output_of(["apt-get", "download", "--quiet", package], into)
    for archive in list(into.glob("*.deb")):
        output_of(["dpkg-deb", "--extract", archive, into])
        archive.unlink()


def fetch_maven(artifacts: Sequence[str], into: Path) -> None:
    """Copies exactly these jars, without their dependencies."""
    item = "<artifactItem><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></artifactItem>"
    items = "".join(item.format(*artifact.split(":")) for artifact in artifacts)
    (into / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>corpus</groupId><artifactId>corpus</artifactId>"
        "<version>1</version><build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId>"
        f"<version>3.8.1</version><configuration><artifactItems>{items}</artifactItems>"
        "<outputDirectory>.</outputDirectory></configuration></plugin></plugins></build></project>"
    )
    output_of(["mvn", "--batch-mode", "--quiet", "dependency:copy"], into)


def corpus_groups() -> dict[str, list[str]]:
    """The packages or artifacts of each group, by names such as `maven/kotlin`."""
    sources = tomllib.loads((DRIVERS / "corpus.toml").read_text())
    return {f"{source}/{name}": members for source, groups in sources.items() for name, members in groups.items()}


def jars_of(group: str) -> list[Path]:
    """The jars of a group, fetched unless the cache has them."""
    members, folder = corpus_groups()[group], CACHE / group
    receipt = folder / "members"
    if not receipt.exists() or receipt.read_text().split() != members:
        print(f"fetching {group} into {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if group.startswith("maven/"):
                fetch_maven(members, Path(scratch))
            else:
                for package in members:
                    fetch_debian(package, Path(scratch))
            shutil.copytree(scratch, folder, symlinks=True)
        receipt.write_text("\n".join(members))
    return sorted(jar for jar in folder.rglob("*.jar") if not jar.is_symlink())
