//! Making the metadata of a class that has passed its checks.

use std::sync::atomic::AtomicU32;

use rjvm_classfile::{Access, Attributes, BasicType, ClassFile};
use rjvm_heap::layout::HEADER_SIZE;
use rjvm_heap::{Kind, ReferenceKind, Shape};

use super::define::Hidden;
use super::loader::package_name;
use super::supertypes::Supertypes;
use super::vtable::{self, Entry, Plan};
use super::{Loader, field_layout};
use crate::cache::Key;
use crate::exception::{Exception, Result};
use crate::linking::access;
use crate::metadata::{
    Annotations, Arena, Class, ClassData, ClassKind, ClassState, DISPLAY_SIZE, FieldData, Method, MethodData, PoolData,
    Symbol,
};
use crate::objects::mirror;
use crate::threads::Thread;
use crate::unloading::Cohort;
use crate::vm;

/// A class that is parsed and whose supertypes are loaded.
pub(super) struct Parsed<'a> {
    pub file: ClassFile<'a>,
    /// The same bytes, where they will stay.
    pub bytes: &'static [u8],
    pub digest: Key,
    pub name: Symbol,
    pub supertypes: Supertypes,
    pub is_trusted: bool,
    pub hidden: Option<Hidden>,
    pub cohort: Option<Cohort>,
}

impl Loader {
    pub(super) fn build(self, thread: &mut Thread, parsed: Parsed<'_>) -> Result<Class> {
        let Parsed { ref file, bytes, digest, name, ref supertypes, is_trusted, hidden, cohort } = parsed;
        let superclass = supertypes.superclass;
        let (arena, pool, package) =
            (self.arena_for(cohort), file.pool(), Symbol::held_by(cohort, package_name(&name)));
        let is_interface = file.access.contains(Access::INTERFACE);
        for member in file.methods.iter().chain(&file.fields) {
            [member.name, member.descriptor].into_iter().for_each(|index| Symbol::expect(pool.utf8(index)));
        }
        let cells = arena.collect((0..pool.len()).map(|_| AtomicU32::new(0)));
        // SAFETY: a member's name and descriptor are Utf8 entries, whose cells hold only their symbols.
        let symbol = |index: u16| unsafe { Symbol::cached_in(&cells[usize::from(index)], cohort, || pool.utf8(index)) };
        let mut declared: Vec<_> = (file.methods.iter())
            .map(|member| vtable::Declared {
                name: symbol(member.name),
                descriptor: symbol(member.descriptor),
                access: member.access,
            })
            .collect();
        if name.is("java/security/AccessController") {
            // The VM carries this out itself, because it must know the arguments of the calls under way.
            for method in declared.iter_mut().filter(|method| method.name.is("executePrivileged")) {
                method.access = method.access | Access::NATIVE;
            }
        }
        let subclass =
            vtable::Subclass { superclass, loader: self, package, is_final: file.access.contains(Access::FINAL) };
        let plan = if is_interface { Plan::for_interface(&declared) } else { subclass.plan(&declared) };
        let plan = plan.map_err(|method| {
            let (class, holder) = (name.dotted(), method.class);
            let message = format!("class {class} overrides final method {holder}.{}{}", method.name, method.descriptor);
            thread.throw(Exception::IncompatibleClassChangeError, message)
        })?;

        let vacancy = arena.vacancy::<ClassData>(plan.entries.len() * size_of::<Method>());
        // SAFETY: until it is filled below, the id is only stored.
        let class = unsafe { vacancy.id() };
        let methods =
            arena.collect(declared.iter().zip(&file.methods).zip(&plan.slots).map(|((method, member), &slot)| {
                let mut data =
                    MethodData::new(class, method.name, method.descriptor, method.access, member.attributes_offset);
                data.vtable_slot = slot;
                data
            }));
        let mut fields = self.fields_of(class, file, name, symbol);
        let is_contended =
            |attributes| self.is_privileged && Annotations::read(attributes).contains(Annotations::CONTENDED);
        let fields_end = field_layout::place_apart(
            superclass.map_or(HEADER_SIZE as u32, |superclass| superclass.fields_end),
            fields.iter_mut().filter(|field| !field.is_static()),
            is_contended(file.attributes()),
            // An injected field has no attributes.
            |field| field.attributes_offset != 0 && is_contended(Attributes::at(pool, field.attributes_offset)),
        );
        let statics = fields.iter_mut().filter(|field| field.is_static());
        let statics_end = field_layout::place_fields(mirror::STATICS_OFFSET, statics);
        let (display, depth) = display(class, superclass, !is_interface);
        let mut shape = Self::shape(arena, name, superclass, &fields, fields_end);
        shape.keeper = cohort.map(|cohort| cohort.keeper.object());

        let class = vacancy.fill(ClassData {
            shape,
            display,
            mirror: mirror::reserve(arena, statics_end),
            component: None,
            name,
            loader: self,
            module: self.module_of(package),
            package,
            superclass,
            interfaces: arena.copy(&supertypes.interfaces),
            all_interfaces: supertypes.all_interfaces(arena),
            fields: arena.collect(fields.into_iter()),
            methods,
            fields_end,
            vtable_len: plan.entries.len() as u32,
            access: file.access,
            kind: if is_interface { ClassKind::Interface } else { ClassKind::Instance },
            depth,
            is_hidden: hidden.is_some(),
            is_privileged: self.is_privileged || hidden.is_some_and(|hidden| hidden.is_privileged),
            needs_verification: !is_trusted && !superclass.is_some_and(access::is_reflection_accessor),
            has_finalizer: has_finalizer(&parsed, &declared) && vm().options.finalization,
            has_default_methods: is_interface
                && declared.iter().any(|method| !method.access.intersects(Access::ABSTRACT | Access::STATIC)),
            state: ClassState::default(),
        });
        let vtable = plan.entries.iter().map(|&entry| match entry {
            Entry::Inherited(method) => method,
            Entry::Own(index) => methods.at(index).expect("an index of a declared method"),
        });
        // SAFETY: the class is new.
        unsafe { class.fill_vtable(vtable) };

        class.state.pool.set(arena.add(PoolData::new(arena, class, file, bytes, digest, cells, None)));
        if let Some(hidden) = hidden {
            class.state.nest_host.set(hidden.nest_host.unwrap_or(class));
        }
        Ok(class)
    }

