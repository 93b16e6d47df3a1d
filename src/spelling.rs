//! The VM's options as `java` spells them, rewritten as the `--name=value` that clap reads.

use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;

use crate::nearest::{did_you_mean, nearest};
use crate::{Error, command_line, hotspot_flags, prefixed};

/// Long options that clap reads as they are typed.
pub const VERBATIM: &[&str] = &[
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
    "--enable-preview",
    "--finalization",
    "--illegal-native-access",
    "--sun-misc-unsafe-memory-access",
    "--cache",
    "--cache-fill",
    "--print-ir",
    "--ir-stage",
    "--ir-html",
    "--perf-map",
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
    ("-Xbatch", "--batch=true"),
    ("-Xrs", "--reduce-signal-usage=true"),
    ("-Xverify", "--verify=all"),
    ("-Xfuture", "--verify=all"),
    ("-Xverify:all", "--verify=all"),
    ("-Xverify:remote", "--verify=remote"),
    ("-Xverify:none", "--verify=none"),
    ("-ea", "--assertions=true"),
    ("-enableassertions", "--assertions=true"),
    ("-da", "--assertions=false"),
    ("-disableassertions", "--assertions=false"),
    ("-esa", "--system-assertions=true"),
    ("-enablesystemassertions", "--system-assertions=true"),
    ("-dsa", "--system-assertions=false"),
    ("-disablesystemassertions", "--system-assertions=false"),
    ("-Xnoclassgc", "--class-unloading=false"),
    ("-Xlog", "--log="),
    ("-verbose", "--log=class+load,class+unload"),
    ("-verbose:class", "--log=class+load,class+unload"),
    ("-verbose:gc", "--log=gc"),
    ("-verbose:module", "--log=module+load,module+unload"),
    ("-verbose:jni", "--log=jni+resolve=debug"),
];

/// Options whose value is the rest of the word.
const PREFIXES: &[(&str, &str)] = &[
    ("-D", "--define="),
    ("-Xmx", "--max-heap="),
    ("-Xms", "--initial-heap="),
    ("-Xmaxjitcodesize", "--max-code="),
    ("-Xss", "--stack-size="),
    ("-Xbootclasspath/a:", "--boot-class-path="),
    ("-javaagent:", "--java-agent="),
    ("-Xlog:", "--log="),
    ("-Xloggc:", "--log=gc:file="),
    ("-ea:", "--assertion-rule=+"),
    ("-enableassertions:", "--assertion-rule=+"),
    ("-da:", "--assertion-rule=-"),
    ("-disableassertions:", "--assertion-rule=-"),
];

/// Options that tune or check only HotSpot, and obsolete ones.
const IGNORED_WORDS: &[&str] = &[
    "-Xshare:auto",
    "-Xshare:off",
    "-Xshare:on",
    "-Xcheck:jni",
    "-Xconcgc",
    "-Xdebug",
    "-Xincgc",
    "-Xnoagent",
    "-Xnoconcgc",
    "-Xprof",
];
const IGNORED_PREFIXES: &[&str] = &["-Xmn", "-Xmaxf", "-Xminf", "-Xoss", "--illegal-access="];

/// How options begin that would change what a program does, and what they need.
const REFUSED: &[(&str, &str)] = &[
    ("-agentlib:jdwp", NO_DEBUGGER),
    ("-Xrunjdwp", NO_DEBUGGER),
    ("-agentlib:", NO_NATIVE_AGENTS),
    ("-agentpath:", NO_NATIVE_AGENTS),
    ("-Xrun", NO_NATIVE_AGENTS),
    ("-splash:", "rjvm-jit shows no splash screen"),
    ("-Xshare:dump", "rjvm-jit does not write HotSpot's archives"),
    ("-Xbootclasspath:", "Java 9 removed it. Use --patch-module"),
    ("-Xbootclasspath/p:", "Java 9 removed it. Use --patch-module"),
    ("-Djava.ext.dirs=", "Java 9 removed it. Use -classpath"),
    ("-Djava.endorsed.dirs=", "Java 9 removed it. Use --upgrade-module-path"),
];

const NO_DEBUGGER: &str = "rjvm-jit has no debugger agent (JDWP)";
const NO_NATIVE_AGENTS: &str = "rjvm-jit runs Java agents, but no native JVMTI agents";

pub enum Meaning {
    Clap(OsString),
    Ignored,
    Refused(&'static str),
    Unknown,
}

/// The options that have a meaning here, for clap.
pub fn respell(options: &[OsString]) -> Result<Vec<OsString>, Error> {
    let mut respelled = Vec::with_capacity(options.len());
    for option in options {
        match meaning(option) {
            Meaning::Clap(option) => respelled.push(option),
            Meaning::Ignored => {}
            Meaning::Refused(reason) => {
                return Err(Error::Unsupported { option: option.display().to_string(), reason });
            }
            Meaning::Unknown if hotspot_flags::excuses_unknown(options) => {}
            Meaning::Unknown => return Err(unknown(&option.to_string_lossy())),
        }
    }
    Ok(respelled)
}

fn meaning(option: &OsStr) -> Meaning {
    if let Some(flag) = option.strip_prefix("-XX:") {
        return hotspot_flags::meaning(flag);
    }
    // Old scripts empty the two properties for safety, which is harmless.
    let is_refused = |start: &str| option.starts_with(start) && !(start.ends_with('=') && option == start);
    if let Some((_, reason)) = REFUSED.iter().find(|(start, _)| is_refused(start)) {
        return Meaning::Refused(reason);
    }
    let name = option.split_once("=").map_or(option, |(name, _)| name);
    if VERBATIM.iter().any(|known| name == *known) {
        return Meaning::Clap(option.to_owned());
    }
    let word = option.to_string_lossy();
    // An assertion rule that names nothing is about everything.
    let word = word.strip_suffix(':').unwrap_or(&word);
    if let Some((_, long)) = WORDS.iter().find(|(known, _)| word == *known) {
        return Meaning::Clap(long.into());
    }
    if let Some(long) = PREFIXES.iter().find_map(|(start, long)| Some(prefixed(long, option.strip_prefix(start)?))) {
        return Meaning::Clap(long);
    }
    let is_ignored = IGNORED_WORDS.contains(&word) || IGNORED_PREFIXES.iter().any(|start| word.starts_with(start));
    if is_ignored { Meaning::Ignored } else { Meaning::Unknown }
}

fn names() -> impl Iterator<Item = &'static str> {
    let paired = WORDS.iter().chain(PREFIXES).chain(REFUSED).map(|&(name, _)| name);
    paired.chain([VERBATIM, IGNORED_WORDS, IGNORED_PREFIXES].concat())
}

fn unknown(option: &str) -> Error {
    if let Some(flag) = option.strip_prefix("-XX:") {
        return hotspot_flags::unknown(flag);
    }
    let known = || names().chain(command_line::names());
    let name = option.split(['=', ':']).next().unwrap_or(option).trim_end_matches(|c: char| c.is_ascii_digit());
    let before_size = option.split(|c: char| c.is_ascii_digit()).next().unwrap_or(option);
    let suggestion = [option, name, before_size].into_iter().find_map(|typed| nearest(typed, known()));
    Error::UnknownOption { option: option.to_owned(), hint: did_you_mean(suggestion.filter(|&name| name != option)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_option_is_documented() {
        let page = include_str!("../docs/options.md");
        let all = names().chain(command_line::names()).chain(hotspot_flags::names_with_meaning());
        let missing: Vec<_> = all.filter(|name| !page.contains(name.trim_end_matches([':', '=']))).collect();
        assert!(missing.is_empty(), "{missing:?}");
    }
}
