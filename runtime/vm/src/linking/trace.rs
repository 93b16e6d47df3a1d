//! The lines of the `class` logs: what was loaded, verified, resolved and initialised, and why.

use std::fmt::Display;

use rjvm_classfile::{Instruction, InvokeKind, mutf8};

use crate::loading::Need;
use crate::log::Topic;
use crate::metadata::{Class, Pool};
use crate::stack::{self, JavaFrame};
use crate::threads::Thread;
use crate::{known, vm};

/// It starts as HotSpot's line does, which scripts search for.
pub(crate) fn loaded(thread: &mut Thread, class: Class, source: Option<&[u8]>) {
    if !Topic::Load.is_on() {
        return;
    }
    let source = match source {
        Some(source) => mutf8::to_string_lossy(source).into(),
        None if class.loader.is_boot() && class.module.name.is_some_and(|name| vm().image.has_module(&name)) => {
            format!("jrt:/{}", class.module)
        }
        None => "__JVM_DefineClass__".into(),
    };
    let reason = match thread.requests.need_for(class.name) {
        Some(Need::Supertype(subtype)) => format!("supertype of {}", subtype.dotted()),
        Some(Need::Verification(user)) => format!("verifying {user}"),
        Some(Need::Reference(user)) => format!("named by {}", place_in(thread, user)),
        Some(Need::Descriptor(user)) => format!("in a descriptor of {user}"),
        None => requester(thread).map_or("needed by the VM".into(), |frame| format!("requested by {}", place(frame))),
    };
    let loader = thread.scope(|thread| class.loader.describe(thread));
    Topic::Load.write(format_args!("{class} source: {source} loader: {loader} reason: {reason}"));
}

pub(super) fn verifying(class: Class, major: u16) {
    if Topic::Verify.is_on() {
        Topic::Verify.write(format_args!("Verifying {class} (class file version {major})"));
    }
}

pub(super) fn verdict_reused(class: Class) {
    if Topic::Verify.is_on() {
        Topic::Verify.write(format_args!("The cache has the verdict on {class}, and what it rested on still holds"));
    }
}

pub(super) fn verified(thread: &mut Thread, class: Class) {
    if Topic::Verify.is_on() {
        match pending_exception(thread) {
            Some(error) => Topic::Verify.write(format_args!("Rejected {class}: {error}")),
            None => Topic::Verify.write(format_args!("Verified {class}")),
        }
    }
}

/// `sort` is `class`, `field` and so on.
pub(super) fn resolved(thread: &Thread, pool: Pool, index: u16, sort: &str, target: impl Display) {
    if Topic::Resolve.is_on() {
        Topic::Resolve.write(format_args!("{} #{index} {sort} {target}", place_in(thread, pool.class)));
    }
}

/// For the pending exception.
pub(super) fn unresolved(thread: &mut Thread, pool: Pool, index: u16) {
    if let Some(error) = Topic::Resolve.is_on().then(|| pending_exception(thread)).flatten() {
        resolved(thread, pool, index, "failed:", error);
    }
}

pub(super) fn initializing(thread: &Thread, class: Class, subtype: Option<Class>) {
    if !Topic::Init.is_on() {
        return;
    }
    let reason = match (subtype, stack::find_map(thread, Some)) {
        (Some(subtype), _) => format!("supertype of {subtype}"),
        (None, Some(frame)) => match trigger(frame) {
            Some(instruction) => format!("{instruction} in {}", place(frame)),
            None => format!("requested by {}", place(requester(thread).unwrap_or(frame))),
        },
        (None, None) => "needed by the VM".into(),
    };
    Topic::Init.write(format_args!("Initializing {class} reason: {reason}"));
}

pub(super) fn initialized(thread: &mut Thread, class: Class) {
    if Topic::Init.is_on() {
        match pending_exception(thread) {
            Some(error) => Topic::Init.write(format_args!("Failed to initialize {class}: {error}")),
            None => Topic::Init.write(format_args!("Initialized {class}")),
        }
    }
}

/// The instruction at which the frame stands, if it is one that initialises a class.
fn trigger(frame: JavaFrame) -> Option<&'static str> {
    match frame.body.code()?.decode(frame.bci).0 {
        Instruction::New(_) => Some("new"),
        Instruction::GetStatic(_) => Some("getstatic"),
        Instruction::PutStatic(_) => Some("putstatic"),
        Instruction::Invoke(InvokeKind::Static, _) => Some("invokestatic"),
        _ => None,
    }
}

/// The newest frame that is not part of the machinery of loading.
fn requester(thread: &Thread) -> Option<JavaFrame> {
    const MACHINERY: [&str; 4] = ["java/lang/Class", "java/lang/System$", "java/security/", "jdk/internal/loader/"];
    let is_machinery = |class: Class| {
        MACHINERY.iter().any(|prefix| class.name.starts_with(prefix.as_bytes()))
            || class.name.starts_with(b"java/net/URLClassLoader")
            || class.is_subtype_of(known::CLASS_LOADER.loaded())
    };
    stack::find_map(thread, |frame| {
        (!frame.method().is_hidden() && !is_machinery(frame.method().class)).then_some(frame)
    })
}

/// `a.B.run:12`
fn place(frame: JavaFrame) -> String {
    let (method, line) = (frame.method(), frame.line().map(|line| format!(":{line}")));
    format!("{}.{}{}", method.class, method.name, line.unwrap_or_default())
}

/// Where the thread is, if that is in the class, and otherwise just the class.
fn place_in(thread: &Thread, class: Class) -> String {
    stack::find_map(thread, Some).filter(|frame| frame.method().class == class).map_or_else(|| class.to_string(), place)
}

/// Its class and the first line of its message.
fn pending_exception(thread: &mut Thread) -> Option<String> {
    thread.scope(|thread| {
        let exception = thread.peek_exception()?;
        crate::exception::describe(thread, exception).lines().next().map(String::from)
    })
}
