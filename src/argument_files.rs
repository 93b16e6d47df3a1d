//! `@file` arguments. They are expanded on demand, because those after the main class belong to the program.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::Error;

/// The arguments that the launcher has not yet read.
pub struct Arguments {
    /// What is left of the latest file. A file cannot name another file.
    from_file: VecDeque<OsString>,
    typed: VecDeque<OsString>,
    expand_files: bool,
}

impl Arguments {
    pub fn new(typed: impl IntoIterator<Item = OsString>) -> Self {
        Self { from_file: VecDeque::new(), typed: typed.into_iter().collect(), expand_files: true }
    }

    pub fn append(&mut self, typed: impl IntoIterator<Item = OsString>) {
        self.typed.extend(typed);
    }

    pub fn stop_expanding(&mut self) {
        self.expand_files = false;
    }

    pub fn next_expanded(&mut self) -> Result<Option<OsString>, Error> {
        while self.from_file.is_empty() {
            let Some(argument) = self.typed.pop_front() else { return Ok(None) };
            let name = match argument.as_bytes() {
                [b'@', name @ ..] if self.expand_files && !name.is_empty() => OsStr::from_bytes(name),
                _ => return Ok(Some(argument)),
            };
            if name.as_bytes().starts_with(b"@") {
                return Ok(Some(name.to_owned()));
            }
            let path = PathBuf::from(name);
            self.from_file = split(&fs::read(&path).map_err(|cause| Error::ArgumentFile { path, cause })?);
        }
        Ok(self.from_file.pop_front())
    }

    /// Everything that is left, unexpanded.
    pub fn take_rest(&mut self) -> Vec<OsString> {
        self.from_file.drain(..).chain(self.typed.drain(..)).collect()
    }
}

/// Splits a file into arguments: white space separates them, `#` starts a comment, and quotes protect both.
fn split(text: &[u8]) -> VecDeque<OsString> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut arguments = VecDeque::new();
    let mut current: Option<Vec<u8>> = None;
    let mut quote = None;
    // Windows editors begin a file with a byte-order mark.
    let mut bytes = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            // The end of a line also closes a quote that was left open.
            (b'\n' | b'\r', _) | (b' ' | b'\t' | b'\x0c', None) => {
                quote = None;
                arguments.extend(current.take().map(OsString::from_vec));
            }
            (b'#', None) => {
                // `java` drops a word that runs into a comment.
                current = None;
                while bytes.next_if(|byte| !is_line_end(byte)).is_some() {}
            }
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                current.get_or_insert_default();
            }
            (_, Some(closing)) if byte == closing => quote = None,
            (b'\\', Some(_)) if bytes.peek().is_some_and(is_line_end) => {
                while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
            }
            (b'\\', Some(_)) => current.get_or_insert_default().extend(bytes.next().map(unescape)),
            _ => current.get_or_insert_default().push(byte),
        }
    }
    arguments.extend(current.map(OsString::from_vec));
    arguments
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_on_white_space_and_skips_comments() {
        assert_eq!(split(b"-cp  a\t# note\r\nMain\n"), ["-cp", "a", "Main"]);
    }

    #[test]
    fn quotes_protect_and_escape() {
        assert_eq!(split(br#"-Da="x #y" 'it"s' "" "a\tb\\" c\d"#), ["-Da=x #y", "it\"s", "", "a\tb\\", "c\\d"]);
        assert_eq!(split(b"\"one:\\\n    two\" \"open\nnext"), ["one:two", "open", "next"]);
    }

    #[test]
    fn expands_only_what_is_asked_for() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "@nested first").unwrap();
        let reference = format!("@{}", file.path().display());
        let mut arguments = Arguments::new(["@@literal", &reference, "@later"].map(OsString::from));
        assert_eq!(arguments.next_expanded().unwrap().unwrap(), "@literal");
        assert_eq!(arguments.next_expanded().unwrap().unwrap(), "@nested");
        assert_eq!(arguments.take_rest(), ["first", "@later"]);
    }
}
