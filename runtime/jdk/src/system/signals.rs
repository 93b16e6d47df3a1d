//! Signals that Java code handles. The C handler only counts them, and a dispatcher thread calls the JDK.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use libc::{SIG_ERR, SIG_IGN, sighandler_t};
use rjvm_vm::exception::Result;
use rjvm_vm::known::KnownMethod;
use rjvm_vm::threads::Thread;

use super::crash;
use super::threads;
use crate::diagnostics::{self, perf_data};

/// What the JDK passes, in place of a function, for a signal that it wants dispatched.
const JAVA_HANDLER: sighandler_t = 2;
const SIGNAL_LIMIT: usize = 65;

macro_rules! named {
    ($($signal:ident)*) => { &[$((stringify!($signal), libc::$signal)),*] };
}

const NAMES: &[(&str, c_int)] = named! {
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
    SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH
    SIGIO SIGPOLL SIGPWR SIGSYS
};

static DISPATCH: KnownMethod = KnownMethod::new("jdk/internal/misc/Signal", "dispatch", "(I)V");

/// How many of each signal await the dispatcher.
static PENDING: [AtomicU32; SIGNAL_LIMIT] = [const { AtomicU32::new(0) }; SIGNAL_LIMIT];
static ARRIVALS: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::zeroed()));

/// A POSIX semaphore, because a signal handler may post to one.
struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: it is used only through the C functions, which are made for sharing.
unsafe impl Sync for Semaphore {}

impl Semaphore {
    fn raw(&self) -> *mut libc::sem_t {
        self.0.get().cast()
    }

    /// Returns once it has been posted to or the time is up, and leaves its count as it is.
    fn await_post(&self, limit: Duration) {
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + limit;
        let end = libc::timespec { tv_sec: end.as_secs() as i64, tv_nsec: end.subsec_nanos().into() };
        // SAFETY: `install` initialised the semaphore.
        unsafe {
            if libc::sem_timedwait(self.raw(), &end) == 0 {
                libc::sem_post(self.raw());
            }
        }
    }
}

/// Takes over the signals that must not end a Java program. It is called once, before any other thread exists.
pub fn install(reduce_usage: bool) {
    // SAFETY: nothing uses the semaphore yet, and both handlers are safe to run at any moment.
    unsafe {
        libc::sem_init(ARRIVALS.raw(), 0, 0);
        // A handler, unlike `SIG_IGN`, is not inherited by child processes.
        set_handler(libc::SIGPIPE, address_of(discard), 0);
        set_handler(libc::SIGXFSZ, address_of(discard), 0);
        if !reduce_usage {
            set_handler(libc::SIGQUIT, address_of(enqueue), 0);
        }
    }
}

/// Signals that came earlier have been waiting for it.
pub fn start_dispatcher(thread: &mut Thread) -> Result<()> {
    threads::spawn_system(thread, "Signal Dispatcher", dispatch_forever)?;
    diagnostics::start(thread)
}

pub(super) fn name_of(signal: c_int) -> &'static str {
    NAMES.iter().find(|&&(_, number)| number == signal).map_or("an unknown signal", |&(name, _)| name)
}

/// Returns the previous handler, or `SIG_ERR`.
///
/// # Safety
/// `handler` is `SIG_DFL`, `SIG_IGN` or a signal handler of the form that `flags` says.
pub(super) unsafe fn set_handler(signal: c_int, handler: sighandler_t, flags: c_int) -> sighandler_t {
    // SAFETY: all zeros is an action with an empty mask, and the caller vouches for the handler.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_RESTART | flags;
        if libc::sigaction(signal, &action, &mut previous) == 0 { previous.sa_sigaction } else { SIG_ERR }
    }
}

pub(super) fn action_for(signal: c_int) -> libc::sigaction {
    // SAFETY: this only reads the current action, and all zeros is the default one.
    unsafe {
        let mut current = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current
    }
}

/// A request to stop that the parent process chose to ignore, as `nohup` does, stays ignored.
fn is_suppressed(signal: c_int) -> bool {
    matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGTERM) && action_for(signal).sa_sigaction == SIG_IGN
}

fn address_of(handler: extern "C" fn(c_int)) -> sighandler_t {
    handler as sighandler_t
}

extern "C" fn discard(_signal: c_int) {}

extern "C" fn enqueue(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::Release);
    // SAFETY: `install` initialised the semaphore.
    unsafe { libc::sem_post(ARRIVALS.raw()) };
}

fn dispatch_forever(thread: &mut Thread) {
    thread.blocking(|| {
        ARRIVALS.await_post(perf_data::DELAY);
        perf_data::publish();
    });
    loop {
        // SAFETY: `install` initialised the semaphore. An interrupted wait only causes an idle round.
        thread.blocking(|| unsafe { libc::sem_wait(ARRIVALS.raw()) });
        for (signal, pending) in (0..).zip(&PENDING) {
            for _ in 0..pending.swap(0, Ordering::Acquire) {
                thread.scope(|thread| dispatch(thread, signal));
            }
        }
    }
}

fn dispatch(thread: &mut Thread, signal: c_int) {
    let outcome = match signal {
        libc::SIGQUIT => diagnostics::on_quit_signal(thread),
        _ => DISPATCH.call(thread, &[signal.into()]).map(drop),
    };
    if let Err(thrown) = outcome {
        let class = thread.catch(thrown).class();
        crash::print(format_args!("rjvm-jit: {class} occurred while dispatching {}", name_of(signal)));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindSignal(name: *const c_char) -> c_int {
    // SAFETY: the JDK passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let is_wanted = |known: &str| known == name || known.strip_prefix("SIG") == Some(&name);
    NAMES.iter().find(|(known, _)| is_wanted(known)).map_or(-1, |&(_, number)| number)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RegisterSignal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let is_left_alone =
        rjvm_vm::vm().options.reduce_signal_usage && matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGTERM);
    if signal == libc::SIGQUIT || is_left_alone || crash::FAULTS.contains(&signal) {
        return SIG_ERR;
    }
    if is_suppressed(signal) {
        return SIG_IGN;
    }
    let ours = address_of(enqueue);
    // SAFETY: any other handler that the JDK passes is one that an earlier call returned.
    let previous = unsafe { set_handler(signal, if handler == JAVA_HANDLER { ours } else { handler }, 0) };
    if previous == ours { JAVA_HANDLER } else { previous }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: c_int) -> bool {
    // SAFETY: it has no preconditions.
    !is_suppressed(signal) && unsafe { libc::raise(signal) } == 0
}
