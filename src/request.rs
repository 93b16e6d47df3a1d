//! What a whole command line asks for.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap_lex::OsStrExt;
use rjvm_jdk::{Launch, Program, Stream, VM_NAME};
use rjvm_vm::options::{Assertions, CacheOptions, Collector, ExecutionMode, HeapShares, Jdk, OnOutOfMemory, Options};

use crate::argument_files::Arguments;
use crate::class_path::expand_wildcards;
use crate::command_line::{self, Answer, CommandLine, Goal};
use crate::compile_commands::never_inlined;
use crate::flags::Flags;
use crate::home::Role;
use crate::{Error, HELP, cache_options, jdk, logging, manual, option_text, properties, spelling};

/// Variables with options for the VM, which come before and after all others.
const FIRST_OPTIONS: &str = "JAVA_TOOL_OPTIONS";
const LAST_OPTIONS: &str = "_JAVA_OPTIONS";

/// What the launcher reads besides its arguments.
#[derive(Default)]
pub struct Environment {
    pub class_path: Option<OsString>,
    pub launcher_options: Option<OsString>,
    pub first_vm_options: Option<OsString>,
    pub last_vm_options: Option<OsString>,
    pub jdks: jdk::Search,
    pub role: Option<Role>,
    pub cache: cache_options::Variables,
}

impl Environment {
    pub fn current() -> Self {
        Self {
            class_path: env::var_os("CLASSPATH"),
            launcher_options: env::var_os(command_line::VARIABLE),
            first_vm_options: env::var_os(FIRST_OPTIONS),
            last_vm_options: env::var_os(LAST_OPTIONS),
            jdks: jdk::Search::from_environment(),
            role: Role::current(),
            cache: cache_options::Variables::current(),
        }
    }

    /// Like any JDK's `java`, that of a made home takes no notice of `JAVA_HOME`.
    fn find_jdk(&self, java_home_option: Option<&Path>) -> Result<Jdk, Error> {
        match &self.role {
            Some(role) if java_home_option.is_none() => role.jdk(),
            _ => self.jdks.find(java_home_option),
        }
    }
}

#[derive(Debug)]
pub enum Request {
    Print(Stream, String),
    ClearCache(CacheOptions),
    MakeHome { home: PathBuf, jdk: Jdk, spelling: Option<PathBuf> },
    Run(Box<Options>, Launch),
}

impl Request {
    /// `arguments` does not include the executable's own name.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>, environment: &Environment) -> Result<Self, Error> {
        let mut arguments = arguments.into_iter().collect();
        let (mut variable, mut class_path) =
            (environment.launcher_options.as_deref(), environment.class_path.as_deref());
        if let Some(tool) = environment.role.as_ref().and_then(|role| role.tool) {
            arguments = tool.java_arguments(arguments, class_path.take(), &environment.find_jdk(None)?);
            variable = None;
        }
        let mut line = CommandLine::default();
        let mut words = Arguments::new(option_text::of_variable("NOTE: Picked up", command_line::VARIABLE, variable)?);
        line.read_variable(&mut words)?;
        words.append(arguments);
        let goal = line.read(&mut words)?;
        let find_jdk = || environment.find_jdk(line.java_home.as_deref());
        let program = match goal {
            Goal::Answer(answer) => return answer_for(answer, environment, find_jdk),
            Goal::Generate(kind) => return Ok(Self::Print(Stream::Stdout, manual::generate(&kind)?)),
            Goal::MakeHome(home) => {
                let named = line.java_home.as_ref().or(environment.jdks.java_home_variable.as_ref());
                return Ok(Self::MakeHome { home, jdk: find_jdk()?, spelling: named.cloned() });
            }
            Goal::Run(program) => program,
        };

        let vm_options = all_vm_options(line.vm_options, class_path, &program, environment)?;
        let flags = Flags::read(spelling::respell(&vm_options)?)?;
        if flags.log.iter().any(|option| option == "help") {
            return Ok(Self::Print(Stream::Stdout, logging::HELP.to_owned()));
        }
        if matches!(program, Program::Missing { .. }) && line.show_settings.is_none() && line.show_version.is_none() {
            return Err(Error::NothingToRun);
        }
        let management_agent = flags.starts_management_agent();
        let cache = environment.cache.options(flags.cache, flags.cache_fill, &program)?;
        let options = options(flags, vm_options, &program, find_jdk()?, cache)?;
        let CommandLine { show_settings, show_version, dry_run, .. } = line;
        Ok(Self::Run(Box::new(options), Launch { program, management_agent, show_settings, show_version, dry_run }))
    }
}

