//! Objects and field values as constants of a compilation. An [`ObjectId`] is the address of a root.

use std::cell::RefCell;
use std::sync::LazyLock;

use parking_lot::{Mutex, RwLock};
use rjvm_classfile::{Access, BasicType, Instruction};
use rjvm_heap::ObjectRef;
use rjvm_jit_compiler::{ClassId, Constant, ObjectId};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::ids::class_of;
use crate::known;
use crate::linking::STRICT_FINALS_MAJOR;
use crate::metadata::{Annotations, Class, Field, Meta, Pool};
use crate::objects::{Handle, Root, Strength, Value};
use crate::threads::Thread;
use crate::unloading::Dead;

const OPTIONAL: &str = "java/util/Optional";

/// The JDK does not change the final fields of these classes and packages, though reflection could.
const TRUSTED_CLASSES: [&str; 13] = [
    OPTIONAL,
    "java/lang/reflect/Constructor",
    "java/lang/reflect/Field",
    "java/lang/reflect/Method",
    "java/lang/String",
    "java/lang/Boolean",
    "java/lang/Byte",
    "java/lang/Character",
    "java/lang/Short",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Float",
    "java/lang/Double",
];
const TRUSTED_PACKAGES: [&str; 5] =
    ["java/lang/invoke", "sun/invoke", "jdk/internal/reflect", "jdk/internal/foreign", "java/lang/foreign"];
const TRUSTED_PREFIXES: [&str; 3] = [
    "java/util/concurrent/atomic/AtomicIntegerFieldUpdater$",
    "java/util/concurrent/atomic/AtomicLongFieldUpdater$",
    "java/util/concurrent/atomic/AtomicReferenceFieldUpdater$",
];

/// The static final fields that the program may write. Tests do so to code that HotSpot has not compiled yet, but that
/// may come from the cache here.
static REWRITABLE: RwLock<FxHashSet<Field>> = RwLock::new(FxHashSet::with_hasher(FxBuildHasher));

type Names = FxHashSet<&'static [u8]>;
/// For [`is_set_late`].
static ASSIGNED: LazyLock<Mutex<FxHashMap<Pool, Names>>> = LazyLock::new(Mutex::default);

pub(super) fn root_of(object: ObjectId) -> Root {
    // SAFETY: only `Objects::constant` makes ids, of roots that it keeps while the compilation or its code needs them.
    Root(unsafe { Meta::from_valid_id(object.0) })
}

/// Where the object is now.
pub(super) fn object_of(object: ObjectId) -> ObjectRef {
    root_of(object).raw().expect("null has no id")
}

/// The form that a register holds.
pub(super) fn bits(constant: Constant) -> u64 {
    match constant {
        Constant::Int(value) => u64::from(value as u32),
        Constant::Long(value) => value as u64,
        Constant::Float(bits) => bits.into(),
        Constant::Double(bits) => bits,
        Constant::Null => 0,
        Constant::Object(object) => object_of(object).bits().into(),
        Constant::Mirror(class) => class_of(class).mirror_ref().bits().into(),
    }
}

/// The objects that one compilation has been told about, each once.
#[derive(Default)]
pub(super) struct Objects(RefCell<Vec<Root>>);

impl Objects {
    pub fn constant(&self, thread: &mut Thread, value: Value) -> Constant {
        match value {
            Value::Int(value) => Constant::Int(value),
            Value::Long(value) => Constant::Long(value),
            Value::Float(value) => Constant::Float(value.to_bits()),
            Value::Double(value) => Constant::Double(value.to_bits()),
            Value::Void | Value::Object(None) => Constant::Null,
            Value::Object(Some(object)) if known::CLASS.is(object.class()) => {
                // The field that it came from may yet be overwritten.
                self.hold(thread, Class::from_mirror(object));
                Constant::Mirror(ClassId(Class::from_mirror(object).id()))
            }
            Value::Object(Some(object)) => Constant::Object(ObjectId(self.root(thread, object).address())),
        }
    }

