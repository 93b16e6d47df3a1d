//! Sharing faults with other handlers: that of a program which embeds the VM, and those that the JDK's `libjsig.so`,
//! if it is preloaded, keeps from replacing ours.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::crash::FAULTS;
use super::signals;
use crate::launch::embedding;

pub(super) type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// For each of [`FAULTS`], the host's handler.
static EARLIER_HANDLERS: [AtomicUsize; FAULTS.len()] = [const { AtomicUsize::new(libc::SIG_DFL) }; FAULTS.len()];
static LIBJSIG: OnceLock<Libjsig> = OnceLock::new();

struct Libjsig {
    begin: extern "C" fn(),
    end: extern "C" fn(),
    action_for: extern "C" fn(c_int) -> Option<&'static libc::sigaction>,
}

impl Libjsig {
    fn find() -> Option<Self> {
        /// # Safety
        /// `F` is the type of a pointer to that function.
        unsafe fn function<F>(name: &CStr) -> Option<F> {
            // SAFETY: by the caller's word, and null stands for `None`.
            unsafe { std::mem::transmute_copy(&libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr())) }
        }
        // SAFETY: the fields have the types that the library gives its functions.
        unsafe {
            Some(Self {
                begin: function(c"JVM_begin_signal_setting")?,
                end: function(c"JVM_end_signal_setting")?,
                action_for: function(c"JVM_get_signal_action")?,
            })
        }
    }
}

pub(super) fn handle_faults_first(handler: Handler) {
    let libjsig = Libjsig::find().map(|found| LIBJSIG.get_or_init(|| found));
    libjsig.inspect(|libjsig| (libjsig.begin)());
    for (signal, earlier) in FAULTS.into_iter().zip(&EARLIER_HANDLERS) {
        // SAFETY: the handler has the form for `SA_SIGINFO`. `SA_NODEFER` lets it catch a fault of its own.
        let previous = unsafe {
            signals::set_handler(signal, handler as usize, libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER)
        };
        if embedding::host().is_some() {
            earlier.store(previous, Ordering::Relaxed);
        }
    }
    libjsig.inspect(|libjsig| (libjsig.end)());
}

/// For a fault that the VM does not expect.
pub(super) fn next_handler(signal: c_int) -> Option<Handler> {
    let address = match LIBJSIG.get() {
        Some(libjsig) => (libjsig.action_for)(signal)?.sa_sigaction,
        None => EARLIER_HANDLERS[FAULTS.iter().position(|&fault| fault == signal)?].load(Ordering::Relaxed),
    };
    let is_function = ![libc::SIG_DFL, libc::SIG_IGN, libc::SIG_ERR].contains(&address);
    // SAFETY: it was installed for this signal. One that takes only the number ignores the rest.
    is_function.then(|| unsafe { std::mem::transmute::<usize, Handler>(address) })
}
