//! The launcher's own options, and the point where options end and the program begins.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use rjvm_jdk::{Program, Stream};

use crate::argument_files::Arguments;
use crate::class_path::expand_wildcards;
use crate::{Error, HELP, prefixed};

/// The variable whose words come before the command line's.
pub const VARIABLE: &str = "JDK_JAVA_OPTIONS";
pub const CLASS_PATH: &str = "-Djava.class.path=";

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
    ("--patch-module", &[], "modules to be specified"),
    ("--enable-native-access", &[], "modules to be specified"),
    ("--describe-module", &["-d"], "module name"),
    ("--source", &[], "source version"),
    ("--java-home", &[], "a JDK's folder"),
    ("--make-home", &[], "a folder"),
    ("--generate", &[], "man, bash, zsh or fish"),
];

#[derive(Clone, Copy)]
enum Word {
    Jar,
    DisableFiles,
    DryRun,
    ListModules,
    ValidateModules,
    ShowVersion(Stream),
    /// Answered without reading any further.
    Version(Stream),
    Answer(Answer),
    /// Stands for this option of the VM.
    Alias(&'static str),
    /// Chooses one of HotSpot's builds.
    Ignored,
}

/// What can be done without starting the JDK.
#[derive(Clone, Copy)]
pub enum Answer {
    Help(Stream),
    FullVersion(Stream),
    InternalVersion,
    CacheInfo,
    CacheClear,
}

const WORDS: &[(&str, Word)] = &[
    ("-jar", Word::Jar),
    ("--disable-@files", Word::DisableFiles),
    ("--dry-run", Word::DryRun),
    ("--list-modules", Word::ListModules),
    ("--validate-modules", Word::ValidateModules),
    ("-showversion", Word::ShowVersion(Stream::Stderr)),
    ("--show-version", Word::ShowVersion(Stream::Stdout)),
    ("-version", Word::Version(Stream::Stderr)),
    ("--version", Word::Version(Stream::Stdout)),
    ("-fullversion", Word::Answer(Answer::FullVersion(Stream::Stderr))),
    ("--full-version", Word::Answer(Answer::FullVersion(Stream::Stdout))),
    ("-Xinternalversion", Word::Answer(Answer::InternalVersion)),
    ("--cache-info", Word::Answer(Answer::CacheInfo)),
    ("--cache-clear", Word::Answer(Answer::CacheClear)),
    ("-h", Word::Answer(Answer::Help(Stream::Stderr))),
    ("-?", Word::Answer(Answer::Help(Stream::Stderr))),
    ("-X", Word::Answer(Answer::Help(Stream::Stderr))),
    ("-help", Word::Answer(Answer::Help(Stream::Stderr))),
    ("--help", Word::Answer(Answer::Help(Stream::Stdout))),
    ("--help-extra", Word::Answer(Answer::Help(Stream::Stdout))),
    ("--show-module-resolution", Word::Alias("-Djdk.module.showModuleResolution=true")),
    ("-Xdiag", Word::Alias("-Dsun.java.launcher.diag=true")),
    ("-noverify", Word::Alias("-Xverify:none")),
    ("-verify", Word::Alias("-Xverify:all")),
    ("-verifyremote", Word::Alias("-Xverify:remote")),
    ("-verbosegc", Word::Alias("-verbose:gc")),
    ("-noclassgc", Word::Alias("-Xnoclassgc")),
    ("-debug", Word::Alias("-Xdebug")),
    ("-server", Word::Ignored),
    ("-client", Word::Ignored),
    ("-d64", Word::Ignored),
];

const SHOW_SETTINGS: &str = "-XshowSettings";

/// The spellings that are read here, for suggestions.
pub fn names() -> impl Iterator<Item = &'static str> {
    let with_value = WITH_VALUE.iter().flat_map(|(name, aliases, _)| aliases.iter().chain([name]).copied());
    with_value.chain(WORDS.iter().map(|&(word, _)| word)).chain([SHOW_SETTINGS])
}

pub enum Goal {
    Answer(Answer),
    Generate(OsString),
    MakeHome(PathBuf),
    Run(Program),
}

#[derive(Default)]
pub struct CommandLine {
    /// As `java` hands them to its VM, each in one word.
    pub vm_options: Vec<OsString>,
    pub java_home: Option<PathBuf>,
    pub show_settings: Option<String>,
    pub show_version: Option<Stream>,
    pub dry_run: bool,
    new_home: Option<PathBuf>,
    is_jar: bool,
    is_source: bool,
    /// A report about modules, which takes the program's place.
    report: Option<Program>,
}

impl CommandLine {
    /// Reads the words of [`VARIABLE`], which may choose neither the program nor something to do in its place.
    pub fn read_variable(&mut self, arguments: &mut Arguments) -> Result<(), Error> {
        while let Some(option) = arguments.next_expanded()? {
            if !option.starts_with("-") {
                return Err(Error::MainClassInVariable(VARIABLE));
            }
            let is_allowed = !["-m", "--module"].iter().any(|name| option == *name)
                && self.read_option(&option, arguments)?.is_none()
                && !(self.is_jar || self.dry_run || self.new_home.is_some());
            if !is_allowed {
                return Err(Error::NotAllowedInVariable(option.display().to_string(), VARIABLE));
            }
        }
        Ok(())
    }

