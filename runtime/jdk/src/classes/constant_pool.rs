//! `jdk.internal.reflect.ConstantPool`, through which the JDK decodes annotations.

use rjvm_classfile::{Constant, MemberRef};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownClass;
use rjvm_vm::metadata::{Class, Pool, Symbol};
use rjvm_vm::native::{Parameter, Source};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use super::{fields, names, reflection};
use crate::export::{Env, c_function, exports};

static CONSTANT_POOL: KnownClass = KnownClass::new("jdk/internal/reflect/ConstantPool");
fields!("jdk/internal/reflect/ConstantPool" { OWNER = "constantPoolOop" });

exports! {
    JVM_GetClassConstantPool => pool_object,
    JVM_ConstantPoolGetSize => size,
    JVM_ConstantPoolGetTagAt => tag_at,
    JVM_ConstantPoolGetIntAt => int_at,
    JVM_ConstantPoolGetLongAt => long_at,
    JVM_ConstantPoolGetStringAt => string_at,
    JVM_ConstantPoolGetUTF8At => utf8_at,
    JVM_ConstantPoolGetClassAt => class_at::<true>,
    JVM_ConstantPoolGetClassAtIfLoaded => class_at::<false>,
    JVM_ConstantPoolGetMethodAt => method_at::<true>,
    JVM_ConstantPoolGetMethodAtIfLoaded => method_at::<false>,
    JVM_ConstantPoolGetFieldAt => field_at::<true>,
    JVM_ConstantPoolGetFieldAtIfLoaded => field_at::<false>,
    JVM_ConstantPoolGetClassRefIndexAt => class_index_at,
    JVM_ConstantPoolGetMemberRefInfoAt => member_texts_at,
    JVM_ConstantPoolGetNameAndTypeRefIndexAt => name_and_type_index_at,
    JVM_ConstantPoolGetNameAndTypeRefInfoAt => name_and_type_texts_at,
}

