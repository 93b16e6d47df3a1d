//! Options kept as one text: in an environment variable, or in a file that an `-XX:` option names.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt as _, OsStringExt};

use clap_lex::OsStrExt;

use crate::{Error, prefixed};

/// The words of a variable, which is announced because it acts on a command line from afar.
pub fn of_variable(announcement: &str, name: &str, value: Option<&OsStr>) -> Result<Vec<OsString>, Error> {
    let Some(value) = value else { return Ok(Vec::new()) };
    eprintln!("{announcement} {name}: {}", value.display());
    split(value.as_bytes()).ok_or_else(|| Error::UnmatchedQuote(format!("environment variable {name}")))
}

/// Replaces each `-XX:VMOptionsFile` with its options. Those of `-XX:Flags` go first, so that any other overrides them.
pub fn expand_files(options: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Error> {
    let mut expanded = Vec::new();
    for option in options {
        if let Some(path) = option.strip_prefix("-XX:VMOptionsFile=") {
            expanded.extend(of_file(path, |_| true)?);
            continue;
        }
        if let Some(path) = option.strip_prefix("-XX:Flags=") {
            let flags = of_file(path, |line| !line.trim_ascii_start().starts_with(b"#"))?;
            expanded.splice(..0, flags.into_iter().map(|flag| prefixed("-XX:", flag)));
        }
        expanded.push(option);
    }
    Ok(expanded)
}

fn of_file(path: &OsStr, keeps_line: fn(&&[u8]) -> bool) -> Result<Vec<OsString>, Error> {
    let text = fs::read(path).map_err(|cause| Error::ArgumentFile { path: path.into(), cause })?;
    let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').filter(keeps_line).collect();
    split(&lines.concat()).ok_or_else(|| Error::UnmatchedQuote(path.display().to_string()))
}

/// White space separates words and quotes protect it. There are no escapes. `None` if a quote is left open.
fn split(text: &[u8]) -> Option<Vec<OsString>> {
    let mut words = Vec::new();
    let mut current: Option<Vec<u8>> = None;
    let mut quote = None;
    for &byte in text {
        match (byte, quote) {
            (_, Some(closing)) if byte == closing => quote = None,
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, None) if byte.is_ascii_whitespace() => words.extend(current.take().map(OsString::from_vec)),
            _ => current.get_or_insert_default().push(byte),
        }
    }
    words.extend(current.map(OsString::from_vec));
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_protect_white_space_and_each_other() {
        assert_eq!(split(br#" -Da="x y"z  'it"s' c\d#e"#).unwrap(), ["-Da=x yz", "it\"s", "c\\d#e"]);
        assert_eq!(split(b"-Da=it's"), None);
    }
}
