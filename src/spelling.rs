//! `java`'s spellings of options, rewritten as the `--name=value` that clap reads, and the point where options end.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rjvm_jdk::Program;

use crate::argument_files::Arguments;
use crate::{Error, tuning};

/// Options whose value may be the next argument: the long name, its aliases, and what the value is.
const WITH_VALUE: &[(&str, &[&str], &str)] = &[
    ("--class-path", &["-cp", "-classpath"], "class path specification"),
    ("--module", &["-m"], "module name"),
    ("--module-path", &["-p"], "module path specification"),
    ("--upgrade-module-path", &[], "module path specification"),
    ("--add-modules", &[], "modules to be specified"),
    ("--limit-modules", &[], "modules to be specified"),
    ("--add-exports", &[], "modules to be specified"),
    ("--add-opens", &[], "modules to be specified"),
    ("--add-reads", &[], "modules to be specified"),
    ("--enable-native-access", &[], "modules to be specified"),
    ("--source", &[], "source version"),
    ("--java-home", &[], "a JDK's folder"),
];

/// Long options that clap reads as they are typed.
const VERBATIM: &[&str] = &[
    "--enable-preview",
    "--illegal-native-access",
    "--sun-misc-unsafe-memory-access",
    "--print-ir",
    "--print-compilation",
    "--stats",
    "--stress",
    "--verify-heap",
];

/// Options that are one fixed word.
const WORDS: &[(&str, &str)] = &[
    ("-Xint", "--mode=interpret"),
    ("-Xmixed", "--mode=mixed"),
    ("-Xcomp", "--mode=compile"),
    ("-Xbatch", "--batch"),
    ("-Xverify", "--verify=all"),
    ("-Xverify:all", "--verify=all"),
    ("-Xverify:remote", "--verify=remote"),
    ("-Xverify:none", "--verify=none"),
    ("-noverify", "--verify=none"),
    ("-ea", "--assertions=true"),
    ("-enableassertions", "--assertions=true"),
    ("-da", "--assertions=false"),
    ("-disableassertions", "--assertions=false"),
    ("-esa", "--system-assertions=true"),
    ("-enablesystemassertions", "--system-assertions=true"),
    ("-dsa", "--system-assertions=false"),
    ("-disablesystemassertions", "--system-assertions=false"),
];

/// Options whose value is the rest of the word.
const PREFIXES: &[(&str, &str)] = &[
    ("-D", "--define="),
    ("-Xmx", "--max-heap="),
    ("-XX:MaxHeapSize=", "--max-heap="),
    ("-Xms", "--initial-heap="),
    ("-XX:InitialHeapSize=", "--initial-heap="),
    ("-Xss", "--stack-size="),
    ("-ea:", "--assertion-rule=+"),
    ("-enableassertions:", "--assertion-rule=+"),
    ("-da:", "--assertion-rule=-"),
    ("-disableassertions:", "--assertion-rule=-"),
];

pub enum Goal {
    Help { to_stdout: bool },
    Run(Program),
}

/// The options of a command line, in two spellings.
#[derive(Default)]
pub struct Spellings {
    pub for_clap: Vec<String>,
    /// As HotSpot's launcher hands them to its VM. The JDK's source launcher reads these.
    pub for_jdk: Vec<String>,
}

impl Spellings {
    fn add_long(&mut self, name: &str, value: &str) {
        let option = format!("{name}={value}");
        match name {
            "--class-path" | "--java-home" => {}
            "--source" => self.for_jdk.push(format!("-Djdk.internal.javac.source={value}")),
            _ => self.for_jdk.push(option.clone()),
        }
        self.for_clap.push(option);
    }

    fn add_word(&mut self, option: String) -> Result<(), Error> {
        if let Some(respelled) = respell(&option) {
            self.for_clap.push(respelled);
        } else if !tuning::is_ignored(&option) {
            return Err(match option.strip_prefix("-XX:") {
                Some(flag) => Error::UnknownVmOption(flag.trim_start_matches(['+', '-']).to_owned()),
                None => Error::UnknownOption(option),
            });
        }
        self.for_jdk.push(option);
        Ok(())
    }
}