c_function!(float_bits_at => float_at);
c_function!(double_bits_at => double_at);

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_ConstantPoolGetFloatAt(env: Env, this: u64, owner: u64, index: u64) -> f32 {
    // SAFETY: these are C's own arguments, passed on.
    f32::from_bits(unsafe { float_bits_at(env, this, owner, index, 0, 0, 0, 0, 0, 0) } as u32)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_ConstantPoolGetDoubleAt(env: Env, this: u64, owner: u64, index: u64) -> f64 {
    // SAFETY: these are C's own arguments, passed on.
    f64::from_bits(unsafe { double_bits_at(env, this, owner, index, 0, 0, 0, 0, 0, 0) })
}

/// An index within a pool. As a parameter it takes three arguments: the `ConstantPool`, its class, and the index.
#[derive(Clone, Copy)]
struct Entry {
    pool: Pool,
    index: u16,
}

impl Parameter for Entry {
    unsafe fn unpack(thread: &mut Thread, arguments: impl Source, first: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the three arguments.
        let (owner, index) =
            unsafe { (Class::unpack(thread, arguments, first + 1)?, i32::unpack(thread, arguments, first + 2)?) };
        Self::new(thread, u16::try_from(index).ok().and_then(|index| owner.reflected_constant(index)))
    }
}

impl Entry {
    fn new(thread: &mut Thread, place: Option<(Pool, u16)>) -> Result<Self> {
        match place {
            Some((pool, index @ 1..)) if usize::from(index) < pool.constants().len() => Ok(Self { pool, index }),
            _ => Err(thread.throw(Exception::IllegalArgumentException, "Constant pool index out of bounds")),
        }
    }

    /// What `pick` makes of the constant, if that is of the right sort.
    fn read<T>(self, thread: &mut Thread, pick: impl FnOnce(Constant<'static>) -> Option<T>) -> Result<T> {
        let picked = pick(self.pool.constants().get(self.index));
        picked.ok_or_else(|| thread.throw(Exception::IllegalArgumentException, "Wrong type at constant pool index"))
    }

    fn member(self, thread: &mut Thread, is_wanted: fn(Constant<'_>) -> bool) -> Result<MemberRef<'static>> {
        self.read(thread, |constant| is_wanted(constant).then(|| self.pool.constants().member(self.index)))
    }

    fn text(self, thread: &mut Thread) -> Result<&'static [u8]> {
        self.read(thread, |_| self.pool.constants().try_utf8(self.index))
    }
}

fn is_field(constant: Constant<'_>) -> bool {
    matches!(constant, Constant::Field { .. })
}

fn is_method(constant: Constant<'_>) -> bool {
    matches!(constant, Constant::Method { .. } | Constant::InterfaceMethod { .. })
}

fn is_member(constant: Constant<'_>) -> bool {
    is_field(constant) || is_method(constant)
}

/// The Utf8 entry at an index that nothing has checked.
pub fn text(thread: &mut Thread, pool: Pool, index: u16) -> Result<&'static [u8]> {
    Entry::new(thread, Some((pool, index)))?.text(thread)
}

fn pool_object(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    if !class.has_class_file() {
        return Ok(None);
    }
    let object = reflection::blank(thread, &CONSTANT_POOL)?;
    object.set_object(thread, OWNER.get(), class.mirror());
    Ok(Some(object))
}

fn size(_: &mut Thread, _this: Handle, owner: Class) -> i32 {
    owner.reflected_constant_count() as i32
}

fn tag_at(_: &mut Thread, Entry { pool, index }: Entry) -> i32 {
    let constants = pool.constants();
    if constants.get(index) == Constant::Invalid { 0 } else { constants.tag(index).into() }
}

fn int_at(thread: &mut Thread, entry: Entry) -> Result<i32> {
    entry.read(thread, |constant| if let Constant::Integer(value) = constant { Some(value) } else { None })
}

fn long_at(thread: &mut Thread, entry: Entry) -> Result<i64> {
    entry.read(thread, |constant| if let Constant::Long(value) = constant { Some(value) } else { None })
}

fn float_at(thread: &mut Thread, entry: Entry) -> Result<f32> {
    entry.read(thread, |constant| if let Constant::Float(value) = constant { Some(value) } else { None })
}

fn double_at(thread: &mut Thread, entry: Entry) -> Result<f64> {
    entry.read(thread, |constant| if let Constant::Double(value) = constant { Some(value) } else { None })
}

fn string_at(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let text = entry.read(thread, |constant| if let Constant::String(text) = constant { Some(text) } else { None })?;
    string::intern_mutf8(thread, entry.pool.constants().utf8(text))
}

fn utf8_at(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let text = entry.text(thread)?;
    string::from_mutf8(thread, text)
}

/// The class at `index`. Unless `LOAD`, only one that the pool's loader already knows.
fn class_in<const LOAD: bool>(thread: &mut Thread, pool: Pool, index: u16) -> Result<Option<Class>> {
    if LOAD {
        return pool.resolve_class(thread, index).map(Some);
    }
    let known = || pool.class.loader.find_loaded(Symbol::existing(pool.constants().class_name(index))?);
    Ok(pool.resolved_class(index).or_else(|| known().filter(|&class| pool.class.can_access(class))))
}

fn class_at<const LOAD: bool>(thread: &mut Thread, entry: Entry) -> Result<Option<Class>> {
    entry.read(thread, |constant| matches!(constant, Constant::Class(_)).then_some(()))?;
    class_in::<LOAD>(thread, entry.pool, entry.index)
}

fn method_at<const LOAD: bool>(thread: &mut Thread, entry: Entry) -> Result<Option<Handle>> {
    let member = entry.member(thread, is_method)?;
    let Some(class) = class_in::<LOAD>(thread, entry.pool, member.class)? else { return Ok(None) };
    match class.declared_method(*Symbol::lease(member.name), *Symbol::lease(member.descriptor)) {
        Some(method) => reflection::method_object(thread, method).map(Some),
        None => Err(thread.throw(Exception::RuntimeException, "Unable to look up method in target class")),
    }
}

fn field_at<const LOAD: bool>(thread: &mut Thread, entry: Entry) -> Result<Option<Handle>> {
    let member = entry.member(thread, is_field)?;
    let Some(class) = class_in::<LOAD>(thread, entry.pool, member.class)? else { return Ok(None) };
    match class.find_field(*Symbol::lease(member.name), *Symbol::lease(member.descriptor)) {
        Some(field) => reflection::field_object(thread, field).map(Some),
        None => Err(thread.throw(Exception::RuntimeException, "Unable to look up field in target class")),
    }
}

fn class_index_at(thread: &mut Thread, entry: Entry) -> Result<i32> {
    Ok(entry.member(thread, is_member)?.class.into())
}

fn member_texts_at(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    let member = entry.member(thread, is_member)?;
    names::array(thread, [entry.pool.constants().class_name(member.class), member.name, member.descriptor])
}

fn name_and_type_index_at(thread: &mut Thread, entry: Entry) -> Result<i32> {
    entry.read(thread, |constant| match constant {
        Constant::Field { name_and_type, .. }
        | Constant::Method { name_and_type, .. }
        | Constant::InterfaceMethod { name_and_type, .. }
        | Constant::InvokeDynamic { name_and_type, .. } => Some(name_and_type.into()),
        _ => None,
    })
}

fn name_and_type_texts_at(thread: &mut Thread, entry: Entry) -> Result<Handle> {
    entry.read(thread, |constant| matches!(constant, Constant::NameAndType { .. }).then_some(()))?;
    let (name, descriptor) = entry.pool.constants().name_and_type(entry.index);
    names::array(thread, [name, descriptor])
}
