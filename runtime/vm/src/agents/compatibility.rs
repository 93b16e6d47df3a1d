//! What a new version of a class must share with the old one: everything that layout, linking and access rest on.

use rjvm_classfile::{ClassFile, Code, ConstantPool, Indices, Member};
use rustc_hash::FxHashMap;

/// How a new version differs where it may not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Name,
    Supertypes,
    ClassModifiers,
    /// Its nest, its record components or its permitted subclasses.
    ClassAttribute,
    Fields,
    MethodAdded,
    MethodDeleted,
    MethodModifiers,
}

/// The new version's methods, in the order of the old one's.
pub(super) fn match_methods(old: &ClassFile<'_>, new: &ClassFile<'_>) -> Result<Vec<Member>, Mismatch> {
    require(old.name() == new.name(), Mismatch::Name)?;
    require(supertypes(old).eq(supertypes(new)), Mismatch::Supertypes)?;
    require(old.access == new.access, Mismatch::ClassModifiers)?;
    require(relatives(old) == relatives(new) && components(old) == components(new), Mismatch::ClassAttribute)?;
    let is_same_field = |(a, b): (&Member, &Member)| signature(old, a) == signature(new, b) && a.access == b.access;
    require(
        old.fields.len() == new.fields.len() && old.fields.iter().zip(&new.fields).all(is_same_field),
        Mismatch::Fields,
    )?;

    let mut unmatched: FxHashMap<_, _> = new.methods.iter().map(|method| (signature(new, method), *method)).collect();
    let matched: Vec<_> = old.methods.iter().map(|method| unmatched.remove(&signature(old, method))).collect();
    require(unmatched.is_empty(), Mismatch::MethodAdded)?;
    let matched: Vec<_> = matched.into_iter().collect::<Option<_>>().ok_or(Mismatch::MethodDeleted)?;
    require(old.methods.iter().zip(&matched).all(|(a, b)| a.access == b.access), Mismatch::MethodModifiers)?;
    Ok(matched)
}

fn require(holds: bool, otherwise: Mismatch) -> Result<(), Mismatch> {
    holds.then_some(()).ok_or(otherwise)
}

fn signature<'a>(file: &'a ClassFile<'_>, member: &Member) -> [&'a [u8]; 2] {
    [member.name, member.descriptor].map(|index| file.pool().utf8(index))
}

fn supertypes<'a>(file: &'a ClassFile<'_>) -> impl Iterator<Item = &'a [u8]> {
    file.super_name().into_iter().chain(file.interfaces.iter().map(|&index| file.pool().class_name(index)))
}

/// Its nest's host and members, and its permitted subclasses. Their order means nothing.
fn relatives<'a>(file: &'a ClassFile<'_>) -> [Vec<&'a [u8]>; 3] {
    let attributes = file.attributes();
    let name = |index| file.pool().class_name(index);
    let sorted = |indices: Indices<'_>| {
        let mut names: Vec<_> = indices.map(name).collect();
        names.sort_unstable();
        names
    };
    [
        attributes.nest_host().map(name).into_iter().collect(),
        sorted(attributes.nest_members()),
        sorted(attributes.permitted_subclasses().unwrap_or_default()),
    ]
}

fn components<'a>(file: &'a ClassFile<'_>) -> Option<Vec<[&'a [u8]; 2]>> {
    let components = file.attributes().record()?;
    Some(components.map(|part| [part.name, part.descriptor].map(|index| file.pool().utf8(index))).collect())
}

/// Whether two `Code` attributes say the same, though tools write their tables in other orders.
pub(super) fn is_same_code(
    (old, old_pool): (Code<'_>, ConstantPool<'_>),
    (new, new_pool): (Code<'_>, ConstantPool<'_>),
) -> bool {
    (old.max_stack, old.max_locals, old.bytecode) == (new.max_stack, new.max_locals, new.bytecode)
        && old.handlers().eq(new.handlers())
        && old.line_numbers(old_pool).eq(new.line_numbers(new_pool))
}

/// Whether each constant and bootstrap method of `old` has its index in `new` too, so that equal code means the same.
pub(super) fn keeps_indices(old: &ClassFile<'_>, new: &ClassFile<'_>) -> bool {
    let bootstraps = |file: &ClassFile<'_>| -> Vec<u8> {
        let table = file.attributes().find(b"BootstrapMethods");
        table.and_then(|table| table.get(size_of::<u16>()..)).unwrap_or_default().to_vec()
    };
    old.major == new.major
        && new.pool().entry_bytes().starts_with(old.pool().entry_bytes())
        && bootstraps(new).starts_with(&bootstraps(old))
        && old.attributes().source_file() == new.attributes().source_file()
}
