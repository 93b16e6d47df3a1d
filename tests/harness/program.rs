//! The test programs, and what their header comments ask for.

use std::path::{Path, PathBuf};

use super::javac::{Source, children, sources};

pub struct Program {
    /// `area/Class`
    pub name: String,
    pub class: String,
    pub source: Source,
    /// `// options:`, given to both VMs.
    pub options: Vec<String>,
    /// `// release:`, the oldest JDK that can compile and run it.
    pub release: u16,
    /// `// last release:`, the newest that can.
    pub last_release: u16,
    /// `// exit:`, the status that HotSpot must end with. Without it, two broken runs could agree.
    pub exit: i32,
}

impl Program {
    fn new(source: Source) -> Self {
        let stem = |path: &Path| path.file_stem().expect("a named file").to_string_lossy().into_owned();
        let class = stem(&source.path);
        let name = format!("{}/{class}", stem(source.path.parent().expect("a folder")));
        let header = |key: &str| source.header(key);
        let number = |key| header(key).map(|n| n.parse().unwrap_or_else(|_| panic!("{name}: {key} is not a number")));
        let options = header("options").unwrap_or_default().split_whitespace().map(String::from).collect();
        let (release, exit): (u16, u16) = (number("release").unwrap_or(0), number("exit").unwrap_or(0));
        let last_release = number("last release").unwrap_or(u16::MAX);
        Self { name, class, source, options, release, last_release, exit: exit.into() }
    }
}

/// The examples of loading are tests too.
pub fn programs() -> Vec<Program> {
    let mut areas = children(&tests_folder().join("programs"));
    areas.push(tests_folder().with_file_name("examples").join("loading"));
    areas.iter().flat_map(|area| sources(area)).map(Program::new).collect()
}

/// Classes that every program may use.
pub fn support() -> Vec<Source> {
    sources(&tests_folder().join("support"))
}

fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}
