//! The options' values, parsed by clap from the spellings that `spelling` produces.

use std::error::Error as _;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Parser};
use rjvm_vm::options::{AssertionRule, ExecutionMode, Stress, Verify};

use crate::{Error, size};

/// As with `java`, the last of a repeated option wins, unless the option is a list.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct Flags {
    #[arg(long)]
    pub java_home: Option<PathBuf>,
    #[arg(long)]
    pub class_path: Option<String>,
    #[arg(long, value_parser = definition)]
    pub define: Vec<(String, String)>,
    #[arg(long)]
    pub source: Option<String>,
    #[arg(long)]
    pub enable_preview: bool,

    #[arg(long)]
    pub module_path: Option<String>,
    #[arg(long)]
    pub upgrade_module_path: Option<String>,
    #[arg(long)]
    pub limit_modules: Option<String>,
    #[arg(long)]
    pub add_modules: Vec<String>,
    #[arg(long)]
    pub add_exports: Vec<String>,
    #[arg(long)]
    pub add_opens: Vec<String>,
    #[arg(long)]
    pub add_reads: Vec<String>,
    #[arg(long)]
    pub enable_native_access: Vec<String>,
    #[arg(long, value_parser = ["allow", "warn", "deny"])]
    pub illegal_native_access: Option<String>,
    #[arg(long, value_parser = ["allow", "warn", "debug", "deny"])]
    pub sun_misc_unsafe_memory_access: Option<String>,

    #[arg(long, value_parser = size::max_heap)]
    pub max_heap: Option<usize>,
    #[arg(long, value_parser = size::initial_heap)]
    pub initial_heap: Option<usize>,
    #[arg(long, value_parser = size::stack)]
    pub stack_size: Option<usize>,

    #[arg(long, action = ArgAction::Set, default_value_t = false)]
    pub assertions: bool,
    #[arg(long, action = ArgAction::Set, default_value_t = false)]
    pub system_assertions: bool,
    #[arg(long, value_parser = assertion_rule)]
    pub assertion_rule: Vec<AssertionRule>,

    #[arg(long, value_parser = execution_mode())]
    pub mode: Option<ExecutionMode>,
    #[arg(long)]
    pub batch: bool,
    #[arg(long, value_parser = verify())]
    pub verify: Option<Verify>,

    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "*")]
    pub print_ir: Option<String>,
    #[arg(long)]
    pub print_compilation: bool,
    #[arg(long)]
    pub stats: bool,
    #[arg(long, value_parser = stress)]
    pub stress: Option<Stress>,
    #[arg(long)]
    pub verify_heap: bool,
}

impl Flags {
    pub fn read(options: &[String]) -> Result<Self, Error> {
        Self::try_parse_from(options).map_err(|error| {
            // Our own parsers name the option as `java` spells it. Of clap's text, the usage would show inner names.
            Error::InvalidValue(match error.source() {
                Some(message) => message.to_string(),
                None => {
                    error.to_string().split("\n\n").next().unwrap_or_default().trim_end().replace("error:", "Error:")
                }
            })
        })
    }
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "")) {
        ("", _) => Err("Error: -D requires a property name"),
        (name, value) => Ok((name.to_owned(), value.to_owned())),
    }
}

/// `+` or `-`, then a class, or a package and `...`.
fn assertion_rule(text: &str) -> Result<AssertionRule, &'static str> {
    let subject = text.get(1..).filter(|subject| !subject.is_empty());
    let subject = subject.ok_or("Error: -ea: and -da: require a class or a package")?;
    let package = subject.strip_suffix("...");
    Ok(AssertionRule {
        name: package.unwrap_or(subject).to_owned(),
        is_package: package.is_some(),
        enabled: text.starts_with('+'),
    })
}

fn execution_mode() -> impl TypedValueParser<Value = ExecutionMode> {
    PossibleValuesParser::new(["interpret", "compile", "mixed"]).map(|mode| match mode.as_str() {
        "interpret" => ExecutionMode::Interpret,
        "compile" => ExecutionMode::Compile,
        _ => ExecutionMode::Mixed,
    })
}

fn verify() -> impl TypedValueParser<Value = Verify> {
    PossibleValuesParser::new(["none", "all", "remote"]).map(|classes| match classes.as_str() {
        "none" => Verify::None,
        "all" => Verify::All,
        _ => Verify::Remote,
    })
}

fn stress(list: &str) -> Result<Stress, String> {
    let invalid = || format!("Invalid --stress={list}: expected gc, deopt or both, and optionally seed=<number>");
    // A short seed is easier to type again.
    let mut stress = Stress { seed: RandomState::new().hash_one(()) % 1_000_000, ..Stress::default() };
    for item in list.split(',') {
        match item {
            "gc" => stress.gc = true,
            "deopt" => stress.deopt = true,
            _ => stress.seed = item.strip_prefix("seed=").and_then(|seed| seed.parse().ok()).ok_or_else(invalid)?,
        }
    }
    if stress.gc || stress.deopt { Ok(stress) } else { Err(invalid()) }
}