    fn root(&self, thread: &mut Thread, object: Handle) -> Root {
        let mut roots = self.0.borrow_mut();
        let known = roots.iter().copied().find(|root| root.raw() == Some(object.raw()));
        known.unwrap_or_else(|| {
            let root = Root::new(thread, object);
            roots.push(root);
            root
        })
    }

    /// The field's value in `holder`, if it cannot change again.
    pub fn field(&self, thread: &mut Thread, holder: Handle, field: Field) -> Option<Constant> {
        let value = holder.get_value(thread, field);
        let is_unset = value.to_bits() == 0;
        // An object may be published before its constructor has set a final field, though not an empty `Optional`.
        let is_settled =
            !is_unset || field.is_static() || field.basic_type != BasicType::Reference || field.class.name.is(OPTIONAL);
        let is_constant = if is_stable(field) { !is_unset } else { is_trusted_final(field) && is_settled };
        is_constant.then(|| self.constant(thread, value))
    }

    /// Keeps a class loaded that the compilation has come by through a weak reference. False if it is too late.
    pub fn hold(&self, thread: &mut Thread, class: Class) -> bool {
        let Some(cohort) = class.cohort() else { return true };
        thread.running(|thread| {
            let keeper = (!cohort.is_dead()).then(|| cohort.handle(thread));
            keeper.map(|keeper| self.root(thread, keeper)).is_some()
        })
    }

    /// The root now belongs to the caller.
    pub fn give_up(&self, object: ObjectId) -> Root {
        self.0.borrow_mut().retain(|root| root.address() != object.0);
        root_of(object)
    }

    /// Ends the compilation.
    pub fn release(self) {
        self.0.into_inner().into_iter().for_each(|root| root.release(Strength::Strong));
    }
}

pub(super) fn is_stable(field: Field) -> bool {
    field.annotations().contains(Annotations::STABLE)
}

/// Whether the field may be folded at all. This needs no look at the heap.
pub(super) fn may_be_constant(field: Field) -> bool {
    is_trusted_final(field) || is_stable(field)
}

/// Whether code outside `<clinit>` assigns this static final field, as an old class file may.
fn is_set_late(field: Field) -> bool {
    let Some(pool) = field.class.pool().filter(|pool| field.is_static() && pool.major < STRICT_FINALS_MAJOR) else {
        return false;
    };
    let scan = || {
        let methods = pool.class.methods.ids().filter(|method| !method.is_class_initializer());
        let instructions =
            methods.filter_map(|method| method.attributes()?.code()).flat_map(|code| code.instructions());
        let name = |(_, instruction)| match instruction {
            Instruction::PutStatic(index) => Some(pool.constants().member(index).name),
            _ => None,
        };
        instructions.filter_map(name).collect()
    };
    ASSIGNED.lock().entry(pool).or_insert_with(scan).contains(field.name.bytes())
}

pub(super) fn is_rewritable(field: Field) -> bool {
    field.is_static() && REWRITABLE.read().contains(&field)
}

/// Says whether the field has been trusted until now.
pub(super) fn note_rewritable(field: Field) -> bool {
    is_trusted_final(field) && REWRITABLE.write().insert(field)
}

pub(super) fn is_trusted_final(field: Field) -> bool {
    let class = field.class;
    if is_rewritable(field) {
        return false;
    }
    if !field.access.contains(Access::FINAL) || !class.loader.is_boot() {
        return field.is_trusted_final() && !is_set_late(field);
    }
    if field.is_static() {
        return !(class.name.is("java/lang/System") && ["in", "out", "err"].iter().any(|name| field.name.is(name)));
    }
    field.is_trusted_final()
        || TRUSTED_PACKAGES.iter().any(|package| class.package.is(package))
        || TRUSTED_CLASSES.iter().any(|name| class.name.is(name))
        || TRUSTED_PREFIXES.iter().any(|prefix| class.name.starts_with(prefix.as_bytes()))
}

pub(super) fn forget(dead: &Dead) {
    REWRITABLE.write().retain(|&field| !dead.has(field));
    ASSIGNED.lock().retain(|&pool, _| !dead.has(pool));
}