    /// The declared fields and the injected ones, not yet placed.
    fn fields_of(
        self,
        class: Class,
        file: &ClassFile<'_>,
        class_name: Symbol,
        symbol: impl Fn(u16) -> Symbol,
    ) -> Vec<FieldData> {
        let field = |name, descriptor: Symbol, access, attributes_offset| FieldData {
            class,
            name,
            descriptor,
            offset: 0,
            access,
            basic_type: BasicType::of_descriptor(&descriptor),
            attributes_offset,
        };
        let mut fields: Vec<_> = (file.fields.iter())
            .map(|member| {
                field(symbol(member.name), symbol(member.descriptor), member.access, member.attributes_offset)
            })
            .collect();
        for (name, descriptor) in if self.is_boot() { field_layout::injected_fields(&class_name) } else { &[] } {
            if !fields.iter().any(|declared| declared.name.is(name)) {
                fields.push(field(Symbol::new(name), Symbol::new(descriptor), Access::PRIVATE, 0));
            }
        }
        fields
    }

    fn shape(arena: &Arena, name: Symbol, superclass: Option<Class>, fields: &[FieldData], size: u32) -> Shape {
        let references = fields.iter().filter(|field| !field.is_static() && field.basic_type == BasicType::Reference);
        let inherited = superclass.map_or(&[][..], |superclass| superclass.shape.runs());
        let runs = field_layout::reference_runs(inherited, references.map(|field| field.offset));
        let runs = arena.copy(&runs).as_slice();
        let strength = match (name.bytes(), superclass.map(|superclass| superclass.shape.kind)) {
            (_, Some(Kind::Reference(strength))) => strength,
            (b"java/lang/ref/SoftReference", _) => ReferenceKind::Soft,
            (b"java/lang/ref/WeakReference", _) => ReferenceKind::Weak,
            (b"java/lang/ref/FinalReference", _) => ReferenceKind::Final,
            (b"java/lang/ref/PhantomReference", _) => ReferenceKind::Phantom,
            _ => return Shape::instance(size, runs),
        };
        Shape::reference(strength, size, runs)
    }
}

/// The display and depth of a class below `parent`. One that is not `primary` is left out of its own display.
pub(super) fn display(class: Class, parent: Option<Class>, primary: bool) -> ([Option<Class>; DISPLAY_SIZE], u8) {
    let mut display = parent.map_or([None; DISPLAY_SIZE], |parent| parent.display);
    let depth =
        if primary { parent.map_or(0, |parent| parent.depth + 1).min(DISPLAY_SIZE as u8) } else { DISPLAY_SIZE as u8 };
    if let Some(entry) = display.get_mut(usize::from(depth)) {
        *entry = Some(class);
    }
    (display, depth)
}

/// Whether the nearest `finalize` does more than return.
fn has_finalizer(parsed: &Parsed<'_>, methods: &[vtable::Declared]) -> bool {
    match methods
        .iter()
        .position(|method| method.name.is("finalize") && method.descriptor.is("()V") && !method.access.is_static())
    {
        Some(index) => {
            parsed.file.member_attributes(&parsed.file.methods[index]).code().is_none_or(|code| code.bytecode.len() > 1)
        }
        None => parsed.supertypes.superclass.is_some_and(|superclass| superclass.has_finalizer),
    }
}
