//! Limits other than the heap's, and what the options ask for when memory first runs out.

use std::io::{self, Write};
use std::process::{self, Command};
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_heap::layout::{METADATA_RANGE, MIB};

use crate::exception::{Exception, Result, Thrown};
use crate::loading::Loader;
use crate::metadata::Arena;
use crate::threads::Thread;
use crate::unloading::{self, pressure};
use crate::{gc, host, vm};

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

    /// For a class file of `size` bytes that the loader is about to define. It may collect.
    pub(crate) fn make_metadata_room(&mut self, loader: Loader, size: usize) -> Result<()> {
        // A program that makes classes faster than they are freed has to help.
        if pressure::check() {
            unloading::finish(self);
        }
        let steps: [fn(&mut Thread); 3] = [unloading::finish, gc::collect_on_request, gc::collect_thoroughly];
        let mut steps = steps.into_iter();
        while !loader.is_boot() && !has_metadata_room(size) {
            steps.next().ok_or_else(|| self.throw_limit_exceeded("Metaspace"))?(self);
        }
        Ok(())
    }
}

fn has_metadata_room(size: usize) -> bool {
    // The boot loader's classes are not counted, as HotSpot does not count those in its archive.
    let fits = |limit: usize| (Arena::total_size() + size).saturating_sub(Loader::boot().arena().size()) <= limit;
    Arena::addresses_used() + size <= METADATA_RANGE.len() - METADATA_RESERVE
        && vm().options.max_metadata.is_none_or(fits)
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
        host::exit_at_once(EXIT_STATUS);
    }
}
