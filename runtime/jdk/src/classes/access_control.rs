//! `AccessController` before JDK 24: the protection domains on the stack, down to the nearest privileged action.

use std::cell::Cell;
use std::ops::ControlFlow;

use rjvm_vm::exception::Result;
use rjvm_vm::known::{KnownClass, KnownMethod};
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, Value};
use rjvm_vm::threads::Thread;
use rjvm_vm::{natives, stack};

use super::{fields, reflection};
use crate::export::exports;

static DOMAIN: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static CONTEXT: KnownClass = KnownClass::new("java/security/AccessControlContext");
static RUN: KnownMethod = KnownMethod::new("java/security/PrivilegedAction", "run", "()Ljava/lang/Object;");
static RUN_CHECKED: KnownMethod =
    KnownMethod::new("java/security/PrivilegedExceptionAction", "run", "()Ljava/lang/Object;");
fields!("java/security/AccessControlContext" {
    DOMAINS = "context", IS_PRIVILEGED = "isPrivileged", PRIVILEGED_CONTEXT = "privilegedContext", IS_AUTHORIZED = "isAuthorized",
});
fields!("java/lang/Thread" { INHERITED_CONTEXT = "inheritedAccessControlContext" });

/// The arguments of a call of `executePrivileged`. The handle lives in that call's frame.
#[derive(Clone, Copy)]
struct Privilege {
    context: Option<Handle>,
    caller: Option<Class>,
}

thread_local! {
    /// The innermost privileged action under way.
    static PRIVILEGE: Cell<Option<Privilege>> = const { Cell::new(None) };
}

/// The loader makes `executePrivileged` native, so that no one has to dig its arguments out of a compiled frame.
pub const NATIVES: &[NativeClass] = natives! {
    "java/security/AccessController" {
        "executePrivileged(Ljava/security/PrivilegedAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;" => execute::<false>,
        "executePrivileged(Ljava/security/PrivilegedExceptionAction;Ljava/security/AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;" => execute::<true>,
        "getStackAccessControlContext()Ljava/security/AccessControlContext;" => stack_context,
    }
};

exports! {
    JVM_GetStackAccessControlContext => stack_context,
    JVM_GetInheritedAccessControlContext => inherited_context,
}

fn execute<const CHECKED: bool>(
    thread: &mut Thread,
    action: Handle,
    context: Option<Handle>,
    caller: Option<Class>,
) -> Result<Value> {
    let outer = PRIVILEGE.replace(Some(Privilege { context, caller }));
    let result = if CHECKED { &RUN_CHECKED } else { &RUN }.call(thread, &[action.into()]);
    PRIVILEGE.set(outer);
    result
}

/// The classes whose domains count: those above the innermost privileged action, and that action's caller.
fn answerable_classes(thread: &Thread, privilege: Option<Privilege>) -> Vec<Class> {
    let mut classes = Vec::new();
    stack::walk(thread, |frame| {
        let method = frame.method();
        if method.name.is("executePrivileged") && method.class.name.is("java/security/AccessController") {
            return ControlFlow::Break(());
        }
        classes.push(method.class);
        ControlFlow::Continue(())
    });
    classes.extend(privilege.and_then(|privilege| privilege.caller));
    classes
}

/// Null stands for privileged code of the JDK's own.
fn stack_context(thread: &mut Thread) -> Result<Option<Handle>> {
    let privilege = PRIVILEGE.get();
    let classes = answerable_classes(thread, privilege);
    let mut domains: Vec<Handle> = classes.into_iter().filter_map(|class| class.protection_domain(thread)).collect();
    domains.dedup_by(|next, previous| next.is_same(*previous));
    if domains.is_empty() && privilege.is_some_and(|privilege| privilege.context.is_none()) {
        return Ok(None);
    }
    let context = reflection::blank(thread, &CONTEXT)?;
    if !domains.is_empty() {
        let element = DOMAIN.load(thread)?;
        let domains = thread.new_object_array(element, domains, |_, domain| Ok(domain))?;
        context.set_object(thread, DOMAINS.get(), domains);
    }
    context.set_object(thread, PRIVILEGED_CONTEXT.get(), privilege.and_then(|privilege| privilege.context));
    context.set(IS_PRIVILEGED.get(), u8::from(privilege.is_some()));
    context.set(IS_AUTHORIZED.get(), 1_u8);
    Ok(Some(context))
}

fn inherited_context(thread: &mut Thread) -> Option<Handle> {
    thread.object()?.get_object(thread, INHERITED_CONTEXT.get())
}

/// Its only purpose is to be opaque to compilers, so that its argument exists while frames are walked.
#[unsafe(no_mangle)]
extern "C" fn JVM_EnsureMaterializedForStackWalk_func() {}
