//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use rjvm_classfile::{Access, BasicType, ClassFile, FormatError, ParseOptions};
use rjvm_heap::layout::HEADER_SIZE;
use rjvm_heap::{Kind, ReferenceKind, Shape};

use super::loader::{package_name, package_of};
use super::supertypes::{self, Supertypes};
use super::vtable::{self, Entry, Plan};
use super::{Loader, field_layout, hierarchy};
use crate::cache::{self, Key};
use crate::exception::{Exception, Result};
use crate::known::{self, KnownMethod};
use crate::linking::{access, trace};
use crate::metadata::{
    Arena, Class, ClassData, ClassKind, ClassState, DISPLAY_SIZE, FieldData, Lease, Method, MethodData, PoolData,
    Symbol,
};
use crate::objects::{Handle, mirror};
use crate::options::Verify;
use crate::threads::Thread;
use crate::unloading::Cohort;
use crate::{agents, vm};

static ADD_CLASS: KnownMethod = KnownMethod::new("java/lang/ClassLoader", "addClass", "(Ljava/lang/Class;)V");

static NEXT_HIDDEN_SUFFIX: AtomicU64 = AtomicU64::new(1);

/// What the caller of `defineClass` says about the class.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The name that it must have; for a hidden class, the name to give it.
    pub name: Option<Symbol>,
    pub protection_domain: Option<Handle>,
    /// Where the bytes came from, as a URL.
    pub source: Option<&'a [u8]>,
    pub class_data: Option<Handle>,
    pub hidden: Option<Hidden>,
    /// The bytes again, if they stay where they are and so need no copy.
    pub lasting: Option<&'static [u8]>,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// The host of the nest that it joins.
    pub nest_host: Option<Class>,
    pub is_privileged: bool,
    /// It lives as long as its loader.
    pub is_strong: bool,
}

/// A class that is parsed and whose supertypes are loaded.
struct Parsed<'a> {
    file: ClassFile<'a>,
    /// The same bytes, where they will stay.
    bytes: &'static [u8],
    digest: Key,
    name: Symbol,
    supertypes: Supertypes,
    is_trusted: bool,
    hidden: Option<Hidden>,
    cohort: Option<Cohort>,
}

impl Loader {
    /// Defines a class from bytes that Java code handed over. It stays loaded for the current scope at least.
    pub fn define(self, thread: &mut Thread, bytes: &[u8], definition: Definition<'_>) -> Result<Class> {
        // The JDK's other loaders read the image themselves. Its bytes need neither a copy nor verification.
        let module = definition.source.and_then(|source| source.strip_prefix(b"jrt:/"));
        let in_image = module.zip(definition.name).and_then(|(module, name)| vm().image.class(module, name.bytes()));
        let in_image = in_image.filter(|&original| original == bytes);
        let derive = |thread: &mut Thread| self.derive(thread, in_image.unwrap_or(bytes), in_image, definition);
        if definition.hidden.is_some() { derive(thread) } else { self.with_lock(thread, derive) }
    }

    pub(super) fn define_from_image(
        self,
        thread: &mut Thread,
        bytes: &'static [u8],
        definition: Definition<'_>,
    ) -> Result<Class> {
        self.derive(thread, bytes, Some(bytes), definition)
    }

    /// Every class file passes here, where agents may replace it.
    fn derive(
        self,
        thread: &mut Thread,
        bytes: &[u8],
        in_image: Option<&'static [u8]>,
        definition: Definition<'_>,
    ) -> Result<Class> {
        if !agents::is_transforming() || definition.hidden.is_some() {
            return self.derive_as_given(thread, bytes, in_image, definition);
        }
        agents::define_transformed(thread, self, bytes, &definition, |thread, new| {
            self.derive_as_given(thread, new.unwrap_or(bytes), in_image.filter(|_| new.is_none()), definition)
        })
    }

