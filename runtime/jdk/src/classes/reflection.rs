//! The objects of `java.lang.reflect` that stand for members: making them, and finding the member behind one.

use rjvm_classfile::{Access, RecordComponent};
use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownClass, KnownField};
use rjvm_vm::metadata::{Class, Field, Method, Pool, Symbol};
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use super::attributes::{self, ANNOTATION_DEFAULT, ANNOTATIONS, PARAMETER_ANNOTATIONS, TYPE_ANNOTATIONS, Table};
use super::{constant_pool, fields};
use crate::export::exports;

/// What `Field`, `Method` and `Constructor` each declare under the same names.
struct MemberLayout {
    class: KnownClass,
    holder: KnownField,
    slot: KnownField,
    modifiers: KnownField,
    signature: KnownField,
    annotations: KnownField,
}

/// What `Method` and `Constructor` each declare under the same names.
struct ExecutableLayout {
    member: MemberLayout,
    parameter_types: KnownField,
    exception_types: KnownField,
    parameter_annotations: KnownField,
}

static FIELD: MemberLayout = MemberLayout::new("java/lang/reflect/Field");
static METHOD: ExecutableLayout = ExecutableLayout::new("java/lang/reflect/Method");
static CONSTRUCTOR: ExecutableLayout = ExecutableLayout::new("java/lang/reflect/Constructor");
static PARAMETER: KnownClass = KnownClass::new("java/lang/reflect/Parameter");
static COMPONENT: KnownClass = KnownClass::new("java/lang/reflect/RecordComponent");

fields!("java/lang/reflect/Field" { FIELD_NAME = "name", FIELD_TYPE = "type", TRUSTED_FINAL = "trustedFinal" });
fields!("java/lang/reflect/Method" { METHOD_NAME = "name", RETURN_TYPE = "returnType", DEFAULT_VALUE = "annotationDefault" });
fields!("java/lang/reflect/Parameter" {
    PARAMETER_NAME = "name", PARAMETER_MODIFIERS = "modifiers", PARAMETER_OWNER = "executable", PARAMETER_INDEX = "index",
});
fields!("java/lang/reflect/RecordComponent" {
    COMPONENT_HOLDER = "clazz", COMPONENT_NAME = "name", COMPONENT_TYPE = "type", COMPONENT_ACCESSOR = "accessor",
    COMPONENT_SIGNATURE = "signature", COMPONENT_ANNOTATIONS = "annotations", COMPONENT_TYPE_ANNOTATIONS = "typeAnnotations",
});

exports! {
    JVM_GetClassDeclaredFields => declared_fields,
    JVM_GetClassDeclaredMethods => declared_methods,
    JVM_GetClassDeclaredConstructors => declared_constructors,
    JVM_GetRecordComponents => record_components,
    JVM_GetMethodParameters => parameters,
    JVM_GetMethodTypeAnnotations => method_type_annotations,
    JVM_GetFieldTypeAnnotations => field_type_annotations,
}

impl MemberLayout {
    const fn new(class: &'static str) -> Self {
        Self {
            class: KnownClass::new(class),
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
        }
    }

    fn create(
        &self,
        thread: &mut Thread,
        holder: Class,
        slot: usize,
        access: Access,
        table: Option<Table<'_>>,
    ) -> Result<Handle> {
        let object = blank(thread, &self.class)?;
        object.set_object(thread, self.holder.get(), holder.mirror());
        object.set(self.slot.get(), slot as i32);
        object.set(self.modifiers.get(), i32::from(access.0));
        let signature = attributes::signature(thread, table)?;
        object.set_object(thread, self.signature.get(), signature);
        set_attribute(thread, object, &self.annotations, table, ANNOTATIONS)?;
        Ok(object)
    }

    fn holder_and_slot(&self, thread: &mut Thread, object: Handle) -> (Class, usize) {
        let holder = object.get_object(thread, self.holder.get()).expect("a member has a class");
        (Class::from_mirror(holder), object.get::<i32>(self.slot.get()) as usize)
    }
}

