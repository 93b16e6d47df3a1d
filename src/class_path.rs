//! Class-path wildcards: `folder/*` stands for the jars in that folder.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;

use clap_lex::OsStrExt;

pub fn expand_wildcards(class_path: &OsStr) -> OsString {
    if !class_path.contains("*") {
        return class_path.to_owned();
    }
    let entries =
        class_path.split(":").flat_map(|entry| jars_matching(entry).unwrap_or_else(|| vec![entry.to_owned()]));
    entries.collect::<Vec<_>>().join(OsStr::new(":"))
}

/// `None` leaves the entry as it is, which `java` also does with a wildcard that matches nothing.
fn jars_matching(entry: &OsStr) -> Option<Vec<OsString>> {
    let folder = entry.as_bytes().strip_suffix(b"*").filter(|folder| folder.is_empty() || folder.ends_with(b"/"))?;
    let folder = OsStr::from_bytes(folder);
    if Path::new(entry).exists() {
        return None;
    }
    let is_jar = |name: &OsString| [b".jar", b".JAR"].iter().any(|ending| name.as_bytes().ends_with(*ending));
    // The folder's own order, unsorted: where two jars hold one class, the same one wins as under `java`.
    let jars: Vec<OsString> = fs::read_dir(Path::new(".").join(folder))
        .ok()?
        .filter_map(|file| Some(file.ok()?.file_name()))
        .filter(|name| is_jar(name) && !name.contains(":"))
        .map(|name| [folder, &name].into_iter().collect())
        .collect();
    (!jars.is_empty()).then_some(jars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_is_the_jars_of_one_folder() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.jar", "b.JAR", "c.zip", "d.Jar"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let folder = folder.path().display();
        let expanded = expand_wildcards(format!("first:{folder}/*").as_ref()).into_string().unwrap();
        let mut entries: Vec<_> = expanded.split(':').collect();
        entries[1..].sort_unstable();
        assert_eq!(entries, ["first", &format!("{folder}/a.jar"), &format!("{folder}/b.JAR")]);
    }

    #[test]
    fn other_entries_stay() {
        let class_path = ":no/such/folder/*:lib*:*.jar:";
        assert_eq!(expand_wildcards(class_path.as_ref()), class_path);
    }
}
