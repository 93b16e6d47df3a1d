//! Compiles the Java side, and asks it which benchmarks there are.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rjvm_vm::options::Jdk;

use crate::common;
use crate::javac::{self, Source};
use crate::options::{Options, Schedule};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const PROGRAMS: &str = "programs/";
/// What `programs/` needs: a Debian package, and a file of it. The jars make up the class path.
const PROGRAM_FILES: [(&str, &str); 10] = [
    ("bsh-src", "/usr/src/bsh-src/bsh.tar.gz"),
    ("libh2-java", "/usr/share/java/h2.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-core-8.7.0.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-analyzers-common-8.7.0.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-highlighter-8.7.0.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-memory-8.7.0.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-queries-8.7.0.jar"),
    ("liblucene8-java", "/usr/share/java/lucene-queryparser-8.7.0.jar"),
    ("librhino-java", "/usr/share/java/js.jar"),
    ("libxalan2-java", "/usr/share/java/xalan2.jar"),
];
/// The files of `benches/apps` that `programs/` compiles or reads.
const APP_FILES: [&str; 5] =
    ["lucene/Search.java", "xalan/Readings.java", "xalan/report.xsl", "h2/shop.sql", "rhino/sheet.js"];

pub struct Benchmark {
    pub name: String,
    /// The class path and properties.
    pub java_options: Vec<String>,
    pub schedule: Schedule,
    /// Changes when the sources of its group or of the harness do.
    pub version: u64,
}

pub fn select(jdk: &Jdk, options: &Options) -> Result<Vec<Benchmark>> {
    let mut benchmarks = list(jdk, "micro", &[], &[], options.schedule())?;
    if options.considers_programs() && programs_are_installed(options.install)? {
        let jars: Vec<&str> = PROGRAM_FILES.iter().map(|&(_, file)| file).filter(|f| f.ends_with(".jar")).collect();
        let inputs = APP_FILES.map(|file| Source::read(Path::new(ROOT).join("benches/apps").join(file)));
        for mut program in list(jdk, "programs", &inputs, &jars, options.schedule().for_programs())? {
            program.java_options.push(format!("-Dapps={ROOT}/benches/apps"));
            benchmarks.push(program);
        }
    }
    benchmarks.retain(|benchmark| options.selects(&benchmark.name));
    ensure!(!benchmarks.is_empty(), "no benchmark matches; --list prints their names");
    Ok(benchmarks)
}

/// The benchmarks of the `*Group.java` files in one folder.
fn list(jdk: &Jdk, folder: &str, inputs: &[Source], jars: &[&str], schedule: Schedule) -> Result<Vec<Benchmark>> {
    let [harness, mut groups] =
        ["harness", folder].map(|f| javac::sources(&Path::new(ROOT).join("benches/java").join(f)));
    groups.retain(|group| group.header("release").and_then(|oldest| oldest.parse().ok()) <= Some(jdk.release));
    let shared = || harness.iter().chain(inputs);
    let sources: Vec<&Source> =
        shared().chain(&groups).filter(|s| s.path.extension() == Some("java".as_ref())).collect();
    let classes = javac::compile(jdk, &sources, &["-cp", &jars.join(":")])?;
    let class_path = [&[&*classes.to_string_lossy()], jars].concat().join(":");

    let group_name = |source: &Source| Some(source.path.file_stem()?.to_str()?.strip_suffix("Group")?.to_lowercase());
    let mut java = common::jdk_tool(jdk, "java");
    let listing = common::run(java.args(["-cp", &class_path, "Catalogue"]).args(groups.iter().filter_map(group_name)));
    ensure!(listing.code() == Some(0), "cannot list the benchmarks ({}):\n{}", listing.ending(), listing.stderr);

    let benchmark = |name: &str| {
        let own = groups.iter().filter(|source| group_name(source).as_deref() == name.split('/').next());
        let mut hasher = DefaultHasher::new();
        shared().chain(own.clone()).for_each(|source| source.text.hash(&mut hasher));
        let options = own.filter_map(|group| group.header("options")).flat_map(str::split_whitespace);
        let java_options = options.chain(["-cp", &class_path]).map(String::from).collect();
        Benchmark { name: name.into(), java_options, schedule, version: hasher.finish() }
    };
    Ok(listing.stdout.lines().map(benchmark).collect())
}

fn programs_are_installed(may_install: bool) -> Result<bool> {
    let absent = PROGRAM_FILES.iter().filter(|(_, file)| !Path::new(file).exists());
    let packages = Vec::from_iter(absent.map(|&(package, _)| package).collect::<BTreeSet<_>>()).join(" ");
    if packages.is_empty() {
        return Ok(true);
    }
    if !may_install {
        eprintln!("Leaving out {PROGRAMS}, which needs these Debian 12 packages (--install adds them): {packages}");
        return Ok(false);
    }
    let script = format!("source scripts/setup.sh && install_packages {packages}");
    let status = Command::new("bash").args(["-c", &script]).current_dir(ROOT).status()?;
    ensure!(status.success(), "cannot install {packages}");
    programs_are_installed(false)
}
