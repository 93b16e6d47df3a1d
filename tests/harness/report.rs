//! What a failed comparison prints.

use std::ffi::OsStr;
use std::process::Command;

use libtest_mimic::Failed;
use similar::TextDiff;

use crate::common::Outcome;

const MAX_LINES: usize = 40;

pub fn failure(problem: &str, command: &Command, outcome: &Outcome) -> Failed {
    let (ending, stderr) = (outcome.ending(), abridged(&outcome.stderr));
    format!("{problem}\nended with {ending}\nstderr:\n{stderr}\nreplay:\n{}", shell_line(command)).into()
}

pub fn difference(expected: &str, actual: &str) -> String {
    let diff = TextDiff::from_lines(expected, actual);
    abridged(&diff.unified_diff().context_radius(2).header("HotSpot", "rjvm-jit").to_string())
}

fn abridged(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    match lines.len().checked_sub(MAX_LINES) {
        Some(hidden @ 1..) => format!("{}\n... and {hidden} more lines", lines[..MAX_LINES].join("\n")),
        _ => lines.join("\n"),
    }
}

fn shell_line(command: &Command) -> String {
    let variables =
        command.get_envs().filter_map(|(name, value)| Some(format!("{}={}", name.display(), quoted(value?))));
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(quoted);
    variables.chain(words).collect::<Vec<_>>().join(" ")
}

fn quoted(word: &OsStr) -> String {
    let word = word.to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_=+/.,:".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