/// The options that a program gives to `JNI_CreateJavaVM`. They are the VM's alone, each in one word.
pub fn embedded_options(
    mut words: Vec<OsString>,
    ignores_unknown: bool,
    environment: &Environment,
) -> Result<(Options, Launch), Error> {
    const LAUNCHER: &str = "sun.java.launcher";
    let property = |name: &str| words.iter().rev().find_map(|word| word.strip_prefix(&format!("-D{name}=")));
    let is_from_launcher = property(LAUNCHER) == Some("SUN_STANDARD".as_ref());
    let launchers_jdk = || Some(env::current_exe().ok().filter(|_| is_from_launcher)?.parent()?.parent()?.to_owned());
    let jdk = match property("java.home").map(PathBuf::from).or_else(launchers_jdk) {
        Some(home) => jdk::open("java.home", &home)?,
        None => environment.jdks.find(None)?,
    };
    if ignores_unknown {
        words.insert(0, "-XX:+IgnoreUnrecognizedVMOptions".into());
    }
    let program = Program::Nothing;
    let vm_options = all_vm_options(words, environment.class_path.as_deref(), &program, environment)?;
    let flags = Flags::read(spelling::respell(&vm_options)?)?;
    let management_agent = flags.starts_management_agent();
    let cache = environment.cache.options(flags.cache, flags.cache_fill, &program)?;
    let mut options = Options { is_embedded: true, ..options(flags, vm_options, &program, jdk, cache)? };
    options.properties.retain(|(name, _)| is_from_launcher || name != LAUNCHER);
    Ok((options, Launch { program, management_agent, show_settings: None, show_version: None, dry_run: false }))
}

fn answer_for(
    answer: Answer,
    environment: &Environment,
    find_jdk: impl FnOnce() -> Result<Jdk, Error>,
) -> Result<Request, Error> {
    let cache = || environment.cache.options(None, false, &Program::Nothing);
    Ok(match answer {
        Answer::CacheInfo => Request::Print(Stream::Stdout, rjvm_vm::cache::describe(&cache()?)),
        Answer::CacheClear => Request::ClearCache(cache()?),
        Answer::Help(stream) => Request::Print(stream, HELP.to_owned()),
        Answer::FullVersion(Stream::Stdout) => {
            Request::Print(Stream::Stdout, format!("openjdk {}\n", find_jdk()?.version))
        }
        Answer::FullVersion(stream) => {
            Request::Print(stream, format!("openjdk full version \"{}\"\n", find_jdk()?.version))
        }
        Answer::InternalVersion => {
            let (own, jdk) = (env!("CARGO_PKG_VERSION"), find_jdk()?.version);
            Request::Print(Stream::Stdout, format!("{VM_NAME} ({own}) for linux-amd64 JRE ({jdk})\n"))
        }
    })
}

/// From every source, in the order in which they override each other.
fn all_vm_options(
    typed: Vec<OsString>,
    class_path: Option<&OsStr>,
    program: &Program,
    environment: &Environment,
) -> Result<Vec<OsString>, Error> {
    let first = option_text::of_variable("Picked up", FIRST_OPTIONS, environment.first_vm_options.as_deref())?;
    let last = option_text::of_variable("Picked up", LAST_OPTIONS, environment.last_vm_options.as_deref())?;
    let default = OsStr::new(if matches!(program, Program::Module { .. }) { "" } else { "." });
    let class_path = expand_wildcards(class_path.unwrap_or(default));
    let class_path = crate::prefixed(command_line::CLASS_PATH, class_path);
    option_text::expand_files(first.into_iter().chain([class_path]).chain(typed).chain(last))
}

