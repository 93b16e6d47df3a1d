//! Sharing faults with other handlers: that of a program which embeds the VM, and those that the JDK's `libjsig.so`,
//! if it is preloaded, keeps from replacing ours.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::crash::FAULTS;
use super::signals;
use crate::launch::embedding;

pub(super) type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// For each of [`FAULTS`], the host's action or null.
static EARLIER_ACTIONS: [AtomicPtr<libc::sigaction>; FAULTS.len()] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; FAULTS.len()];
static LIBJSIG: OnceLock<Libjsig> = OnceLock::new();

struct Libjsig {
    begin: extern "C" fn(),
    end: extern "C" fn(),
    action_for: extern "C" fn(c_int) -> *mut libc::sigaction,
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
    for (signal, earlier) in FAULTS.into_iter().zip(&EARLIER_ACTIONS) {
        if embedding::host().is_some() {
            earlier.store(Box::into_raw(Box::new(signals::action_for(signal))), Ordering::Release);
        }
        // SAFETY: the handler has the form for `SA_SIGINFO`. `SA_NODEFER` lets it catch a fault of its own.
        unsafe {
            signals::set_handler(signal, handler as usize, libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER)
        };
    }
    libjsig.inspect(|libjsig| (libjsig.end)());
}

/// For a fault that the VM does not expect. It does what the kernel would have done before calling that handler.
pub(super) fn prepare_next_handler(signal: c_int) -> Option<Handler> {
    let place = match LIBJSIG.get() {
        Some(libjsig) => (libjsig.action_for)(signal),
        None => EARLIER_ACTIONS[FAULTS.iter().position(|&fault| fault == signal)?].load(Ordering::Acquire),
    };
    // SAFETY: an action is never freed, and its handler was installed for this signal. One that takes only the number
    // ignores the rest. The kernel restores the mask when our own handler returns.
    unsafe {
        let mut action = *place.as_ref()?;
        if [libc::SIG_DFL, libc::SIG_IGN, libc::SIG_ERR].contains(&action.sa_sigaction) {
            return None;
        }
        if action.sa_flags & libc::SA_RESETHAND != 0 {
            (*place).sa_sigaction = libc::SIG_DFL;
        }
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut action.sa_mask, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &action.sa_mask, std::ptr::null_mut());
        Some(std::mem::transmute::<usize, Handler>(action.sa_sigaction))
    }
}
