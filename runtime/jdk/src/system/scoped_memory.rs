//! Closing a shared memory scope while other threads may be using it.
//!
//! A `@Scoped` method checks that its scope is open, then touches the memory. The scope is marked closed before the VM
//! is called, so the memory may be freed once each thread has been seen outside such a method. Compiled code
//! may have made one check for a whole loop of them, so it has to forget its loads too.

use std::ops::ControlFlow;
use std::time::Duration;

use rjvm_vm::metadata::Annotations;
use rjvm_vm::native::NativeClass;
use rjvm_vm::threads::{Thread, World};
use rjvm_vm::{compiled, natives, stack};

use super::nothing_to_do;

/// A `@Scoped` method calls little, so it is always this near the top of its stack.
const MAX_DEPTH: usize = 16;
/// Each look stops the world.
const FIRST_DELAY: Duration = Duration::from_micros(50);
const LONGEST_DELAY: Duration = Duration::from_micros(500);

pub const NATIVES: &[NativeClass] = natives! {
    "jdk/internal/misc/ScopedMemoryAccess" {
        "registerNatives()V" => nothing_to_do,
        "closeScope0(Ljdk/internal/misc/ScopedMemoryAccess$Scope;\
            Ljdk/internal/misc/ScopedMemoryAccess$Scope$ScopedAccessError;)Z" => close_and_confirm,
        "closeScope0(Ljdk/internal/foreign/MemorySessionImpl;)Z" => close_and_confirm,
        "closeScope0(Ljdk/internal/foreign/MemorySessionImpl;\
            Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V" => close,
    }
};

fn close(thread: &mut Thread) {
    let mut suspects = thread.stop_the_world(|world| {
        compiled::forget_loads(world);
        accessing_threads(world)
    });
    let mut delay = FIRST_DELAY;
    while !suspects.is_empty() {
        thread.blocking(|| std::thread::sleep(delay));
        delay = LONGEST_DELAY.min(delay + delay / 8);
        let accessing = thread.stop_the_world(accessing_threads);
        suspects.retain(|id| accessing.contains(id));
    }
}

fn close_and_confirm(thread: &mut Thread) -> bool {
    close(thread);
    true
}

fn accessing_threads(world: &mut World<'_>) -> Vec<u64> {
    world.threads().filter(|other| is_accessing(other)).map(|other| other.id).collect()
}

fn is_accessing(thread: &Thread) -> bool {
    let (mut depth, mut is_scoped) = (0, false);
    stack::walk(thread, |frame| {
        depth += 1;
        is_scoped = frame.method().annotations().contains(Annotations::SCOPED);
        if is_scoped || depth == MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    is_scoped
}
