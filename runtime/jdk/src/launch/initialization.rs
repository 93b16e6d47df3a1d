//! The JDK's own initialisation, in the order that its classes count on.

use rjvm_vm::backtrace::{self, BACKTRACE};
use rjvm_vm::exception::{CAUSE, Result, message_of};
use rjvm_vm::known::{self, KnownClass, KnownField, KnownMethod};
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;
use rjvm_vm::{boot_image, compiled, host};

use super::boot_layer;
use crate::jni;
use crate::system::{crash, signals, threads};

static SYSTEM: KnownClass = KnownClass::new("java/lang/System");
static MODULE: KnownClass = KnownClass::new("java/lang/Module");
static REFLECTED_METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");
static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");

/// Their initialisers depend on each other, so two threads that began them at once could deadlock.
static METHOD_HANDLE_CORE: [KnownClass; 4] = [
    KnownClass::new("java/lang/invoke/MethodHandle"),
    KnownClass::new("java/lang/invoke/ResolvedMethodName"),
    KnownClass::new("java/lang/invoke/MemberName"),
    KnownClass::new("java/lang/invoke/MethodHandleNatives"),
];

static START_SYSTEM: KnownMethod = KnownMethod::new("java/lang/System", "initPhase1", "()V");
static START_SYSTEM_LOADER: KnownMethod = KnownMethod::new("java/lang/System", "initPhase3", "()V");

/// `false` if the module system refused its options, which the JDK has then explained.
pub(super) fn initialize_jdk(thread: &mut Thread) -> Result<bool> {
    boot_image::load_classes(thread)?;
    compiled::start();
    thread.blocking(jni::libraries::load_core);

    // `String` turns on `COMPACT_STRINGS` itself, as the VM's own strings assume.
    initialize_all(thread, [&known::STRING, &SYSTEM, &known::CLASS])?;
    describe_machine(thread)?;
    threads::create_main(thread)?;
    initialize_all(thread, [&MODULE, &REFLECTED_METHOD, &FINALIZER])?;
    START_SYSTEM.call(thread, &[])?;
    thread.prepare_for_exhaustion()?;
    initialize_all(thread, &METHOD_HANDLE_CORE)?;

    if !boot_layer::start(thread)? {
        return Ok(false);
    }
    // A saved layer has its identity hashes already. Those to come must not repeat them.
    thread.begin_second_random_sequence();
    boot_image::complete_classes(thread)?;
    START_SYSTEM_LOADER.call(thread, &[])?;
    signals::start_dispatcher(thread)?;
    Ok(true)
}

fn initialize_all<'a>(thread: &mut Thread, classes: impl IntoIterator<Item = &'a KnownClass>) -> Result<()> {
    classes.into_iter().try_for_each(|class| class.initialized(thread).map(drop))
}

/// Overwrites the zeros that `UnsafeConstants` starts with. Zero is right for its byte order and its cache flush size.
fn describe_machine(thread: &mut Thread) -> Result<()> {
    const NAME: &str = "jdk/internal/misc/UnsafeConstants";
    static CONSTANTS: KnownClass = KnownClass::new(NAME);
    static ADDRESS_SIZE: KnownField = KnownField::new(NAME, "ADDRESS_SIZE0");
    static PAGE_SIZE: KnownField = KnownField::new(NAME, "PAGE_SIZE");
    static UNALIGNED_ACCESS: KnownField = KnownField::new(NAME, "UNALIGNED_ACCESS");

    let statics = CONSTANTS.initialized(thread)?.mirror();
    statics.set(ADDRESS_SIZE.get(), size_of::<usize>() as i32);
    statics.set(PAGE_SIZE.get(), host::page_size() as i32);
    statics.set(UNALIGNED_ACCESS.get(), u8::from(true));
    Ok(())
}

/// An exception and its causes, without the help of a JDK that may be unable to print.
pub(super) fn describe_failure(thread: &mut Thread, exception: Handle) -> String {
    /// Causes can form a cycle.
    const MAX_CAUSES: usize = 8;
    let mut parts = Vec::new();
    let mut next = Some(exception);
    while let Some(exception) = next.filter(|_| parts.len() <= MAX_CAUSES) {
        let message = message_of(thread, exception).map(|message| format!(": {message}")).unwrap_or_default();
        let mut lines = vec![format!("{}{message}", exception.class())];
        if let Some(record) = exception.get_object(thread, BACKTRACE.get()) {
            lines.extend(backtrace::frames(thread, record).into_iter().map(crash::describe_frame));
        }
        parts.push(lines.join("\n"));
        next = exception.get_object(thread, CAUSE.get()).filter(|cause| !cause.is_same(exception));
    }
    parts.join("\nCaused by: ")
}