fn options(
    flags: Flags,
    mut vm_options: Vec<OsString>,
    program: &Program,
    jdk: Jdk,
    cache: CacheOptions,
) -> Result<Options, Error> {
    if flags.initial_heap.zip(flags.max_heap).is_some_and(|(initial, max)| initial > max) {
        let message = "Initial heap size set to a larger value than the maximum heap size";
        return Err(Error::InvalidValue(message.to_owned()));
    }
    vm_options
        .retain(|option| !option.starts_with(command_line::CLASS_PATH) && !option.starts_with("-Dsun.java.launcher"));
    let mode = flags.mode.unwrap_or_default();
    let (inspect, attach) = (flags.inspect(), flags.attach());
    let pause_goal = flags.pause_goal.filter(|goal| !goal.is_zero());
    let stress = flags.stress.unwrap_or_default();
    let positive = |number: Option<i32>| number.filter(|&number| number > 0).map(|number| number as usize);
    Ok(Options {
        properties: properties::system_properties(&flags, program, jdk.release),
        jdk,
        is_embedded: false,
        input_arguments: vm_options,
        boot_class_path: flags.boot_class_path.iter().flat_map(|path| entries(path)).collect(),
        module_patches: flags.patch_module.iter().map(|patch| module_patch(patch)).collect::<Result<_, _>>()?,
        java_agents: flags.java_agent,
        attach,
        max_heap: flags.max_heap,
        initial_heap: flags.initial_heap.filter(|&size| size != 0),
        heap_shares: HeapShares {
            memory: flags.memory.filter(|&size| size != 0),
            max_percent: flags.max_percent.unwrap_or(25.0),
            small_max_percent: flags.small_max_percent.unwrap_or(50.0),
            initial_percent: flags.initial_percent.unwrap_or(0.0),
        },
        collector: Collector {
            aim: flags.collector.unwrap_or_default().with_goal(pause_goal),
            pause_goal,
            is_explicit_concurrent: flags.concurrent_explicit_collections,
            soft_time_per_mib: flags.soft_time_per_mib.unwrap_or(std::time::Duration::from_secs(1)),
        },
        stack_size: flags.stack_size.filter(|&size| size != 0),
        max_metadata: flags.max_metadata,
        max_code: flags.max_code,
        unloads_classes: flags.class_unloading.unwrap_or(true),
        on_out_of_memory: OnOutOfMemory {
            wants_heap_dump: flags.wants_heap_dump.unwrap_or(false),
            heap_dump_path: flags.heap_dump_path,
            commands: flags.on_out_of_memory,
            crash: flags.crash_on_out_of_memory.unwrap_or(false),
            exit: flags.exit_on_out_of_memory.unwrap_or(false),
        },
        explicit_collections: flags.explicit_collections.unwrap_or(true),
        finalization: flags.finalization.is_none_or(|finalization| finalization == "enabled"),
        processor_count: positive(flags.processor_count),
        container_support: flags.container_support.unwrap_or(true),
        reduce_signal_usage: flags.reduce_signal_usage.unwrap_or(false),
        max_trace_depth: match (flags.stack_traces, flags.max_trace_depth) {
            (Some(false), _) => 0,
            (_, None) => rjvm_vm::backtrace::MAX_DEPTH,
            (_, depth) => positive(depth).unwrap_or(usize::MAX >> 1),
        },
        describe_null_pointers: flags.describe_null_pointers.unwrap_or(true),
        cache,
        mode,
        may_use_avx: flags.avx != Some(0),
        batch: flags.batch.unwrap_or(mode == ExecutionMode::Compile),
        never_inlined: never_inlined(&flags.compile_command, flags.compile_command_file.as_deref()),
        verify: flags.verify.unwrap_or_default(),
        enable_preview: flags.enable_preview,
        assertions: Assertions {
            user_default: flags.assertions.unwrap_or(false),
            system_default: flags.system_assertions.unwrap_or(false),
            rules: flags.assertion_rule,
        },
        inspect,
        perf_map: flags.perf_map,
        print_compilation: flags.print_compilation,
        stats: flags.stats,
        log: logging::selections(&flags.log)?,
        stress,
        verify_heap: flags.verify_heap || stress.gc,
    })
}

fn entries(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    path.split(":").filter(|entry| !entry.is_empty()).map(PathBuf::from)
}

fn module_patch(patch: &OsStr) -> Result<(String, Vec<PathBuf>), Error> {
    let invalid =
        || Error::InvalidValue(format!("Missing '=' after module name in --patch-module={}", patch.display()));
    let (module, path) = patch.split_once("=").ok_or_else(invalid)?;
    Ok((module.display().to_string(), entries(path).collect()))
}

#[cfg(test)]
mod tests;
