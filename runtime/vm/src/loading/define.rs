//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::{AtomicU64, Ordering};

use rjvm_classfile::{ClassFile, FormatError, ParseOptions};

use super::build::Parsed;
use super::loader::package_of;
use super::{Loader, hierarchy, supertypes};
use crate::cache::{self, Key};
use crate::exception::{Exception, Result};
use crate::known::{self, KnownMethod};
use crate::linking::trace;
use crate::metadata::{Arena, Class, Lease, Symbol};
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
    pub(crate) fn arena_for(self, cohort: Option<Cohort>) -> &'static Arena {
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

/// Completes the mirrors of the classes that were loaded before `java.lang.Class` was.
pub(crate) fn complete_first_mirrors(thread: &mut Thread) {
    assert!(known::CLASS.loaded().fields_end <= mirror::STATICS_OFFSET, "java.lang.Class has outgrown its mirror");
    Loader::boot().defined_classes().into_iter().for_each(|class| mirror::complete(thread, class));
}
