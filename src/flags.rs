//! The options' values, parsed by clap from the spellings that `spelling` produces.

use std::error::Error as _;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap_lex::OsStrExt;
use rjvm_vm::options::{Aim, AssertionRule, Attach, CacheMode, ExecutionMode, Inspect, Stage, Stress, Verify};

use crate::{Error, size};

/// As with `java`, the last of a repeated option wins, unless the option is a list.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, disable_help_flag = true)]
pub struct Flags {
    #[arg(long, value_parser = OsStringValueParser::new().map(definition))]
    pub define: Vec<(OsString, OsString)>,
    #[arg(long)]
    pub boot_class_path: Vec<OsString>,
    #[arg(long)]
    pub enable_preview: bool,

    #[arg(long)]
    pub java_agent: Vec<OsString>,
    #[arg(long)]
    attach: Option<bool>,
    #[arg(long)]
    attach_at_start: Option<bool>,
    #[arg(long)]
    dynamic_agents: Option<bool>,
    #[arg(long)]
    perf_data: Option<bool>,
    #[arg(long)]
    shared_perf_data: Option<bool>,

    #[arg(long)]
    pub module_path: Option<OsString>,
    #[arg(long)]
    pub upgrade_module_path: Option<OsString>,
    #[arg(long)]
    pub limit_modules: Option<OsString>,
    #[arg(long)]
    pub add_modules: Vec<OsString>,
    #[arg(long)]
    pub add_exports: Vec<OsString>,
    #[arg(long)]
    pub add_opens: Vec<OsString>,
    #[arg(long)]
    pub add_reads: Vec<OsString>,
    #[arg(long)]
    pub patch_module: Vec<OsString>,
    #[arg(long)]
    pub enable_native_access: Vec<OsString>,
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
    #[arg(long, value_parser = setting("MaxMetaspaceSize", size::parse))]
    pub max_metadata: Option<usize>,
    #[arg(long, value_parser = setting("ReservedCodeCacheSize", size::parse))]
    pub max_code: Option<usize>,
    #[arg(long)]
    pub class_unloading: Option<bool>,
    #[arg(long, value_parser = setting("MaxDirectMemorySize", size::parse))]
    pub max_direct_memory: Option<usize>,
    #[arg(long, value_parser = setting("MaxRAM", size::parse))]
    pub memory: Option<usize>,
    #[arg(long, value_parser = setting("MaxRAMPercentage", percent))]
    pub max_percent: Option<f64>,
    #[arg(long, value_parser = setting("MinRAMPercentage", percent))]
    pub small_max_percent: Option<f64>,
    #[arg(long, value_parser = setting("InitialRAMPercentage", percent))]
    pub initial_percent: Option<f64>,
    #[arg(long, value_parser = collector_aim())]
    pub collector: Option<Aim>,
    #[arg(long, value_parser = setting("MaxGCPauseMillis", milliseconds))]
    pub pause_goal: Option<Duration>,
    #[arg(long)]
    pub concurrent_explicit_collections: Option<bool>,
    #[arg(long, value_parser = setting("SoftRefLRUPolicyMSPerMB", milliseconds))]
    pub soft_time_per_mib: Option<Duration>,

    #[arg(long)]
    pub on_out_of_memory: Vec<String>,
    #[arg(long)]
    pub wants_heap_dump: Option<bool>,
    #[arg(long)]
    pub heap_dump_path: Option<PathBuf>,
    #[arg(long)]
    pub crash_on_out_of_memory: Option<bool>,
    #[arg(long)]
    pub exit_on_out_of_memory: Option<bool>,
    #[arg(long)]
    pub explicit_collections: Option<bool>,
    #[arg(long, value_parser = ["enabled", "disabled"])]
    pub finalization: Option<String>,

    #[arg(long, value_parser = setting("ActiveProcessorCount", integer))]
    pub processor_count: Option<i32>,
    #[arg(long)]
    pub container_support: Option<bool>,
    #[arg(long)]
    pub reduce_signal_usage: Option<bool>,
    #[arg(long)]
    management_agent: Option<bool>,

    #[arg(long)]
    pub stack_traces: Option<bool>,
    #[arg(long, value_parser = setting("MaxJavaStackTraceDepth", integer))]
    pub max_trace_depth: Option<i32>,
    #[arg(long)]
    pub describe_null_pointers: Option<bool>,

    #[arg(long)]
    pub assertions: Option<bool>,
    #[arg(long)]
    pub system_assertions: Option<bool>,
    #[arg(long, value_parser = assertion_rule)]
    pub assertion_rule: Vec<AssertionRule>,

    #[arg(long, require_equals = true, value_parser = cache_mode)]
    pub cache: Option<CacheMode>,
    #[arg(long)]
    pub cache_fill: bool,

    #[arg(long, value_parser = execution_mode())]
    pub mode: Option<ExecutionMode>,
    #[arg(long, value_parser = setting("UseAVX", integer))]
    pub avx: Option<i32>,
    #[arg(long)]
    pub batch: Option<bool>,
    #[arg(long)]
    pub compile_command: Vec<String>,
    #[arg(long)]
    pub compile_command_file: Option<PathBuf>,
    #[arg(long, value_parser = verify())]
    pub verify: Option<Verify>,

    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "*")]
    print_ir: Option<String>,
    #[arg(long, require_equals = true, value_delimiter = ',', value_parser = stages)]
    ir_stage: Vec<&'static [Stage]>,
    #[arg(long, require_equals = true)]
    ir_html: Option<PathBuf>,
    #[arg(long)]
    pub perf_map: bool,
    #[arg(long)]
    pub print_compilation: bool,
    #[arg(long)]
    pub stats: bool,
    #[arg(long)]
    pub log: Vec<OsString>,
    #[arg(long, value_parser = stress)]
    pub stress: Option<Stress>,
    #[arg(long)]
    pub verify_heap: bool,
}

