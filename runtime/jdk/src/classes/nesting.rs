//! How classes relate in their source: inner and enclosing classes, nests, and permitted subclasses.

use rjvm_classfile::InnerClass;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::{Class, Pool};
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{known, natives};

use super::{mirrors, names};
use crate::export::exports;

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Class" { "getNestHost0()Ljava/lang/Class;" => nest_host }
    "jdk/internal/reflect/Reflection" { "areNestMates(Ljava/lang/Class;Ljava/lang/Class;)Z" => are_nestmates }
};

exports! {
    JVM_GetDeclaredClasses => declared_classes,
    JVM_GetDeclaringClass => declaring_class,
    JVM_GetSimpleBinaryName => simple_binary_name,
    JVM_GetEnclosingMethodInfo => enclosing_method,
    JVM_GetNestHost => nest_host,
    JVM_GetNestMembers => nest_members,
    JVM_AreNestMates => are_nestmates,
    JVM_GetPermittedSubclasses => permitted_subclasses,
}

/// Whether the entry at `index`, which may be 0, names `class`. It loads nothing.
fn refers_to(pool: Pool, index: u16, class: Class) -> bool {
    let constants = pool.constants();
    // A hidden class has another name in its own class file.
    let name = if pool.class == class { constants.class_name(pool.this_class) } else { class.name.bytes() };
    index != 0 && constants.class_name(index) == name
}

/// What a nested class's `InnerClasses` attribute says of the class itself.
fn own_entry(thread: &mut Thread, class: Class) -> Option<(Pool, InnerClass)> {
    let pool = thread.version_of(class)?;
    Some((pool, pool.attributes().inner_classes().find(|entry| refers_to(pool, entry.inner, class))?))
}

fn declared_classes(thread: &mut Thread, class: Class) -> Result<Handle> {
    let Some(pool) = thread.version_of(class) else { return mirrors(thread, []) };
    let members =
        pool.attributes().inner_classes().filter(|entry| entry.inner != 0 && refers_to(pool, entry.outer, class));
    thread.new_object_array(known::CLASS.loaded(), members, |thread, entry| {
        pool.resolve_class(thread, entry.inner).map(Class::mirror)
    })
}

fn declaring_class(thread: &mut Thread, class: Class) -> Result<Option<Class>> {
    let Some((pool, entry)) = own_entry(thread, class) else { return Ok(None) };
    let is_member = entry.outer != 0;
    let index =
        if is_member { entry.outer } else { pool.attributes().enclosing_method().map_or(0, |method| method.class) };
    if index == 0 {
        return Ok(None);
    }
    let outer = pool.resolve_class(thread, index)?;
    if !acknowledges(thread, outer, class, is_member)? {
        let message = format!("{outer} and {class} disagree on InnerClasses attribute");
        return Err(thread.throw(Exception::IncompatibleClassChangeError, message));
    }
    Ok(is_member.then_some(outer))
}

/// Whether `outer` lists `inner` in the same role, so that no class can pass itself off as another's member.
fn acknowledges(thread: &mut Thread, outer: Class, inner: Class, is_member: bool) -> Result<bool> {
    let Some(pool) = thread.version_of(outer) else { return Ok(false) };
    let has_role = |entry: &InnerClass| if is_member { refers_to(pool, entry.outer, outer) } else { entry.outer == 0 };
    match pool.attributes().inner_classes().find(|entry| refers_to(pool, entry.inner, inner) && has_role(entry)) {
        Some(entry) => Ok(pool.resolve_class(thread, entry.inner)? == inner),
        None => Ok(false),
    }
}

fn simple_binary_name(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let name = own_entry(thread, class).and_then(|(pool, entry)| pool.constants().try_utf8(entry.name));
    names::interned(thread, name)
}

/// The enclosing class, then the method's name and descriptor, which are null outside a method.
fn enclosing_method(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let Some(pool) = thread.version_of(class) else { return Ok(None) };
    let Some(enclosing) = pool.attributes().enclosing_method() else { return Ok(None) };
    let mut info = [Some(pool.resolve_class(thread, enclosing.class)?.mirror()), None, None];
    if enclosing.method != 0 {
        let (name, descriptor) = pool.constants().name_and_type(enclosing.method);
        info[1] = Some(string::from_mutf8(thread, name)?);
        info[2] = Some(string::from_mutf8(thread, descriptor)?);
    }
    thread.new_object_array(known::OBJECT.loaded(), info, |_, item| Ok(item)).map(Some)
}

fn nest_host(thread: &mut Thread, class: Class) -> Result<Class> {
    class.nest_host(thread)
}

fn are_nestmates(thread: &mut Thread, class: Class, other: Class) -> Result<bool> {
    class.is_nestmate_of(thread, other)
}

fn nest_members(thread: &mut Thread, class: Class) -> Result<Handle> {
    let host = class.nest_host(thread)?;
    let mut members = vec![host];
    if let Some(pool) = thread.version_of(host) {
        for member in resolvable(thread, pool, pool.attributes().nest_members())? {
            if member.nest_host(thread)? == host {
                members.push(member);
            }
        }
    }
    mirrors(thread, members)
}

fn permitted_subclasses(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let Some(pool) = thread.version_of(class) else { return Ok(None) };
    let Some(permitted) = pool.attributes().permitted_subclasses() else { return Ok(None) };
    let subclasses = resolvable(thread, pool, permitted)?;
    mirrors(thread, subclasses).map(Some)
}

/// The classes and interfaces at `indices`, without those that fail to resolve.
fn resolvable(thread: &mut Thread, pool: Pool, indices: impl Iterator<Item = u16>) -> Result<Vec<Class>> {
    let mut classes = Vec::new();
    for index in indices {
        match pool.resolve_class(thread, index).map_err(|thrown| thread.catch(thrown)) {
            Ok(class) if !class.is_array() => classes.push(class),
            Err(error) if Exception::VirtualMachineError.matches(error) => return Err(thread.throw_object(error)),
            _ => {}
        }
    }
    Ok(classes)
}