    fn derive_as_given(
        self,
        thread: &mut Thread,
        bytes: &[u8],
        in_image: Option<&'static [u8]>,
        definition: Definition<'_>,
    ) -> Result<Class> {
        let is_trusted = match vm().options.verify {
            Verify::None => true,
            Verify::Remote => in_image.is_some() || self.is_boot(),
            Verify::All => false,
        };
        let digest = cache::digest_of(bytes);
        let is_on_its_own = definition.hidden.is_some_and(|hidden| !hidden.is_strong);
        let is_unloadable = is_on_its_own || self.cohort.is_some();
        let (file, fault) = parse(thread, bytes, digest, in_image.is_some(), is_unloadable)?;
        let lease = self.checked_name(thread, &file, &definition)?;
        let name = *lease;
        let supertypes = self.load_supertypes(thread, &file, name, definition.protection_domain)?;
        if let Some(fault) = fault {
            return Err(thread.throw_named(fault.java_class(), &fault));
        }
        self.check_package_name(thread, name)?;
        // Threads may race to load a boot class from the image; all but the first discard their work.
        let is_race = self.is_boot() && in_image.is_some();
        match self.find_loaded(name) {
            Some(winner) if is_race => return Ok(winner),
            Some(_) => return Err(self.duplicate(thread, name, self.module_of_class(name), file.access)),
            None => {}
        }

        if in_image.is_none() {
            thread.make_metadata_room(self, bytes.len())?;
        }
        let cohort = if is_on_its_own { Cohort::create(thread) } else { self.cohort };
        for needed in [self.cohort, definition.hidden.and_then(|hidden| hidden.nest_host?.cohort())] {
            Cohort::depend(thread, cohort, needed);
        }
        let lasting = in_image.or(definition.lasting.filter(|&lasting| std::ptr::eq(lasting, bytes)));
        let bytes = lasting.unwrap_or_else(|| self.arena_for(cohort).keep_class_file(bytes));
        let (name, hidden) = (Symbol::held_by(cohort, name.bytes()), definition.hidden);
        let class = self.build(thread, Parsed { file, bytes, digest, name, supertypes, is_trusted, hidden, cohort })?;
        if in_image.is_none() {
            supertypes::check_access(thread, class)?;
        }

        self.adopt(thread, class);
        if known::CLASS.if_loaded().is_some() {
            class.mirror().set_object(thread, mirror::PROTECTION_DOMAIN.get(), definition.protection_domain);
            class.mirror().set_object(thread, mirror::CLASS_DATA.get(), definition.class_data);
        }
        hierarchy::add(thread, class);
        let recorded = if class.is_hidden { class } else { self.record(thread, class)? };
        if recorded != class {
            return if is_race { Ok(recorded) } else { Err(self.duplicate(thread, name, class.module, class.access)) };
        }
        trace::loaded(thread, class, definition.source);
        if let Some(loader) = self.object(thread).filter(|_| !class.is_hidden) {
            ADD_CLASS.call(thread, &[loader.into(), class.into()])?;
        }
        Ok(class)
    }

    /// Completes a new class's mirror, and shows it to the collector.
    pub(super) fn adopt(self, thread: &mut Thread, class: Class) {
        if known::CLASS.if_loaded().is_some() {
            mirror::complete(thread, class);
        }
        match class.cohort() {
            Some(cohort) => cohort.admit(thread, class),
            None => self.classes.lock().push(class),
        }
        class.identify();
    }

