//! HotSpot's `-XX:` options: which we honour, which we refuse, and which cannot matter to a program.

use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;

use crate::nearest::{did_you_mean, nearest};
use crate::spelling::Meaning;
use crate::{Error, prefixed};

const IGNORE_UNRECOGNIZED: &str = "IgnoreUnrecognizedVMOptions";

/// `-XX:+Name` and `-XX:-Name`, and what each means to clap, if anything.
const SWITCHES: &[(&str, &str, &str)] = &[
    ("BackgroundCompilation", "--batch=false", "--batch=true"),
    ("BytecodeVerificationLocal", "--verify=all", "--verify=remote"),
    ("BytecodeVerificationRemote", "--verify=remote", "--verify=none"),
    ("CrashOnOutOfMemoryError", "--crash-on-out-of-memory=true", "--crash-on-out-of-memory=false"),
    ("DisableAttachMechanism", "--attach=false", "--attach=true"),
    ("ClassUnloading", "--class-unloading=true", "--class-unloading=false"),
    ("DisableExplicitGC", "--explicit-collections=false", "--explicit-collections=true"),
    ("EnableDynamicAgentLoading", "--dynamic-agents=true", "--dynamic-agents=false"),
    ("ExitOnOutOfMemoryError", "--exit-on-out-of-memory=true", "--exit-on-out-of-memory=false"),
    (
        "ExplicitGCInvokesConcurrent",
        "--concurrent-explicit-collections=true",
        "--concurrent-explicit-collections=false",
    ),
    ("HeapDumpOnOutOfMemoryError", "--wants-heap-dump=true", "--wants-heap-dump=false"),
    ("ManagementServer", "--management-agent=true", "--management-agent=false"),
    ("PerfDisableSharedMem", "--shared-perf-data=false", "--shared-perf-data=true"),
    ("ReduceSignalUsage", "--reduce-signal-usage=true", "--reduce-signal-usage=false"),
    ("ShowCodeDetailsInExceptionMessages", "--describe-null-pointers=true", "--describe-null-pointers=false"),
    ("StackTraceInThrowable", "--stack-traces=true", "--stack-traces=false"),
    ("StartAttachListener", "--attach-at-start=true", "--attach-at-start=false"),
    ("UseConcMarkSweepGC", "--collector=short-pauses", ""),
    ("UseCompiler", "--mode=mixed", "--mode=interpret"),
    ("UseContainerSupport", "--container-support=true", "--container-support=false"),
    ("UseG1GC", "--collector=balance", ""),
    ("UseParallelGC", "--collector=throughput", ""),
    ("UsePerfData", "--perf-data=true", "--perf-data=false"),
    ("UseSerialGC", "--collector=no-threads", ""),
    ("UseShenandoahGC", "--collector=short-pauses", ""),
    ("UseZGC", "--collector=short-pauses", ""),
];

/// `-XX:Name=value`, and what comes before the value for clap.
const SETTINGS: &[(&str, &str)] = &[
    ("ActiveProcessorCount", "--processor-count="),
    ("AutoBoxCacheMax", "--define=java.lang.Integer.IntegerCache.high="),
    ("CompileCommand", "--compile-command="),
    ("CompileCommandFile", "--compile-command-file="),
    ("HeapDumpPath", "--heap-dump-path="),
    ("InitialHeapSize", "--initial-heap="),
    ("InitialRAMFraction", "--initial-percent=1/"),
    ("InitialRAMPercentage", "--initial-percent="),
    ("MaxDirectMemorySize", "--max-direct-memory="),
    ("MaxGCPauseMillis", "--pause-goal="),
    ("MaxHeapSize", "--max-heap="),
    ("MaxJavaStackTraceDepth", "--max-trace-depth="),
    ("MaxMetaspaceSize", "--max-metadata="),
    ("ReservedCodeCacheSize", "--max-code="),
    ("MaxRAM", "--memory="),
    ("MaxRAMFraction", "--max-percent=1/"),
    ("MaxRAMPercentage", "--max-percent="),
    ("MinRAMFraction", "--small-max-percent=1/"),
    ("MinRAMPercentage", "--small-max-percent="),
    ("OnOutOfMemoryError", "--on-out-of-memory="),
    ("SoftRefLRUPolicyMSPerMB", "--soft-time-per-mib="),
    ("ThreadStackSize", "--stack-size=KiB*"),
    ("UseAVX", "--avx="),
];

