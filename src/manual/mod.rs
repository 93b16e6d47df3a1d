//! What rjvm-jit says about its own options: `--help`, the manual page, and completions for shells.

mod completions;
mod definitions;
mod page;

use std::ffi::OsStr;
use std::sync::LazyLock;

use self::definitions::{Definition, NOTES, SECTIONS, USAGES, VARIABLES};
use crate::Error;

const COMMAND: &str = "rjvm-jit";

/// What `--help` prints.
pub static HELP: LazyLock<String> = LazyLock::new(|| {
    let mut text = format!("Usage: {}\n", USAGES.map(|usage| format!("{COMMAND} {usage}")).join("\n       "));
    for (title, definitions) in SECTIONS {
        text += &format!("\n{title}:\n");
        text.extend(definitions.iter().map(|definition| help_row(&synopsis(definition), definition.meaning)));
    }
    text += "\nEnvironment:\n";
    text.extend(VARIABLES.iter().map(|(name, meaning)| help_row(name, meaning)));
    format!("{text}\n{}\n", NOTES.join("\n"))
});

/// The text that `--generate` prints for `kind`.
pub fn generate(kind: &OsStr) -> Result<String, Error> {
    match kind.to_str() {
        Some("man") => Ok(page::roff()),
        Some("bash") => Ok(completions::bash()),
        Some("zsh") => Ok(completions::zsh()),
        Some("fish") => Ok(completions::fish()),
        _ => Err(Error::MissingValue { option: "--generate".into(), what: "man, bash, zsh or fish" }),
    }
}

fn synopsis(definition: &Definition) -> String {
    definition.names().collect::<Vec<_>>().join(", ") + definition.value
}

fn help_row(subject: &str, meaning: &str) -> String {
    const WIDTH: usize = 28;
    if subject.len() < WIDTH {
        format!("  {subject:WIDTH$}{meaning}\n")
    } else {
        format!("  {subject}\n  {:WIDTH$}{meaning}\n", "")
    }
}

#[cfg(test)]
mod tests {
    use super::definitions::{self, Offer};
    use crate::spelling::{self, VERBATIM};
    use crate::{command_line, flags::Flags};

    #[test]
    fn the_parser_takes_every_option_and_every_word_that_is_offered() {
        for definition in definitions::all() {
            for name in definition.names().filter(|&name| command_line::names().all(|known| known != name)) {
                let joint = definition.joint();
                let respelled = |value| spelling::respell(&[format!("{name}{}{value}", joint.unwrap_or("")).into()]);
                match definition.offer() {
                    Offer::Words(words) => words.into_iter().for_each(|word| {
                        assert!(respelled(word).and_then(Flags::read).is_ok(), "{name} {word}");
                    }),
                    _ => assert!(respelled(joint.map_or("", |_| "1")).is_ok_and(|words| words.len() == 1), "{name}"),
                }
            }
        }
    }

    #[test]
    fn every_long_option_is_defined() {
        let obscure = ["--finalization", "--full-version", "--help-extra"];
        let defined: Vec<_> = definitions::all().flat_map(|definition| definition.names()).chain(obscure).collect();
        let long = command_line::names().chain(VERBATIM.iter().copied()).filter(|name| name.starts_with("--"));
        let missing: Vec<_> = long.filter(|name| !defined.contains(name)).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
