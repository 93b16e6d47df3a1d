//! What a whole command line asks for.

use std::env;
use std::ffi::OsString;

use rjvm_jdk::Program;
use rjvm_vm::options::{Assertions, ExecutionMode, Options};

use crate::argument_files::Arguments;
use crate::flags::Flags;
use crate::properties::system_properties;
use crate::spelling::{self, Goal};
use crate::{Error, jdk};

/// What the launcher reads besides its arguments.
pub struct Environment {
    pub class_path: Option<String>,
    pub jdks: jdk::Search,
}

impl Environment {
    pub fn current() -> Self {
        let class_path = env::var_os("CLASSPATH").map(|path| path.to_string_lossy().into_owned());
        Self { class_path, jdks: jdk::Search::from_environment() }
    }
}

#[derive(Debug)]
pub enum Request {
    Help { to_stdout: bool },
    Run(Box<Options>, Program),
}

impl Request {
    /// `arguments` does not include the executable's own name.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>, environment: &Environment) -> Result<Self, Error> {
        let (spellings, goal) = spelling::split(Arguments::new(arguments))?;
        let program = match goal {
            Goal::Help { to_stdout } => return Ok(Self::Help { to_stdout }),
            Goal::Run(program) => program,
        };
        let flags = Flags::read(&spellings.for_clap)?;
        if flags.initial_heap.zip(flags.max_heap).is_some_and(|(initial, max)| initial > max) {
            let message = "Initial heap size set to a larger value than the maximum heap size";
            return Err(Error::InvalidValue(message.to_owned()));
        }
        let jdk = environment.jdks.find(flags.java_home.as_deref())?;
        let mode = flags.mode.unwrap_or_default();
        let stress = flags.stress.unwrap_or_default();
        let options = Options {
            properties: system_properties(&flags, &program, environment.class_path.as_deref(), jdk.release),
            jdk,
            input_arguments: spellings.for_jdk,
            max_heap: flags.max_heap,
            initial_heap: flags.initial_heap.filter(|&size| size != 0),
            stack_size: flags.stack_size.filter(|&size| size != 0),
            mode,
            batch: flags.batch || mode == ExecutionMode::Compile,
            verify: flags.verify.unwrap_or_default(),
            enable_preview: flags.enable_preview,
            assertions: Assertions {
                user_default: flags.assertions,
                system_default: flags.system_assertions,
                rules: flags.assertion_rule,
            },
            print_ir: flags.print_ir,
            print_compilation: flags.print_compilation,
            stats: flags.stats,
            stress,
            verify_heap: flags.verify_heap || stress.gc,
            log: Vec::new(),
        };
        Ok(Self::Run(Box::new(options), program))
    }
}

#[cfg(test)]
mod tests;