/// They would change what a program does. As `-XX:-Name`, each asks for what this VM does anyway.
const REFUSED: &[(&str, &str)] = &[
    ("StartFlightRecording", "rjvm-jit has no Flight Recorder"),
    ("AllowParallelDefineClass", LINKING),
    ("AllowRedefinitionToAddDeleteMethods", "a new version of a class must have the same methods"),
    ("AlwaysLockClassLoader", LINKING),
    ("IgnoreEmptyClassPaths", LINKING),
    ("RelaxAccessControlCheck", LINKING),
    ("PreserveAllAnnotations", LINKING),
    ("AbortVMOnException", DIAGNOSIS),
    ("DiagnoseSyncOnValueBasedClasses", DIAGNOSIS),
    ("SelfDestructTimer", DIAGNOSIS),
    ("ShowCarrierFrames", DIAGNOSIS),
    ("ShowHiddenFrames", DIAGNOSIS),
    ("WhiteBoxAPI", DIAGNOSIS),
    ("hashCode", "rjvm-jit has one kind of identity hash code"),
];
const LINKING: &str = "rjvm-jit loads and links classes only as the specification says";
const DIAGNOSIS: &str = "rjvm-jit lacks this aid to debugging";

/// The rest of the flags of JDK 17, 21 and 25, and obsolete ones. A name ends in `=` if it takes a value.
fn ignored() -> impl Iterator<Item = &'static str> {
    let lines = include_str!("ignored_flags.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace)
}

/// `flag` is what follows `-XX:`.
pub fn meaning(flag: &OsStr) -> Meaning {
    let text = flag.to_string_lossy();
    let name = name_of(&text);
    if let Some((_, reason)) = REFUSED.iter().find(|(known, _)| name == *known) {
        return if text.starts_with('-') { Meaning::Ignored } else { Meaning::Refused(reason) };
    }
    let is_switch = text.starts_with(['+', '-']);
    if is_switch && name.len() + 1 == text.len() {
        if let Some((_, on, off)) = SWITCHES.iter().find(|(known, ..)| name == *known) {
            let long = if text.starts_with('+') { on } else { off };
            return if long.is_empty() { Meaning::Ignored } else { Meaning::Clap(long.into()) };
        }
        if name == IGNORE_UNRECOGNIZED || ignored().any(|known| known == name) {
            return Meaning::Ignored;
        }
    } else if !is_switch && name.len() < text.len() {
        let setting = SETTINGS.iter().find(|(known, _)| name == *known);
        if let Some(((_, long), (_, value))) = setting.zip(flag.split_once("=")) {
            return Meaning::Clap(prefixed(long, value));
        }
        if ignored().any(|known| known.strip_suffix('=') == Some(name)) {
            return Meaning::Ignored;
        }
    }
    Meaning::Unknown
}

fn name_of(flag: &str) -> &str {
    let flag = flag.strip_prefix(['+', '-']).unwrap_or(flag);
    flag.split(['=', ':']).next().unwrap_or(flag)
}

/// Whether unknown options are to be passed over, wherever they stand.
pub fn excuses_unknown(options: &[OsString]) -> bool {
    let mut flags = options.iter().filter_map(|option| option.to_str()?.strip_prefix("-XX:"));
    flags.rfind(|flag| name_of(flag) == IGNORE_UNRECOGNIZED).is_some_and(|flag| flag.starts_with('+'))
}

pub fn names_with_meaning() -> impl Iterator<Item = &'static str> {
    let paired = SETTINGS.iter().chain(REFUSED).map(|&(name, _)| name);
    paired.chain(SWITCHES.iter().map(|&(name, ..)| name)).chain([IGNORE_UNRECOGNIZED])
}

/// The error for a flag with a wrong name or form.
pub fn unknown(flag: &str) -> Error {
    let suggestion = nearest(name_of(flag), ignored().chain(names_with_meaning())).map(|name| {
        if name.ends_with('=') || SETTINGS.iter().any(|&(known, _)| name == known) {
            format!("-XX:{}=<value>", name.trim_end_matches('='))
        } else {
            format!("-XX:{}{name}", if flag.starts_with('-') { '-' } else { '+' })
        }
    });
    Error::UnknownVmOption { flag: flag.trim_start_matches(['+', '-']).to_owned(), hint: did_you_mean(suggestion) }
}