fn respell(option: &str) -> Option<String> {
    if VERBATIM.contains(&option.split_once('=').map_or(option, |(name, _)| name)) {
        return Some(option.to_owned());
    }
    if let Some((_, long)) = WORDS.iter().find(|(word, _)| *word == option) {
        return Some((*long).to_owned());
    }
    PREFIXES.iter().find_map(|(prefix, long)| Some(format!("{long}{}", option.strip_prefix(prefix)?)))
}

/// Reads options up to the main class, jar, module or source file. What follows that is the program's.
pub fn split(mut arguments: Arguments) -> Result<(Spellings, Goal), Error> {
    let mut options = Spellings::default();
    let (mut is_jar, mut is_source) = (false, false);
    let main = loop {
        let Some(argument) = arguments.next_expanded()? else {
            let no_jar = || Error::MissingValue { option: "-jar".into(), what: "jar file specification" };
            return Err(if is_jar { no_jar() } else { Error::NothingToRun });
        };
        if !argument.as_bytes().starts_with(b"-") {
            break argument;
        }
        let option = unicode(argument)?;
        match option.as_str() {
            "-h" | "-?" | "-help" | "--help" => return Ok((options, Goal::Help { to_stdout: option == "--help" })),
            "-version" | "--version" => {
                return Ok((options, Goal::Run(Program::Version { to_stdout: option == "--version" })));
            }
            "-jar" => is_jar = true,
            "--disable-@files" => arguments.stop_expanding(),
            _ => match with_value(&option, &mut arguments)? {
                Some(("--module", _)) if is_source => return Err(Error::Conflict("--module", "--source")),
                Some(("--module", name)) => {
                    return Ok((options, Goal::Run(Program::Module { name, arguments: arguments.into_rest() })));
                }
                Some((name, value)) => {
                    is_source |= name == "--source";
                    options.add_long(name, &value);
                }
                None => options.add_word(option)?,
            },
        }
    };
    let mut arguments = arguments.into_rest();
    let program = if is_jar && is_source {
        return Err(Error::Conflict("-jar", "--source"));
    } else if is_jar {
        Program::Jar { path: main.into(), arguments }
    } else if is_source || main.as_bytes().ends_with(b".java") && Path::new(&main).exists() {
        // The source file may use any module, not only those that the compiler requires.
        options.add_long("--add-modules", "ALL-DEFAULT");
        arguments.insert(0, main);
        Program::Source { arguments }
    } else {
        Program::Class { name: unicode(main)?, arguments }
    };
    Ok((options, Goal::Run(program)))
}

/// The long name and the value of `option`, if it is one of [`WITH_VALUE`].
fn with_value(option: &str, arguments: &mut Arguments) -> Result<Option<(&'static str, String)>, Error> {
    let (spelled, attached) = match option.split_once('=') {
        Some((name, value)) if name.starts_with("--") => (name, Some(value.to_owned())),
        _ => (option, None),
    };
    let Some(&(name, _, what)) =
        WITH_VALUE.iter().find(|(name, short, _)| *name == spelled || short.contains(&spelled))
    else {
        return Ok(None);
    };
    let value = match attached {
        Some(value) => Some(value),
        None => arguments.next_expanded()?.map(unicode).transpose()?.filter(|value| !value.starts_with('-')),
    };
    match value {
        Some(value) if !value.is_empty() || name == "--class-path" => Ok(Some((name, value))),
        _ => Err(Error::MissingValue { option: spelled.to_owned(), what }),
    }
}

fn unicode(argument: OsString) -> Result<String, Error> {
    argument.into_string().map_err(|argument| Error::NotUnicode(argument.to_string_lossy().into_owned()))
}