impl Flags {
    pub fn read(options: Vec<OsString>) -> Result<Self, Error> {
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

    /// Any of the three options turns inspection on.
    pub fn inspect(&self) -> Option<Inspect> {
        let stages = match (&self.ir_stage[..], &self.ir_html, &self.print_ir) {
            ([], None, None) => return None,
            ([], None, Some(_)) => vec![Stage::Cranelift],
            ([], Some(_), _) => Stage::ALL.into(),
            (chosen, ..) => chosen.concat(),
        };
        let pattern = self.print_ir.as_deref().unwrap_or("*").to_owned();
        Some(Inspect { pattern, stages, html_folder: self.ir_html.clone() })
    }

    pub fn attach(&self) -> Attach {
        Attach {
            is_enabled: self.attach.unwrap_or(true),
            // Without `SIGQUIT`, a tool has no way to ask.
            listens_at_start: self.attach_at_start == Some(true) || self.reduce_signal_usage == Some(true),
            loads_agents: self.dynamic_agents,
            is_listed: self.perf_data.unwrap_or(true) && self.shared_perf_data.unwrap_or(true),
        }
    }

    pub fn starts_management_agent(&self) -> bool {
        let is_configured = || self.define.iter().any(|(name, _)| name.starts_with("com.sun.management"));
        self.management_agent.unwrap_or_else(is_configured)
    }
}

fn definition(text: OsString) -> (OsString, OsString) {
    let (name, value) = text.split_once("=").unwrap_or((&text, "".as_ref()));
    (name.to_owned(), value.to_owned())
}

/// The value of `-XX:name=`.
fn setting<T>(name: &'static str, parse: fn(&str) -> Option<T>) -> impl Fn(&str) -> Result<T, String> + Clone + use<T> {
    move |text| parse(text).ok_or_else(|| format!("Improperly specified VM option '{name}={text}'"))
}

fn integer(text: &str) -> Option<i32> {
    text.parse().ok()
}

/// A percentage, or `1/n` from the older options that give a fraction.
fn percent(text: &str) -> Option<f64> {
    let percent = match text.strip_prefix("1/") {
        Some(divisor) => 100.0 / f64::from(divisor.parse::<u32>().ok()?),
        None => text.parse().ok()?,
    };
    (0.0..=100.0).contains(&percent).then_some(percent)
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

fn cache_mode(name: &str) -> Result<CacheMode, String> {
    CacheMode::named(name).ok_or_else(|| format!("Invalid --cache={name}: expected off, read-only or on"))
}

fn execution_mode() -> impl TypedValueParser<Value = ExecutionMode> {
    PossibleValuesParser::new(["interpret", "compile", "mixed"]).map(|mode| match mode.as_str() {
        "interpret" => ExecutionMode::Interpret,
        "compile" => ExecutionMode::Compile,
        _ => ExecutionMode::Mixed,
    })
}

fn collector_aim() -> impl TypedValueParser<Value = Aim> {
    PossibleValuesParser::new(["balance", "no-threads", "throughput", "short-pauses"]).map(|aim| match aim.as_str() {
        "no-threads" => Aim::NoHelperThreads,
        "throughput" => Aim::Throughput,
        "short-pauses" => Aim::ShortPauses,
        _ => Aim::Balance,
    })
}

fn milliseconds(text: &str) -> Option<Duration> {
    size::parse(text).map(|count| Duration::from_millis(count as u64))
}

fn verify() -> impl TypedValueParser<Value = Verify> {
    PossibleValuesParser::new(["none", "all", "remote"]).map(|classes| match classes.as_str() {
        "none" => Verify::None,
        "all" => Verify::All,
        _ => Verify::Remote,
    })
}

fn stages(name: &str) -> Result<&'static [Stage], String> {
    let all: &[Stage] = &Stage::ALL;
    let named = all.chunks(1).find(|stage| stage[0].name() == name).or((name == "all").then_some(all));
    named
        .ok_or_else(|| format!("Invalid --ir-stage={name}: expected {} or all", Stage::ALL.map(Stage::name).join(", ")))
}

fn stress(list: &str) -> Result<Stress, String> {
    let invalid = || {
        format!(
            "Invalid --stress={list}: expected some of gc, deopt, thresholds and translate, and optionally seed=<number>"
        )
    };
    // A short seed is easier to type again.
    let mut stress = Stress { seed: RandomState::new().hash_one(()) % 1_000_000, ..Stress::default() };
    for item in list.split(',') {
        match item {
            "gc" => stress.gc = true,
            "deopt" => stress.deopt = true,
            "thresholds" => stress.thresholds = true,
            "translate" => stress.translate = true,
            _ => stress.seed = item.strip_prefix("seed=").and_then(|seed| seed.parse().ok()).ok_or_else(invalid)?,
        }
    }
    if stress.gc || stress.deopt || stress.thresholds || stress.translate { Ok(stress) } else { Err(invalid()) }
}
