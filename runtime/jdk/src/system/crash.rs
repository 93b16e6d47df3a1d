//! What the VM says before it dies of a fault or of a bug of its own.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use rjvm_vm::compiled::post_mortem;
use rjvm_vm::host;
use rjvm_vm::stack::{self, JavaFrame};
use rjvm_vm::threads::Thread;

use super::{chaining, mapped_faults, signals};
use crate::launch::embedding;

pub(super) const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

/// What a shell reports for an aborted process, such as a crashed HotSpot.
const CRASH_STATUS: c_int = 128 + libc::SIGABRT;
const MAX_FRAMES: usize = 64;
/// A report that takes longer is stuck, and a signal ends the process.
const REPORT_SECONDS: u32 = 20;
const REPORT_STACK_BYTES: usize = 256 << 10;

static IS_REPORTING: AtomicBool = AtomicBool::new(false);

pub fn report_panics_and_faults() {
    let describe_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe_panic(panic);
        if !rjvm_vm::compiled::survives_panic() {
            print_circumstances();
            // The hook before has printed it if `RUST_BACKTRACE` is set.
            print_stacks(Backtrace::capture().status() != BacktraceStatus::Captured);
            tell_host();
            std::process::abort();
        }
    }));
    chaining::handle_faults_first(report_fault);
}

/// Gives the calling thread, for good, a signal stack with room for a Rust backtrace.
/// Other Java threads report a fault on their own stack.
pub fn reserve_report_stack() {
    let memory = Box::leak(Box::<[u8]>::new_uninit_slice(REPORT_STACK_BYTES));
    let stack = libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is never freed, nor used for anything else.
    unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
}

/// A line of a stack trace.
pub fn describe_frame(frame: JavaFrame) -> String {
    let method = frame.method();
    let place = match frame.line() {
        _ if method.is_native() => "Native Method".to_owned(),
        Some(line) => format!("line {line}"),
        None => format!("bytecode {}", frame.bci),
    };
    format!("\tat {}.{}({place})", method.class, method.name)
}

/// Unlike `eprintln`, it does not panic when stderr is closed.
pub fn print(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Nothing here is sure to work in a broken process, so the surest facts come first.
unsafe extern "C" fn report_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the structure, and restores the registers from it.
    let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    if signal == libc::SIGBUS && mapped_faults::recover(registers) {
        return;
    }
    // SAFETY: the kernel passes the structure.
    let (address, pc) = (unsafe { (*info).si_addr() }, &mut registers[libc::REG_RIP as usize]);
    if signal == libc::SIGSEGV
        && let Some(next) = rjvm_vm::compiled::after_null_fault(*pc as usize, address as usize)
    {
        *pc = next as libc::greg_t;
        return;
    }
    if let Some(handler) = chaining::prepare_next_handler(signal) {
        // SAFETY: the arguments are the kernel's.
        return unsafe { handler(signal, info, context) };
    }
    if !IS_REPORTING.swap(true, Ordering::Relaxed) {
        // SAFETY: the calls have no preconditions. The report needs `malloc`, whose lock this thread may hold.
        unsafe {
            libc::signal(libc::SIGALRM, libc::SIG_DFL);
            libc::alarm(REPORT_SECONDS);
        }
        let name = signals::name_of(signal);
        print(format_args!("rjvm-jit: fatal error: {name} at pc {pc:#x}, fault address {address:p}"));
        post_mortem::describe_code_at(*pc as usize).inspect(|code| print(format_args!("In compiled code: {code}")));
        print_circumstances();
        post_mortem::drop_cached_code_at(*pc as usize);
        print_stacks(true);
        tell_host();
    }
    host::exit_at_once(CRASH_STATUS)
}

fn tell_host() {
    embedding::host().and_then(|host| host.on_abort).inspect(|hook| hook());
}

fn print_circumstances() {
    print(format_args!("Version: {}", env!("CARGO_PKG_VERSION")));
    let Some(options) = rjvm_vm::try_vm().map(|vm| &vm.options) else { return };
    print(format_args!("JDK: {} at {}", options.jdk.version, options.jdk.home.display()));
    print(format_args!("Options: {:?}", options.input_arguments));
    post_mortem::being_compiled().inspect(|method| print(format_args!("Being compiled: {method}")));
}

fn print_stacks(includes_native: bool) {
    if includes_native {
        print(format_args!("Native stack:\n{}", Backtrace::force_capture()));
    }
    print_java_stack();
}

fn print_java_stack() {
    // SAFETY: the thread will never resume, so nothing else uses its state. A torn stack at worst faults.
    let Some(thread) = (unsafe { Thread::current().as_ref() }) else { return };
    print("Java stack, as of its last call into the VM:");
    let mut depth = 0;
    stack::walk(thread, |frame| {
        print(describe_frame(frame));
        depth += 1;
        if depth < MAX_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
}
