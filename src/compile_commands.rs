//! The two `-XX:CompileCommand`s that JMH's measurements rest on. The others only tune HotSpot.

use std::fs;
use std::path::Path;

/// The methods that `dontinline` and `blackhole` name, as patterns of `--print-ir`.
/// A call that is not inlined keeps its arguments alive, which is what a blackhole is for.
pub fn never_inlined(commands: &[String], file: Option<&Path>) -> Vec<String> {
    // HotSpot too goes on without a file that it cannot read.
    let text = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
    commands.iter().flat_map(|command| command.lines()).chain(text.lines()).filter_map(pattern).collect()
}

/// The method is `a/B.c`, `a.B::c` or `a/B c`. A signature after it is dropped, so overloads match too.
fn pattern(line: &str) -> Option<String> {
    let line = line.split(['(', '#']).next()?;
    let mut words = line.split([',', ' ', '\t']).filter(|word| !word.is_empty());
    let command = words.next()?.to_ascii_lowercase();
    let method = words.take_while(|&word| word != "true").collect::<Vec<_>>().join(".");
    matches!(&*command, "dontinline" | "blackhole").then(|| method.replace("::", ".").replace('/', "."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_spelling_and_passes_over_other_commands() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "quiet\n# dontinline,a/B.no\ninline,a/B.no\n\nblackhole,a/B.c*\ndontinline a/B d (I)V\n")
            .unwrap();
        let commands = ["DontInline,a.B::e".to_owned()];
        assert_eq!(never_inlined(&commands, Some(file.path())), ["a.B.e", "a.B.c*", "a.B.d"]);
    }
}
