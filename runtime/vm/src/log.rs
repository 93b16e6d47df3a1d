//! The logs of `-Xlog` and `-verbose`: which topics are on, and where their lines go.

use std::ffi::CStr;
use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::options::{LogDecorator, LogLevel, LogOutput, LogSelection};
use crate::vm;

/// Empty when nothing is logged.
static SINKS: OnceLock<Vec<Sink>> = OnceLock::new();

/// What the VM logs. Every line has the level `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Load,
    Verify,
    Resolve,
    Init,
    Unload,
    Gc,
}

impl Topic {
    const ALL: [Topic; 6] = [Topic::Load, Topic::Verify, Topic::Resolve, Topic::Init, Topic::Unload, Topic::Gc];

    fn tags(self) -> &'static [&'static str] {
        match self {
            Topic::Load => &["class", "load"],
            Topic::Verify => &["class", "verify"],
            Topic::Resolve => &["class", "resolve"],
            Topic::Init => &["class", "init"],
            Topic::Unload => &["class", "unload"],
            Topic::Gc => &["gc"],
        }
    }

    fn is_selected_by(self, selection: &LogSelection) -> bool {
        let is_hotspots_name = self == Topic::Verify && selection.tags == ["verification"];
        let has_all_tags = selection.tags.iter().all(|tag| self.tags().contains(&tag.as_str()));
        is_hotspots_name || has_all_tags && (selection.wildcard || selection.tags.len() == self.tags().len())
    }

    #[inline]
    pub fn is_on(self) -> bool {
        sinks().iter().any(|sink| sink.topics.contains(&self))
    }

    pub fn any_about_classes_is_on() -> bool {
        Self::ALL.into_iter().any(|topic| topic != Topic::Gc && topic.is_on())
    }

    /// Writes a line to each output that wants the topic. Callers ask [`Topic::is_on`] first.
    #[cold]
    pub fn write(self, text: fmt::Arguments<'_>) {
        for sink in sinks().iter().filter(|sink| sink.topics.contains(&self)) {
            let mut line = String::new();
            for &decorator in &sink.decorators {
                let _ = write!(line, "[{}]", decoration(decorator, self));
            }
            let _ = writeln!(line, "{}{text}", if sink.decorators.is_empty() { "" } else { " " });
            // A closed pipe or a full disk must not stop the program.
            let _ = sink.output.lock().write_all(line.as_bytes());
        }
    }
}

struct Sink {
    topics: Vec<Topic>,
    decorators: Vec<LogDecorator>,
    output: Mutex<Box<dyn Write + Send>>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot open the log file {name}: {cause}")]
pub struct LogError {
    name: String,
    cause: io::Error,
}

#[inline]
fn sinks() -> &'static [Sink] {
    SINKS.get().map_or(&[], Vec::as_slice)
}

/// Opens the outputs. A file is created even if none of its topics is ours, since scripts expect it.
pub(crate) fn start(selections: &[LogSelection]) -> Result<(), LogError> {
    let mut sinks = Vec::new();
    for (index, last) in selections.iter().enumerate() {
        if selections[index + 1..].iter().any(|later| later.output == last.output) {
            continue;
        }
        let topics = topics_for(selections, &last.output);
        let mut decorators = last.decorators.clone();
        decorators.sort_unstable();
        decorators.dedup();
        sinks.push(Sink { topics, decorators, output: Mutex::new(open(&last.output)?) });
    }
    SINKS.get_or_init(|| sinks);
    Ok(())
}

fn topics_for(selections: &[LogSelection], output: &LogOutput) -> Vec<Topic> {
    let is_wanted = |topic: &Topic| {
        let last = selections.iter().rfind(|selection| selection.output == *output && topic.is_selected_by(selection));
        last.is_some_and(|selection| selection.level >= LogLevel::Info)
    };
    Topic::ALL.into_iter().filter(is_wanted).collect()
}

fn open(output: &LogOutput) -> Result<Box<dyn Write + Send>, LogError> {
    Ok(match output {
        LogOutput::Stdout => Box::new(io::stdout()),
        LogOutput::Stderr => Box::new(io::stderr()),
        LogOutput::File(pattern) => {
            let name = pattern.to_string_lossy().replace("%p", &std::process::id().to_string());
            let name = name.replace("%t", &calendar_time(c"%Y-%m-%d_%H-%M-%S", libc::localtime_r));
            Box::new(File::create(&name).map_err(|cause| LogError { name, cause })?)
        }
    })
}

fn decoration(decorator: LogDecorator, topic: Topic) -> String {
    let (uptime, now) = (vm().started.elapsed(), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
    let iso_time =
        |zone| calendar_time(c"%Y-%m-%dT%H:%M:%S.#%z", zone).replace('#', &format!("{:03}", now.subsec_millis()));
    match decorator {
        LogDecorator::Time => iso_time(libc::localtime_r),
        LogDecorator::UtcTime => iso_time(libc::gmtime_r),
        LogDecorator::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
        LogDecorator::TimeMillis => format!("{}ms", now.as_millis()),
        LogDecorator::UptimeMillis => format!("{}ms", uptime.as_millis()),
        LogDecorator::TimeNanos => format!("{}ns", now.as_nanos()),
        LogDecorator::UptimeNanos => format!("{}ns", uptime.as_nanos()),
        LogDecorator::Hostname => {
            std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
        }
        LogDecorator::Pid => std::process::id().to_string(),
        // SAFETY: a query with no preconditions.
        LogDecorator::Tid => unsafe { libc::gettid() }.to_string(),
        LogDecorator::Level => "info".into(),
        LogDecorator::Tags => topic.tags().join(","),
    }
}

/// `localtime_r` or `gmtime_r`.
type Zone = unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm;

/// As a thread dump begins.
pub fn local_time() -> String {
    calendar_time(c"%Y-%m-%d %H:%M:%S", libc::localtime_r)
}

fn calendar_time(format: &CStr, zone: Zone) -> String {
    let mut text = [0_u8; 64];
    // SAFETY: each pointer is to a local of the right type, and `strftime` is told the buffer's size.
    let length = unsafe {
        let (now, mut parts) = (libc::time(std::ptr::null_mut()), std::mem::zeroed());
        zone(&now, &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topics(selections: &[(&str, LogLevel)]) -> Vec<Topic> {
        let selection = |&(text, level): &(&str, LogLevel)| LogSelection {
            tags: text.trim_end_matches('*').split('+').filter(|tag| !tag.is_empty()).map(String::from).collect(),
            wildcard: text.ends_with('*'),
            level,
            output: LogOutput::Stdout,
            decorators: Vec::new(),
        };
        topics_for(&selections.iter().map(selection).collect::<Vec<_>>(), &LogOutput::Stdout)
    }

    #[test]
    fn a_selection_names_a_whole_tag_set_unless_it_has_a_wildcard() {
        assert_eq!(topics(&[("load+class", LogLevel::Debug)]), [Topic::Load]);
        assert_eq!(topics(&[("class", LogLevel::Info), ("gc*", LogLevel::Info)]), [Topic::Gc]);
        assert_eq!(topics(&[("*", LogLevel::Info)]), Topic::ALL);
        assert_eq!(topics(&[("verification", LogLevel::Info)]), [Topic::Verify]);
    }

    #[test]
    fn the_last_matching_selection_decides() {
        let selections = [("class*", LogLevel::Info), ("class+resolve", LogLevel::Off), ("init*", LogLevel::Warning)];
        assert_eq!(topics(&selections), [Topic::Load, Topic::Verify, Topic::Unload]);
    }
}
