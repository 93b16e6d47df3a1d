//! Limits other than the heap's, and what the options ask for when memory first runs out.

use std::io::{self, Write};
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_heap::layout::{METADATA_RANGE, MIB};

use crate::exception::{Exception, Result, Thrown};
use crate::loading::Loader;
use crate::metadata::Arena;
use crate::threads::Thread;
use crate::vm;

/// HotSpot's, which supervisors look for.
const EXIT_STATUS: i32 = 3;
/// Left for the classes that exist to be linked and run.
const METADATA_RESERVE: usize = 64 * MIB;

impl Thread {
    /// Throws an `OutOfMemoryError` for which the heap still has room.
    #[cold]
    pub(crate) fn throw_limit_exceeded(&mut self, message: &str) -> Thrown {
        react(self, message);
        self.throw(Exception::OutOfMemoryError, message)
    }

    /// Whether a class file of `size` bytes may be defined.
    pub(crate) fn check_metadata_room(&mut self, size: usize) -> Result<()> {
        let needed = Arena::total_size() + size;
        // The boot loader's classes are not counted, as HotSpot does not count those in its archive.
        let exceeds = |limit: usize| needed.saturating_sub(Loader::boot().arena.size()) > limit;
        if Arena::addresses_used() + size > METADATA_RANGE.len() - METADATA_RESERVE
            || vm().options.max_metadata.is_some_and(exceeds)
        {
            return Err(self.throw_limit_exceeded("Metaspace"));
        }
        Ok(())
    }
}

/// Carries out `-XX:OnOutOfMemoryError` and its kin, for the first error only.
#[cold]
pub(crate) fn react(thread: &mut Thread, message: &str) {
    static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);
    if HAS_HAPPENED.swap(true, Ordering::Relaxed) {
        return;
    }
    let reaction = &vm().options.on_out_of_memory;
    (vm().hooks.on_exhaustion)(thread, message);
    for command in reaction.commands.iter().flat_map(|commands| commands.split(';')) {
        let command = command.replace("%p", &process::id().to_string());
        if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
            eprintln!("rjvm-jit: cannot run -XX:OnOutOfMemoryError={command}: {error}");
        }
    }
    // These two lines go to stdout because that is where log filters written for HotSpot expect them.
    if reaction.crash {
        let _ = writeln!(io::stdout(), "Aborting due to java.lang.OutOfMemoryError: {message}");
        process::abort();
    }
    if reaction.exit {
        let _ = writeln!(io::stdout(), "Terminating due to java.lang.OutOfMemoryError: {message}");
        // SAFETY: it ends the process at once. Other threads are running, so exit handlers must not.
        unsafe { libc::_exit(EXIT_STATUS) }
    }
}
