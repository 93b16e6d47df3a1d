//! The socket through which the JDK's tools and its attach API reach the VM. It serves only the VM's own user.
//!
//! A tool asks for it by making a file and sending `SIGQUIT`. A request is five strings that end in zeros: the
//! protocol's version, an operation and three arguments. A reply is a status on a line of its own, and then text.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rjvm_vm::exception::{self, Exception, Result};
use rjvm_vm::host::user_id;
use rjvm_vm::threads::Thread;

use super::command::{self, Caller};
use super::{catalogue, heap_dump, histogram, thread_dump};
use crate::management::flags;
use crate::system::properties::TEMPORARY_DIRECTORY;
use crate::system::{crash, threads};

const VERSION: &[u8] = b"1";
const WRONG_VERSION: i32 = 101;
const MAX_REQUEST_BYTES: u64 = 256 << 10;
/// One request is served at a time, so a client that stalls is dropped.
const PATIENCE: Duration = Duration::from_secs(10);

static HAS_LISTENED: AtomicBool = AtomicBool::new(false);

fn socket_path() -> PathBuf {
    Path::new(TEMPORARY_DIRECTORY).join(format!(".java_pid{}", process::id()))
}

pub(super) fn is_requested() -> bool {
    let name = format!(".attach_pid{}", process::id());
    let is_ours =
        |folder| fs::symlink_metadata(Path::new(folder).join(&name)).is_ok_and(|file| file.uid() == user_id());
    [".", TEMPORARY_DIRECTORY].into_iter().any(is_ours)
}

/// Something may have cleaned the socket away.
pub(super) fn is_listening() -> bool {
    HAS_LISTENED.load(Ordering::Relaxed) && socket_path().exists()
}

/// A VM that was killed may have left one under this process's id, and tools would then never ask for another.
pub(super) fn remove_stale_socket() {
    let _no_new_socket = super::PUBLISHED.lock();
    if !HAS_LISTENED.load(Ordering::Relaxed) {
        let _ = fs::remove_file(socket_path());
    }
}

pub(super) fn start(thread: &mut Thread) -> Result<()> {
    HAS_LISTENED.store(true, Ordering::Relaxed);
    threads::spawn_system(thread, "Attach Listener", |thread| match super::publish(socket_path(), |path| bind(path)) {
        Ok(listener) => loop {
            match thread.blocking(|| listener.accept()) {
                Ok((stream, _)) => _ = thread.scope(|thread| serve(thread, &stream)),
                // Descriptors have run out, which may pass.
                Err(_) => thread.blocking(|| std::thread::sleep(Duration::from_millis(100))),
            }
        },
        Err(error) => crash::print(format_args!("rjvm-jit: cannot open {}: {error}", socket_path().display())),
    })
}

/// The socket gets its name only once it has its permissions, which tools check.
fn bind(path: &Path) -> io::Result<UnixListener> {
    let draft = path.with_added_extension("tmp");
    let _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    let named = fs::set_permissions(&draft, Permissions::from_mode(0o600)).and_then(|()| fs::rename(&draft, path));
    named.map(|()| listener).inspect_err(|_| _ = fs::remove_file(&draft))
}

fn is_own_user(stream: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the call is told the structure's size.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    status == 0 && peer.uid == user_id()
}

fn serve(thread: &mut Thread, mut stream: &UnixStream) -> io::Result<()> {
    if !is_own_user(stream) {
        return Ok(());
    }
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let reply = match thread.blocking(|| read_request(stream))? {
        None => format!("{WRONG_VERSION}\n"),
        Some(request) => match perform(thread, &request) {
            Ok(text) => format!("0\n{text}"),
            Err(thrown) => {
                let failure = thread.catch(thrown);
                format!("-1\n{}\n", exception::describe(thread, failure))
            }
        },
    };
    thread.blocking(|| stream.write_all(reply.as_bytes()))
}

/// The operation and its arguments, or `None` for another version of the protocol.
fn read_request(stream: &UnixStream) -> io::Result<Option<[Vec<u8>; 4]>> {
    let mut reader = BufReader::new(stream.take(MAX_REQUEST_BYTES));
    let mut next = || {
        let mut text = Vec::new();
        reader.read_until(0, &mut text)?;
        if text.pop() == Some(0) { Ok(text) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
    };
    Ok(if next()? == VERSION { Some([next()?, next()?, next()?, next()?]) } else { None })
}

fn perform(thread: &mut Thread, request: &[Vec<u8>; 4]) -> Result<String> {
    let [operation, first, second, third] = request.each_ref().map(|text| String::from_utf8_lossy(text));
    let path = |index: usize| Path::new(OsStr::from_bytes(&request[index]));
    match &*operation {
        "jcmd" => command::run(thread, Caller::Tool, &first),
        "load" => catalogue::load_agent(thread, &first, path(3).as_os_str()),
        "properties" => catalogue::system_properties(thread),
        "agentProperties" => catalogue::agent_properties(thread),
        "threaddump" => Ok(thread_dump::describe_all(thread, first.contains('l'))),
        "datadump" => {
            super::print_threads(thread);
            Ok(String::new())
        }
        "inspectheap" if second.is_empty() || second.parse::<u32>().is_ok() => {
            Ok(histogram::describe(thread, first != "-all"))
        }
        "inspectheap" => {
            let table = histogram::describe(thread, first != "-all");
            let written = thread.blocking(|| fs::write(path(2), table));
            written.map_err(|error| thread.throw(Exception::IOException, format_args!("{second}: {error}")))?;
            Ok(format!("Heap inspection file created: {second}\n"))
        }
        "dumpheap" => {
            let compression = catalogue::compression_level(thread, Some(&*third).filter(|level| !level.is_empty()))?;
            let options = heap_dump::Options { collects: second != "-all", compression, overwrites: false };
            Ok(heap_dump::write_and_report(thread, path(1), options))
        }
        "printflag" => {
            Ok(flags::find(&first).map_or_else(|| format!("no such flag '{first}'\n"), |flag| format!("{flag}\n")))
        }
        "setflag" => flags::set_from_text(thread, &first, &second).map(|()| String::new()),
        _ => {
            Err(thread.throw(Exception::IllegalArgumentException, format_args!("Operation {operation} not recognized")))
        }
    }
}
