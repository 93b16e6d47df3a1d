//! Upcalls: C functions that run a method handle. Each is a trampoline to one routine, which moves the arguments.

use std::arch::naked_asm;
use std::cell::Cell;
use std::mem::offset_of;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

use parking_lot::Mutex;
use rjvm_vm::exception::Result;
use rjvm_vm::fatal;
use rjvm_vm::foreign::{self, Place};
use rjvm_vm::known::KnownField;
use rjvm_vm::linking::method_handles;
use rjvm_vm::objects::{Handle, Root, Strength};
use rjvm_vm::threads::Thread;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::places;
use crate::cfi;
use crate::system::threads;

const CALL_REGISTERS: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";

static ARGUMENTS: KnownField = KnownField::new(CALL_REGISTERS, "argRegs");
static RESULTS: KnownField = KnownField::new(CALL_REGISTERS, "retRegs");

static STUBS: Mutex<Stubs> = Mutex::new(Stubs { cells: FxHashMap::with_hasher(FxBuildHasher), free: Vec::new() });

/// What a trampoline passes. It holds a boxed [`Upcall`], or null while the trampoline is free.
type Context = AtomicPtr<Upcall>;

struct Stubs {
    /// By the address of the trampoline.
    cells: FxHashMap<usize, &'static Context>,
    free: Vec<usize>,
}

struct Upcall {
    handle: Root,
    arguments: Box<[Place]>,
    results: [Option<Place>; 2],
}

/// The registers by their hardware numbers, as far as C passes anything in them.
#[repr(C, align(16))]
struct Registers {
    integers: [u64; 10],
    vectors: [u64; 8],
}

/// Detaches the native thread that an upcall has attached, when it ends.
struct Attachment(Cell<bool>);

impl Drop for Attachment {
    fn drop(&mut self) {
        if self.0.get() {
            threads::detach_native();
        }
    }
}

thread_local! {
    static ATTACHMENT: Attachment = const { Attachment(Cell::new(false)) };
}

/// Gives 0 if there is no room for the trampoline.
pub fn make(thread: &mut Thread, handle: Handle, _abi: Handle, registers: Handle) -> Result<i64> {
    let mut read = |field: &KnownField| -> Result<Vec<Place>> {
        let storages = registers.get_object(thread, field.get()).expect("the record has its arrays");
        Ok(places(thread, storages)?.into_iter().flatten().collect())
    };
    let (arguments, results) = (read(&ARGUMENTS)?, read(&RESULTS)?);
    let Stubs { cells, free } = &mut *STUBS.lock();
    let address = free.pop().or_else(|| {
        let context: &Context = Box::leak(Box::default());
        let address = foreign::trampoline(enter as *const () as usize, std::ptr::from_ref(context) as usize)?;
        cells.insert(address, context);
        Some(address)
    });
    let Some(address) = address else { return Ok(0) };
    let results = [0, 1].map(|index| results.get(index).copied());
    let upcall = Upcall { handle: Root::new(thread, handle), arguments: arguments.into(), results };
    cells[&address].swap(Box::into_raw(Box::new(upcall)), AcqRel);
    Ok(address as i64)
}

pub fn free(_: &mut Thread, address: i64) -> bool {
    let Stubs { cells, free } = &mut *STUBS.lock();
    let upcall = cells.get(&(address as usize)).map(|context| context.swap(std::ptr::null_mut(), AcqRel));
    let Some(upcall) = upcall.filter(|upcall| !upcall.is_null()) else { return false };
    // SAFETY: `make` boxed it, and C may not call a function whose arena has been closed.
    unsafe { Box::from_raw(upcall) }.handle.release(Strength::Strong);
    free.push(address as usize);
    true
}

/// Entered like the C function, with a [`Context`] in r10.
#[unsafe(naked)]
unsafe extern "C" fn enter() {
    naked_asm!(
        cfi::prologue!(),
        "sub rsp, {size}",
        "mov [rsp + 8], rcx",
        "mov [rsp + 16], rdx",
        "mov [rsp + 48], rsi",
        "mov [rsp + 56], rdi",
        "mov [rsp + 64], r8",
        "mov [rsp + 72], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq qword ptr [rsp + {vectors} + 8 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rbp + 16]",
        "call {run}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 16]",
        "movq xmm0, qword ptr [rsp + {vectors}]",
        "movq xmm1, qword ptr [rsp + {vectors} + 8]",
        cfi::epilogue!(),
        size = const size_of::<Registers>(),
        vectors = const offset_of!(Registers, vectors),
        run = sym run,
    )
}

#[cold]
fn attach() -> &'static mut Thread {
    let thread = threads::attach(None, None, true);
    // A thread that is already ending stays attached.
    let _ = ATTACHMENT.try_with(|attachment| attachment.0.set(true));
    thread.unwrap_or_else(|| fatal(format_args!("cannot attach a native thread for an upcall")))
}

unsafe extern "C" fn run(context: &Context, registers: &mut Registers, stack: *const u8) {
    // SAFETY: an attached thread's state lives until it detaches, and C does not use it meanwhile.
    let thread = match unsafe { Thread::current().as_mut() } {
        Some(thread) if !thread.is_in_safe_state() => fatal(format_args!("a critical function has made an upcall")),
        Some(thread) => {
            thread.leave_safe_state();
            thread
        }
        None => attach(),
    };
    // SAFETY: it is null or a live box. The handle may free it, so it is not used after the call.
    let upcall = unsafe { context.load(Acquire).as_ref() };
    let upcall = upcall.unwrap_or_else(|| fatal(format_args!("an upcall stub was called after its arena was closed")));
    let (handle, results) = (upcall.handle.raw().expect("the root holds the handle"), upcall.results);
    let mut buffer = [0u64; 4];
    let buffer_address = buffer.as_mut_ptr() as u64;
    let passed = upcall.arguments.iter().map(|&place| match place {
        Place::Integer(register) => registers.integers[usize::from(register)],
        Place::Vector(register) => registers.vectors[usize::from(register)],
        // SAFETY: C has passed an argument there.
        Place::Stack(offset) => unsafe { stack.add(offset as usize).cast::<u64>().read() },
        _ => buffer_address,
    });
    let method = method_handles::handle_target(handle).expect("a method handle has a prepared form");
    // SAFETY: the JDK made the handle to take these primitives, and nothing has moved since it was read.
    let result = unsafe { thread.call_with_bits(method, [handle.bits().into()].into_iter().chain(passed)) };
    let result = result.unwrap_or_else(|thrown| {
        let class = thread.catch(thrown).class();
        fatal(format_args!("{class} was thrown in an upcall, which C cannot handle"))
    });
    thread.enter_safe_state();

    if results[1].is_none() {
        buffer[0] = result;
    }
    let mut next = 0;
    for place in results.into_iter().flatten() {
        match place {
            Place::Integer(register) => registers.integers[usize::from(register)] = buffer[next],
            Place::Vector(register) => registers.vectors[usize::from(register)] = buffer[next],
            _ => unreachable!("results are in registers"),
        }
        next += place.buffer_size() / size_of::<u64>();
    }
}
