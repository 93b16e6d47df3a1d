//! Parsing and running a diagnostic command's line, as `jcmd` and the `DiagnosticCommand` bean send it.

use std::ffi::CStr;
use std::fmt::Write;

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::threads::Thread;

use super::catalogue::COMMANDS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The VM's own user, through the attach socket.
    Tool,
    /// Perhaps a remote client, who may not run the commands that write files or load code.
    Bean,
}

/// Its texts are also handed to C.
pub struct Command {
    pub name: &'static CStr,
    pub description: &'static CStr,
    pub impact: &'static CStr,
    /// Those given by position come first.
    pub parameters: &'static [Parameter],
    pub(super) is_only_for_tools: bool,
    pub(super) run: fn(&mut Thread, &Arguments) -> Result<String>,
}

pub struct Parameter {
    pub name: &'static CStr,
    pub kind: Kind,
    pub description: &'static CStr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Given by position.
    Required,
    Optional,
    /// `name`, `name=true` or `name=false`.
    Switch,
    /// `name=value`. A name that ends in a dot stands for all that begin with it.
    Setting,
}

pub(super) struct Arguments {
    pub caller: Caller,
    pub values: Vec<(String, String)>,
}

impl Arguments {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn required(&self, name: &str) -> &str {
        self.get(name).expect("parsing has seen to it")
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.get(switch) == Some("true")
    }
}

pub fn text(text: &'static CStr) -> &'static str {
    text.to_str().expect("commands are described in ASCII")
}

pub fn all(caller: Caller) -> impl Iterator<Item = &'static Command> {
    COMMANDS.iter().filter(move |command| caller == Caller::Tool || !command.is_only_for_tools)
}

pub fn find(thread: &mut Thread, caller: Caller, name: &str) -> Result<&'static Command> {
    all(caller).find(|command| text(command.name) == name).ok_or_else(|| {
        let reason =
            if name.starts_with("JFR.") { "rjvm-jit has no Flight Recorder" } else { "`help` lists those that exist" };
        thread.throw(Exception::IllegalArgumentException, format_args!("Unknown diagnostic command {name}: {reason}"))
    })
}

pub fn run(thread: &mut Thread, caller: Caller, line: &str) -> Result<String> {
    let words = split(line);
    let (name, rest) = words.split_first().map_or(("help", &[][..]), |(name, rest)| (name, rest));
    let command = find(thread, caller, name)?;
    if matches!(rest, [only] if ["-h", "-help", "--help"].contains(&only.as_str())) {
        return Ok(command.help());
    }
    let values = command.parse(rest).map_err(|message| thread.throw(Exception::IllegalArgumentException, message))?;
    (command.run)(thread, &Arguments { caller, values })
}

/// Quotes keep blanks within a word.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for character in line.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _) if character.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().expect("there is always a word").push(character),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

impl Parameter {
    fn is_positional(&self) -> bool {
        matches!(self.kind, Kind::Required | Kind::Optional)
    }

    fn is_option_named(&self, name: &str) -> bool {
        let own = text(self.name);
        !self.is_positional() && (own == name || own.ends_with('.') && name.starts_with(own))
    }
}

impl Command {
    fn parse(&self, words: &[String]) -> std::result::Result<Vec<(String, String)>, String> {
        let mut positions = self.parameters.iter().filter(|parameter| parameter.is_positional());
        let mut values = Vec::new();
        for word in words {
            let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let option = self.parameters.iter().find(|parameter| parameter.is_option_named(name));
            let (name, value) = match (option.map(|option| option.kind), value) {
                (Some(Kind::Switch), None | Some("true" | "false")) => (name, value.unwrap_or("true")),
                (Some(Kind::Switch), _) => return Err(format!("{name} is true or false")),
                (Some(_), value) => (name, value.ok_or_else(|| format!("{name} needs a value"))?),
                (None, _) => match positions.next().filter(|_| !word.starts_with('-')) {
                    Some(parameter) => (text(parameter.name), word.as_str()),
                    None => return Err(format!("Unknown argument '{word}' in diagnostic command.")),
                },
            };
            values.push((name.to_owned(), value.to_owned()));
        }
        match positions.find(|parameter| parameter.kind == Kind::Required) {
            Some(missing) => Err(format!("The argument '{}' is mandatory.", text(missing.name))),
            None => Ok(values),
        }
    }

    pub(super) fn help(&self) -> String {
        let [name, description, impact] = [self.name, self.description, self.impact].map(text);
        let mut help = format!("{name}\n{description}\n\nImpact: {impact}\n\nSyntax: {name}");
        let mut details = String::new();
        for parameter in self.parameters {
            let name = text(parameter.name);
            let _ = match parameter.kind {
                Kind::Required => write!(help, " <{name}>"),
                Kind::Optional => write!(help, " [<{name}>]"),
                Kind::Switch => write!(help, " [{name}]"),
                Kind::Setting => write!(help, " [{name}=<value>]"),
            };
            let _ = writeln!(details, "\t{name}: {}", text(parameter.description));
        }
        format!("{help}\n{details}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> std::result::Result<String, String> {
        let command = COMMANDS.iter().find(|command| command.name == c"GC.heap_dump").unwrap();
        command.parse(&split(line)).map(|values| format!("{values:?}"))
    }

    #[test]
    fn options_and_positions_mix() {
        assert_eq!(parse("-gz=2  'a b=c' -all").unwrap(), r#"[("-gz", "2"), ("filename", "a b=c"), ("-all", "true")]"#);
    }

    #[test]
    fn a_wrong_argument_is_named() {
        assert_eq!(parse("-all").unwrap_err(), "The argument 'filename' is mandatory.");
        assert_eq!(parse("-al a").unwrap_err(), "Unknown argument '-al' in diagnostic command.");
        assert_eq!(parse("a -all=1").unwrap_err(), "-all is true or false");
        assert_eq!(parse("a -gz").unwrap_err(), "-gz needs a value");
    }
}