    /// Reads options up to the main class, jar, module or source file. What follows that is the program's.
    pub fn read(&mut self, arguments: &mut Arguments) -> Result<Goal, Error> {
        let inherited_options = self.vm_options.len();
        let program = loop {
            match arguments.next_expanded()? {
                Some(option) if option.starts_with("-") => match self.read_option(&option, arguments)? {
                    Some(Goal::Run(program)) => break program,
                    Some(answer) => return Ok(answer),
                    None => {}
                },
                Some(main) => break self.program(main, arguments.take_rest())?,
                None if self.is_jar => {
                    return Err(Error::MissingValue { option: "-jar".into(), what: "jar file specification" });
                }
                None => break Program::Missing { usage: &HELP },
            }
        };
        let has_options = self.vm_options.len() > inherited_options || self.dry_run;
        match (self.new_home.take(), self.report.take().unwrap_or(program)) {
            (None, program) => Ok(Goal::Run(program)),
            (Some(home), Program::Missing { .. }) if !has_options => Ok(Goal::MakeHome(home)),
            (Some(_), _) => Err(Error::Conflict("--make-home", "a program or options other than --java-home")),
        }
    }

    /// Gives the goal if this option settles it.
    fn read_option(&mut self, option: &OsStr, arguments: &mut Arguments) -> Result<Option<Goal>, Error> {
        if let Some(&(_, word)) = WORDS.iter().find(|(word, _)| option == *word) {
            return Ok(self.read_word(word, arguments));
        }
        match with_value(option, arguments)? {
            Some(("--module", _)) if self.is_source => return Err(Error::Conflict("--module", "--source")),
            Some(("--module", name)) => {
                let module = name.split_once("/").map_or(&*name, |(module, _)| module);
                self.vm_options.push(prefixed("-Djdk.module.main=", module));
                return Ok(Some(Goal::Run(Program::Module { name, arguments: arguments.take_rest() })));
            }
            Some(("--class-path", path)) => self.set_class_path(&expand_wildcards(&path)),
            Some(("--describe-module", name)) => self.report = Some(Program::DescribeModule { name }),
            Some(("--java-home", home)) => self.java_home = Some(home.into()),
            Some(("--make-home", home)) => self.new_home = Some(home.into()),
            Some(("--generate", kind)) => return Ok(Some(Goal::Generate(kind))),
            Some(("--source", release)) => {
                self.is_source = true;
                self.vm_options.push(prefixed("-Djdk.internal.javac.source=", release));
            }
            Some((name, value)) => self.vm_options.push(prefixed(&format!("{name}="), value)),
            None if option.split(":").next().is_some_and(|name| name == SHOW_SETTINGS) => {
                self.show_settings = Some(option.display().to_string());
            }
            None => self.vm_options.push(option.to_owned()),
        }
        Ok(None)
    }

    fn read_word(&mut self, word: Word, arguments: &mut Arguments) -> Option<Goal> {
        match word {
            Word::Jar => self.is_jar = true,
            Word::DisableFiles => arguments.stop_expanding(),
            Word::DryRun => self.dry_run = true,
            Word::ListModules => self.report = Some(Program::ListModules),
            Word::ValidateModules => {
                self.vm_options.push("-Djdk.module.validation=true".into());
                self.report = Some(Program::Nothing);
            }
            Word::ShowVersion(stream) => self.show_version = Some(stream),
            Word::Version(stream) => {
                self.show_version = Some(stream);
                return Some(Goal::Run(Program::Nothing));
            }
            Word::Answer(answer) => return Some(Goal::Answer(answer)),
            Word::Alias(option) => self.vm_options.push(option.into()),
            Word::Ignored => {}
        }
        None
    }

    fn set_class_path(&mut self, path: &OsStr) {
        self.vm_options.push(prefixed(CLASS_PATH, path));
    }

    fn program(&mut self, main: OsString, mut arguments: Vec<OsString>) -> Result<Program, Error> {
        if self.is_jar && self.is_source {
            Err(Error::Conflict("-jar", "--source"))
        } else if self.is_jar {
            File::open(&main).map_err(|cause| Error::JarInaccessible { path: main.clone().into(), cause })?;
            self.set_class_path(&main);
            Ok(Program::Jar { path: main.into(), arguments })
        } else if self.is_source || main.as_encoded_bytes().ends_with(b".java") && Path::new(&main).exists() {
            // The source file may use any module, not only those that the compiler requires.
            self.vm_options.push("--add-modules=ALL-DEFAULT".into());
            arguments.insert(0, main);
            Ok(Program::Source { arguments })
        } else {
            Ok(Program::Class { name: main, arguments })
        }
    }
}

/// The long name and the value of `option`, if it is one of [`WITH_VALUE`].
fn with_value(option: &OsStr, arguments: &mut Arguments) -> Result<Option<(&'static str, OsString)>, Error> {
    let (spelled, attached) = match option.split_once("=") {
        Some((name, value)) if name.starts_with("--") => (name, Some(value.to_owned())),
        _ => (option, None),
    };
    let is_spelled = |name: &&str| spelled == *name;
    let Some(&(name, _, what)) =
        WITH_VALUE.iter().find(|(name, short, _)| is_spelled(name) || short.iter().any(is_spelled))
    else {
        return Ok(None);
    };
    let value = match attached {
        Some(value) => Some(value),
        None => arguments.next_expanded()?.filter(|value| !value.starts_with("-")),
    };
    match value {
        Some(value) if !value.is_empty() || name == "--class-path" => Ok(Some((name, value))),
        _ => Err(Error::MissingValue { option: spelled.display().to_string(), what }),
    }
}
