//! What tools get from a running VM: `jps` finds it through `perf_data`, and the others connect through `attach` to run
//! a `command`, such as a `thread_dump`, a `histogram` or a `heap_dump`.

mod attach;
mod catalogue;
pub mod command;
pub mod heap_dump;
mod histogram;
mod hprof;
pub mod perf_data;
mod thread_dump;

use std::io::{self, Write};
use std::path::PathBuf;

use parking_lot::Mutex;
use rjvm_vm::exception::Result;
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

/// The files that stand for this process, or `None` once it is ending.
static PUBLISHED: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

/// Runs `create`, and has its file removed when the VM ends.
fn publish<T>(path: PathBuf, create: impl FnOnce(&PathBuf) -> io::Result<T>) -> io::Result<T> {
    let mut published = PUBLISHED.lock();
    let paths = published.as_mut().ok_or(io::ErrorKind::Interrupted)?;
    create(&path).inspect(|_| paths.push(path))
}

/// The process is about to end.
pub fn remove_files() {
    PUBLISHED.lock().take().into_iter().flatten().for_each(|path| _ = std::fs::remove_file(path));
}

/// The JDK has started.
pub fn start(thread: &mut Thread) -> Result<()> {
    let options = vm().options.attach;
    if options.is_enabled && options.listens_at_start { attach::start(thread) } else { Ok(()) }
}

/// `SIGQUIT` comes from a tool that wants to attach, or else from a user who wants to see the threads.
pub fn on_quit_signal(thread: &mut Thread) -> Result<()> {
    if vm().options.attach.is_enabled && !attach::is_listening() && attach::is_requested() {
        return attach::start(thread);
    }
    print_threads(thread);
    Ok(())
}

/// On stdout, where whoever sends the signal to HotSpot finds it.
fn print_threads(thread: &mut Thread) {
    let dump = thread_dump::describe_all(thread, false);
    let _ = thread.blocking(|| io::stdout().write_all(dump.as_bytes()));
}