impl ExecutableLayout {
    const fn new(class: &'static str) -> Self {
        Self {
            member: MemberLayout::new(class),
            parameter_types: KnownField::new(class, "parameterTypes"),
            exception_types: KnownField::new(class, "exceptionTypes"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn of(object: Handle) -> &'static Self {
        if object.class().name.is("java/lang/reflect/Method") { &METHOD } else { &CONSTRUCTOR }
    }

    fn create(&self, thread: &mut Thread, method: Method, table: Option<Table<'_>>) -> Result<Handle> {
        let (holder, class_class) = (method.class, known::CLASS.loaded());
        let object = self.member.create(thread, holder, method.slot(), method.access, table)?;
        let parameters = method.signature().parameters();
        let parameters = thread
            .new_object_array(class_class, parameters, |thread, descriptor| type_mirror(thread, holder, descriptor))?;
        object.set_object(thread, self.parameter_types.get(), parameters);
        let exceptions = table.map(|table| table.attributes.exceptions()).unwrap_or_default();
        let exceptions = thread.new_object_array(class_class, exceptions, |thread, index| {
            table.expect("it lists them").pool.resolve_class(thread, index).map(Class::mirror)
        })?;
        object.set_object(thread, self.exception_types.get(), exceptions);
        set_attribute(thread, object, &self.parameter_annotations, table, PARAMETER_ANNOTATIONS)?;
        Ok(object)
    }
}

/// An instance with no constructor run.
pub(super) fn blank(thread: &mut Thread, class: &KnownClass) -> Result<Handle> {
    let class = class.initialized(thread)?;
    thread.new_instance(class)
}

fn set_attribute(
    thread: &mut Thread,
    object: Handle,
    field: &KnownField,
    table: Option<Table<'_>>,
    name: &[u8],
) -> Result<()> {
    let bytes = attributes::bytes(thread, table, name)?;
    object.set_object(thread, field.get(), bytes);
    Ok(())
}

/// The JDK compares members' names by identity.
fn set_name(thread: &mut Thread, object: Handle, field: &KnownField, name: &[u8]) -> Result<()> {
    let name = string::intern_mutf8(thread, name)?;
    object.set_object(thread, field.get(), name);
    Ok(())
}

fn set_type(thread: &mut Thread, object: Handle, field: &KnownField, holder: Class, descriptor: &[u8]) -> Result<()> {
    let mirror = type_mirror(thread, holder, descriptor)?;
    object.set_object(thread, field.get(), mirror);
    Ok(())
}

fn type_mirror(thread: &mut Thread, holder: Class, descriptor: &[u8]) -> Result<Handle> {
    holder.resolve_type(thread, descriptor).map(Class::mirror)
}

/// A new `Method`, or a new `Constructor`.
pub fn method_object(thread: &mut Thread, method: Method) -> Result<Handle> {
    let table = Table::of_method(thread, method);
    if method.is_constructor() {
        return CONSTRUCTOR.create(thread, method, table);
    }
    let object = METHOD.create(thread, method, table)?;
    set_name(thread, object, &METHOD_NAME, &method.name)?;
    set_type(thread, object, &RETURN_TYPE, method.class, method.signature().result())?;
    set_attribute(thread, object, &DEFAULT_VALUE, table, ANNOTATION_DEFAULT)?;
    Ok(object)
}

/// A new `Field`.
pub fn field_object(thread: &mut Thread, field: Field) -> Result<Handle> {
    let table = Table::of_field(thread, field);
    let object = FIELD.create(thread, field.class, field.slot(), field.access, table)?;
    set_name(thread, object, &FIELD_NAME, &field.name)?;
    set_type(thread, object, &FIELD_TYPE, field.class, &field.descriptor)?;
    object.set(TRUSTED_FINAL.get(), u8::from(field.is_trusted_final()));
    Ok(object)
}

/// What a `Method` or a `Constructor` stands for.
pub fn method_of(thread: &mut Thread, object: Handle) -> Method {
    let (class, slot) = ExecutableLayout::of(object).member.holder_and_slot(thread, object);
    class.methods.at(slot).expect("the VM chose the slot")
}

/// What a `Field` stands for.
pub fn field_of(thread: &mut Thread, object: Handle) -> Field {
    let (class, slot) = FIELD.holder_and_slot(thread, object);
    class.fields.at(slot).expect("the VM chose the slot")
}

/// What a `Field` says of itself, which a program may have changed.
pub fn claims_to_be_final(field: Handle) -> bool {
    Access(field.get::<i32>(FIELD.modifiers.get()) as u16).contains(Access::FINAL)
}

/// The `Class[]` of a `Method` or a `Constructor`.
pub(super) fn parameter_types(thread: &mut Thread, object: Handle) -> Handle {
    object
        .get_object(thread, ExecutableLayout::of(object).parameter_types.get())
        .expect("an executable has parameter types")
}

fn declared_fields(thread: &mut Thread, class: Class, public_only: bool) -> Result<Handle> {
    class.link(thread)?;
    let element = FIELD.class.load(thread)?;
    let fields = class.declared_fields().filter(|field| !public_only || field.access.is_public());
    thread.new_object_array(element, fields, field_object)
}

fn declared_methods(thread: &mut Thread, class: Class, public_only: bool) -> Result<Handle> {
    executables(thread, &METHOD, class, public_only, |method| {
        !method.is_constructor() && !method.is_class_initializer() && !method.is_site_entry()
    })
}

fn declared_constructors(thread: &mut Thread, class: Class, public_only: bool) -> Result<Handle> {
    executables(thread, &CONSTRUCTOR, class, public_only, |method| method.is_constructor())
}

fn executables(
    thread: &mut Thread,
    layout: &ExecutableLayout,
    class: Class,
    public_only: bool,
    is_wanted: fn(Method) -> bool,
) -> Result<Handle> {
    class.link(thread)?;
    let element = layout.member.class.load(thread)?;
    let methods = class.methods.ids().filter(|&method| is_wanted(method) && (!public_only || method.is_public()));
    thread.new_object_array(element, methods, method_object)
}

fn record_components(thread: &mut Thread, class: Class) -> Result<Option<Handle>> {
    let Some(pool) = thread.version_of(class) else { return Ok(None) };
    let Some(components) = pool.attributes().record() else { return Ok(None) };
    let element = COMPONENT.load(thread)?;
    thread
        .new_object_array(element, components, |thread, component| component_object(thread, pool, component))
        .map(Some)
}

fn component_object(thread: &mut Thread, pool: Pool, component: RecordComponent<'_>) -> Result<Handle> {
    let (class, table) = (pool.class, Some(Table { pool, attributes: component.attributes }));
    let (name, descriptor) = (pool.constants().utf8(component.name), pool.constants().utf8(component.descriptor));
    let object = blank(thread, &COMPONENT)?;
    object.set_object(thread, COMPONENT_HOLDER.get(), class.mirror());
    set_name(thread, object, &COMPONENT_NAME, name)?;
    set_type(thread, object, &COMPONENT_TYPE, class, descriptor)?;
    let accessor = class.declared_method(*Symbol::lease(name), *Symbol::lease([b"()", descriptor].concat()));
    let accessor = accessor.map(|accessor| method_object(thread, accessor)).transpose()?;
    object.set_object(thread, COMPONENT_ACCESSOR.get(), accessor);
    let signature = attributes::signature(thread, table)?;
    object.set_object(thread, COMPONENT_SIGNATURE.get(), signature);
    set_attribute(thread, object, &COMPONENT_ANNOTATIONS, table, ANNOTATIONS)?;
    set_attribute(thread, object, &COMPONENT_TYPE_ANNOTATIONS, table, TYPE_ANNOTATIONS)?;
    Ok(object)
}

fn parameters(thread: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(thread, executable);
    let Some(Table { pool, attributes }) = Table::of_method(thread, method) else { return Ok(None) };
    let Some(parameters) = attributes.method_parameters() else { return Ok(None) };
    let element = PARAMETER.load(thread)?;
    let array = thread.new_object_array(element, parameters.enumerate(), |thread, (index, parameter)| {
        let object = blank(thread, &PARAMETER)?;
        if parameter.name != 0 {
            let name = constant_pool::text(thread, pool, parameter.name)?;
            set_name(thread, object, &PARAMETER_NAME, name)?;
        }
        object.set(PARAMETER_MODIFIERS.get(), i32::from(parameter.access.0));
        object.set_object(thread, PARAMETER_OWNER.get(), executable);
        object.set(PARAMETER_INDEX.get(), index as i32);
        Ok(object)
    });
    array.map(Some)
}

fn method_type_annotations(thread: &mut Thread, executable: Handle) -> Result<Option<Handle>> {
    let method = method_of(thread, executable);
    let table = Table::of_method(thread, method);
    attributes::bytes(thread, table, TYPE_ANNOTATIONS)
}

fn field_type_annotations(thread: &mut Thread, field: Handle) -> Result<Option<Handle>> {
    let field = field_of(thread, field);
    let table = Table::of_field(thread, field);
    attributes::bytes(thread, table, TYPE_ANNOTATIONS)
}
