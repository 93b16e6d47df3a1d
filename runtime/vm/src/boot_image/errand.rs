//! Work that needs a fresh VM, and so another process. It gets none of this one's options, arguments or environment.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use super::usage::Usage;
use crate::vm;

/// Tells that process its errand: [`REPORT`], or the name of an image.
const PROPERTY: &str = "rjvm.errand";
const REPORT: &str = "report usage";

pub(super) enum Errand<'a> {
    /// To run its program, and print its usage.
    ReportUsage,
    /// To make the image with this name, of the usage on its standard input.
    MakeImage(&'a str),
}

impl Errand<'_> {
    /// That of this process.
    pub fn current() -> Option<Errand<'static>> {
        let name = vm().options.property(PROPERTY)?.to_str()?;
        let is_image = name.strip_suffix(".image").is_some_and(|key| key.bytes().all(|byte| byte.is_ascii_hexdigit()));
        (name == REPORT).then_some(Errand::ReportUsage).or(is_image.then_some(Errand::MakeImage(name)))
    }

    /// The VM that waits for this one may be killed.
    pub fn end_with_parent(&self) {
        // SAFETY: it only sets an attribute of this process.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("/proc/self/exe");
        // Under this name, even a made home's `javac` is the plain launcher.
        command.arg0("rjvm-jit");
        command.env_clear().env("JAVA_HOME", &vm().options.jdk.home).env("LC_ALL", "C.UTF-8").stderr(Stdio::null());
        let name = if let Self::MakeImage(name) = self { name } else { REPORT };
        command.args(["-Xint", "-XX:-UsePerfData", &format!("-D{PROPERTY}={name}")]);
        command
    }
}

/// Returns once the image is in the cache.
pub(super) fn have_image_made(name: &str, usage: &[u8]) -> io::Result<()> {
    let (options, mut command) = (&vm().options, Errand::MakeImage(name).command());
    command.envs(options.cache.folder.iter().map(|folder| ("RJVM_CACHE_DIR", folder)));
    command.env("RJVM_CACHE_LIMIT", options.cache.limit.to_string());
    command.args((!options.finalization).then_some("--finalization=disabled")).arg("-version");
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    let sent = child.stdin.take().expect("it is piped").write_all(usage);
    child.wait().and(sent)
}

pub(super) fn received_usage() -> Option<Usage<'static>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).ok()?;
    Usage::decode(bytes.leak())
}

pub(super) fn report_usage() {
    let _ = io::stdout().write_all(&Usage::of_this_run(0).encode()).and_then(|()| io::stdout().flush());
}
