//! Class-path wildcards: `folder/*` stands for the jars in that folder.

use std::fs;
use std::path::Path;

pub fn expand_wildcards(class_path: &str) -> String {
    let entries = class_path.split(':').map(|entry| jars_matching(entry).unwrap_or_else(|| entry.to_owned()));
    entries.collect::<Vec<_>>().join(":")
}

/// `None` leaves the entry as it is, which `java` also does with a wildcard that matches nothing.
fn jars_matching(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    if Path::new(entry).exists() {
        return None;
    }
    // The folder's own order, unsorted: where two jars hold one class, the same one wins as under `java`.
    let jars: Vec<String> = fs::read_dir(Path::new(".").join(folder))
        .ok()?
        .filter_map(|file| file.ok()?.file_name().into_string().ok())
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    (!jars.is_empty()).then(|| jars.join(":"))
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
        let expanded = expand_wildcards(&format!("first:{folder}/*"));
        let mut entries: Vec<_> = expanded.split(':').collect();
        entries[1..].sort_unstable();
        assert_eq!(entries, ["first", &format!("{folder}/a.jar"), &format!("{folder}/b.JAR")]);
    }

    #[test]
    fn other_entries_stay() {
        let class_path = ":no/such/folder/*:lib*:*.jar:";
        assert_eq!(expand_wildcards(class_path), class_path);
    }
}