    /// For a class of this loader that is yet to be made.
    pub(super) fn arena_for(self, cohort: Option<Cohort>) -> &'static Arena {
        cohort.map_or(self.arena(), |cohort| &cohort.data().arena)
    }

    fn checked_name(self, thread: &mut Thread, file: &ClassFile<'_>, definition: &Definition<'_>) -> Result<Lease> {
        if definition.hidden.is_some() {
            let suffix = format!("+{:#018x}", NEXT_HIDDEN_SUFFIX.fetch_add(1, Ordering::Relaxed));
            return Ok(Symbol::lease(
                [definition.name.map_or(file.name(), |name| name.bytes()), suffix.as_bytes()].concat(),
            ));
        }
        let lease = Symbol::lease(file.name());
        let name = *lease;
        if let Some(expected) = definition.name.filter(|&expected| expected != name) {
            return Err(thread.throw(Exception::NoClassDefFoundError, format_args!("{expected} (wrong name: {name})")));
        }
        Ok(lease)
    }

    fn check_package_name(self, thread: &mut Thread, name: Symbol) -> Result<()> {
        if !self.is_privileged && name.starts_with(b"java/") {
            let (loader, package) = (self.describe(thread), package_of(name).dotted());
            let message =
                format!("Class loader (instance of): {loader} tried to load prohibited package name: {package}");
            return Err(thread.throw(Exception::SecurityException, message));
        }
        Ok(())
    }

    fn build(self, thread: &mut Thread, parsed: Parsed<'_>) -> Result<Class> {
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
        let mut place = |is_static: bool, start: u32| {
            let chosen = fields.iter_mut().filter(|field| field.is_static() == is_static);
            field_layout::place(start, chosen.map(|field| (field.basic_type, &mut field.offset)))
        };
        let fields_end = place(false, superclass.map_or(HEADER_SIZE as u32, |superclass| superclass.fields_end));
        let statics_end = place(true, mirror::STATICS_OFFSET);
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
        fill_vtable(
            class,
            plan.entries.iter().map(|&entry| match entry {
                Entry::Inherited(method) => method,
                Entry::Own(index) => methods.at(index).expect("an index of a declared method"),
            }),
        );

        cells[usize::from(file.this_class)].store(class.id(), Ordering::Relaxed);
        class.state.pool.set(arena.add(PoolData {
            class,
            bytes,
            digest,
            major: file.major,
            minor: file.minor,
            this_class: file.this_class,
            offsets: arena.copy(&file.pool_offsets),
            attributes_offset: file.attributes_offset,
            cells,
            revision: None,
        }));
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

/// For a fault after the list of interfaces, gives the class up to there with that fault, which a wrong name or an
/// unusable interface precedes.
fn parse<'a>(
    thread: &mut Thread,
    bytes: &'a [u8],
    digest: Key,
    is_in_image: bool,
    is_unloadable: bool,
) -> Result<(ClassFile<'a>, Option<FormatError>)> {
    let is_suspect = !is_in_image || matches!(vm().options.verify, Verify::All);
    let check_format = is_suspect && cache::find(cache::Kind::Format, digest).is_none();
    // The JDK's own classes may use preview features.
    let enable_preview = vm().options.enable_preview || is_in_image;
    let options = ParseOptions { check_format, max_major: crate::release::max_class_version(), enable_preview };
    let file = ClassFile::parse(bytes, options);
    if check_format && file.is_ok() && cache::takes_entries(is_unloadable) {
        cache::save(cache::Kind::Format, digest, []);
    }
    file.map(|file| (file, None)).or_else(|fault| match ClassFile::parse_header(bytes, options) {
        Some(header) => Ok((ClassFile { super_class: 0, ..header }, Some(fault))),
        None => Err(thread.throw_named(fault.java_class(), &fault)),
    })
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

pub(super) fn fill_vtable(class: Class, methods: impl Iterator<Item = Method>) {
    let start = (class.address() + ClassData::VTABLE_OFFSET) as *mut Method;
    for (slot, method) in methods.take(class.vtable_len as usize).enumerate() {
        // SAFETY: the class was allocated with room for its vtable, and no other thread knows of it yet.
        unsafe { start.add(slot).write(method) };
    }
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

/// Completes the mirrors of the classes that were loaded before `java.lang.Class` was.
pub(crate) fn complete_first_mirrors(thread: &mut Thread) {
    assert!(known::CLASS.loaded().fields_end <= mirror::STATICS_OFFSET, "java.lang.Class has outgrown its mirror");
    Loader::boot().defined_classes().into_iter().for_each(|class| mirror::complete(thread, class));
}
