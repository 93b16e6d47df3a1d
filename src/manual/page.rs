//! The manual page, in the macros of man(7).

use super::definitions::{NOTES, SECTIONS, SUMMARY, USAGES, VARIABLES};
use super::{COMMAND, synopsis};

const DESCRIPTION: &str = "\
It takes the place of java(1), and runs the class library of an installed OpenJDK 17, 21 or 25. Checked classes, \
profiles and compiled code are kept in a cache, so that a program's later runs are faster. Everything after the main \
class, jar, module or source file goes to the program.";
const EXIT_STATUS: &str = "That of the program, or 1 if it could not be started or ended with an uncaught exception.";

pub fn roff() -> String {
    let version = env!("CARGO_PKG_VERSION");
    let mut page = format!(".TH {} 1 \"\" \"{COMMAND} {version}\"\n.nh\n.ad l\n", COMMAND.to_uppercase());
    page += &format!(".SH NAME\n{}\n.SH SYNOPSIS\n.nf\n", escaped(&format!("{COMMAND} - {SUMMARY}")));
    page.extend(USAGES.map(|usage| format!("{}\n", typed(&format!("{COMMAND} {usage}")))));
    page += &format!(".fi\n.SH DESCRIPTION\n{}\n.SH OPTIONS\n", escaped(DESCRIPTION));
    page.extend(NOTES.map(|note| format!("{}\n", escaped(note))));
    for (title, definitions) in SECTIONS {
        page += &format!(".SS {title}\n");
        page.extend(definitions.iter().map(|definition| item(&synopsis(definition), definition.meaning)));
    }
    page += ".SH ENVIRONMENT\n";
    page.extend(VARIABLES.iter().map(|(name, meaning)| item(name, meaning)));
    page + &format!(".SH EXIT STATUS\n{EXIT_STATUS}\n.SH SEE ALSO\n.BR java (1)\n")
}

fn item(subject: &str, meaning: &str) -> String {
    format!(".TP\n{}\n{}\n", typed(subject), escaped(meaning))
}

/// In bold, with its placeholders in italics.
fn typed(text: &str) -> String {
    format!(r"\fB{}\fR", escaped(text).replace('<', r"\fI").replace('>', r"\fB"))
}

/// Keeps the characters as they are typed, so that they can be searched for and copied.
fn escaped(text: &str) -> String {
    text.replace('-', r"\-").replace('\'', r"\(aq").replace('~', r"\(ti")
}
