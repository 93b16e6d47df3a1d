//! One place that a built-in loader takes classes from: a module, or an entry of the class path.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::sync::OnceLock;

use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use super::BUILT_IN_LOADER;
use super::jar::Jar;
use crate::exception::Result;
use crate::known::{KnownField, KnownMethod};
use crate::loading::{Definition, Loader, Module};
use crate::log::Topic;
use crate::metadata::{Class, Symbol};
use crate::objects::{Handle, Root, Value, mirror, string};
use crate::threads::Thread;
use crate::vm;

const JAR_LOADER: &str = "jdk/internal/loader/URLClassPath$JarLoader";

static ENTRY_JAR: KnownField = KnownField::new(JAR_LOADER, "jar");
static ENTRY_JAR_URL: KnownField = KnownField::new(JAR_LOADER, "csu");
/// Up to JDK 17, `META-INF/INDEX.LIST` sends the search on to other jars.
static ENTRY_JAR_INDEX: KnownField = KnownField::new(JAR_LOADER, "index");
static ENTRY_FOLDER: KnownField = KnownField::new("jdk/internal/loader/URLClassPath$FileLoader", "dir");
static ENTRY_URL: KnownField = KnownField::new("jdk/internal/loader/URLClassPath$Loader", "base");

static FIND_MODULE: KnownMethod = KnownMethod::new(
    BUILT_IN_LOADER,
    "findLoadedModule",
    "(Ljava/lang/String;)Ljdk/internal/loader/BuiltinClassLoader$LoadedModule;",
);
static MODULE_REFERENCE: KnownField = KnownField::new("jdk/internal/loader/BuiltinClassLoader$LoadedModule", "mref");
static MODULE_URL: KnownMethod =
    KnownMethod::new("jdk/internal/loader/BuiltinClassLoader$LoadedModule", "codeSourceURL", "()Ljava/net/URL;");
static OPEN_MODULE: KnownMethod = KnownMethod::new(
    BUILT_IN_LOADER,
    "moduleReaderFor",
    "(Ljava/lang/module/ModuleReference;)Ljava/lang/module/ModuleReader;",
);
static MODULE_JAR: KnownField = KnownField::new("jdk/internal/module/ModuleReferences$JarModuleReader", "jf");
static MODULE_FOLDER: KnownField = KnownField::new("jdk/internal/module/ModuleReferences$ExplodedModuleReader", "dir");
const IMAGE_READER: &str = "jdk/internal/module/SystemModuleFinders$SystemModuleReader";

static TO_STRING: KnownMethod = KnownMethod::new("java/lang/Object", "toString", "()Ljava/lang/String;");
static MANIFEST: KnownMethod = KnownMethod::new("java/util/jar/JarFile", "getManifest", "()Ljava/util/jar/Manifest;");
static DEFINE_PACKAGE: KnownMethod = KnownMethod::new(
    BUILT_IN_LOADER,
    "defineOrCheckPackage",
    "(Ljava/lang/String;Ljava/util/jar/Manifest;Ljava/net/URL;)Ljava/lang/Package;",
);
static NEW_CODE_SOURCE: KnownMethod =
    KnownMethod::new("java/security/CodeSource", "<init>", "(Ljava/net/URL;[Ljava/security/CodeSigner;)V");
static DOMAIN_FOR: KnownMethod = KnownMethod::new(
    "java/security/SecureClassLoader",
    "getProtectionDomain",
    "(Ljava/security/CodeSource;)Ljava/security/ProtectionDomain;",
);
static BEFORE_DEFINING: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "preDefineClass",
    "(Ljava/lang/String;Ljava/security/ProtectionDomain;)Ljava/security/ProtectionDomain;",
);
static AFTER_DEFINING: KnownMethod = KnownMethod::new(
    "java/lang/ClassLoader",
    "postDefineClass",
    "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V",
);

pub(super) enum Search<T> {
    Found(T),
    Absent,
    /// Only the JDK can tell.
    Unusual,
}

impl Search<Class> {
    pub fn class(self) -> Option<Class> {
        if let Self::Found(class) = self { Some(class) } else { None }
    }
}

enum Files {
    /// With the module's name.
    Image(Symbol),
    Jar(Jar),
    Folder(String),
    Unusual,
}

enum Role {
    Module,
    /// With the `JarFile` whose manifest describes its packages.
    ClassPath(Option<Root>),
}

pub(super) struct Source {
    loader: Loader,
    files: Files,
    role: Role,
    /// The URL of its code source.
    location: Root,
    domain: OnceLock<Root>,
    /// The packages in which the JDK has let it define a class. Seals and signers are the same for the next one.
    admitted: RwLock<FxHashSet<Symbol>>,
}

/// The field's value, if the object is of the very class that declares it.
fn part(thread: &mut Thread, object: Handle, field: &KnownField) -> Option<Handle> {
    field.class().is(object.class()).then(|| object.get_object(thread, field.find()?))?
}

impl Files {
    /// For a `File` or a `Path`.
    fn folder(thread: &mut Thread, path: Handle) -> Result<Self> {
        let path = TO_STRING.call(thread, &[path.into()])?.object().map(|path| string::to_string(thread, path));
        // Any other character depends on the locale's encoding.
        Ok(path.filter(|path| path.is_ascii()).map_or(Self::Unusual, Self::Folder))
    }

    fn jar(thread: &mut Thread, jar_file: Handle) -> Self {
        Jar::of(thread, jar_file).map_or(Self::Unusual, Self::Jar)
    }

    fn read(&self, thread: &mut Thread, name: Symbol) -> Search<Cow<'static, [u8]>> {
        match self {
            Self::Image(module) => {
                vm().image.class(module, &name).map_or(Search::Absent, |it| Search::Found(it.into()))
            }
            Self::Jar(jar) => jar.read(thread, &name),
            Self::Folder(folder) => match thread.blocking(|| std::fs::read(format!("{folder}/{name}.class"))) {
                Ok(bytes) => Search::Found(bytes.into()),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Search::Absent,
                Err(_) => Search::Unusual,
            },
            Self::Unusual => Search::Unusual,
        }
    }
}

impl Source {
    fn new(thread: &mut Thread, loader: Loader, files: Files, role: Role, location: Option<Handle>) -> Self {
        let location = Root::new(thread, location);
        Self { loader, files, role, location, domain: OnceLock::new(), admitted: RwLock::default() }
    }

    /// For a `URLClassPath.Loader`.
    pub fn of_class_path_entry(thread: &mut Thread, loader: Loader, entry: Handle) -> Result<Self> {
        let jar_file = part(thread, entry, &ENTRY_JAR).filter(|_| part(thread, entry, &ENTRY_JAR_INDEX).is_none());
        let (files, location) = match (jar_file, part(thread, entry, &ENTRY_FOLDER)) {
            (Some(jar_file), _) => (Files::jar(thread, jar_file), part(thread, entry, &ENTRY_JAR_URL)),
            (_, Some(folder)) => (Files::folder(thread, folder)?, entry.get_object(thread, ENTRY_URL.get())),
            _ => (Files::Unusual, None),
        };
        let role = Role::ClassPath(jar_file.map(|jar_file| Root::new(thread, jar_file)));
        Ok(Self::new(thread, loader, files, role, location))
    }

    /// `dotted` is the name of a class in it. A module that was defined later, such as a proxy's, has no files.
    pub fn of_module(thread: &mut Thread, module: Module, dotted: Handle) -> Result<Self> {
        let loader = module.loader.object(thread).into();
        let (Some(loaded), Some(name)) = (FIND_MODULE.call(thread, &[loader, dotted.into()])?.object(), module.name)
        else {
            return Ok(Self::new(thread, module.loader, Files::Unusual, Role::Module, None));
        };
        let reference = loaded.get_object(thread, MODULE_REFERENCE.get());
        let reader = OPEN_MODULE.call(thread, &[loader, reference.into()])?.object();
        let reader = thread.non_null(reader)?;
        let files = match (part(thread, reader, &MODULE_JAR), part(thread, reader, &MODULE_FOLDER)) {
            (Some(jar_file), _) => Files::jar(thread, jar_file),
            (_, Some(folder)) => Files::folder(thread, folder)?,
            _ if reader.class().extends(IMAGE_READER) => Files::Image(name),
            _ => Files::Unusual,
        };
        let location = MODULE_URL.call(thread, &[loaded.into()])?.object();
        Ok(Self::new(thread, module.loader, files, Role::Module, location))
    }

    /// Defines the class if it is here. The caller holds the lock for its name.
    pub fn load(&self, thread: &mut Thread, name: Symbol, package: Symbol, dotted: Handle) -> Result<Search<Class>> {
        let bytes = match self.files.read(thread, name) {
            Search::Found(bytes) => bytes,
            Search::Absent => return Ok(Search::Absent),
            Search::Unusual => return Ok(Search::Unusual),
        };
        let (loader, domain) = (self.loader.object(thread).into(), self.domain(thread)?);
        let is_first = !self.admitted.read().contains(&package);
        if is_first {
            self.define_package(thread, loader, package)?;
            BEFORE_DEFINING.call(thread, &[loader, dotted.into(), domain.into()])?;
        }
        let source = self.describe_for_log(thread)?;
        let mut definition = Definition {
            name: Some(name),
            protection_domain: domain,
            source: source.as_deref(),
            ..Definition::default()
        };
        if let Cow::Borrowed(lasting) = bytes {
            definition.lasting = Some(lasting);
        }
        let class = match (&self.files, definition.lasting) {
            (Files::Image(_), Some(bytes)) => self.loader.define_from_image(thread, bytes, definition),
            _ => self.loader.define(thread, &bytes, definition),
        }?;
        if is_first {
            self.admit(thread, class)?;
        }
        Ok(Search::Found(class))
    }

    /// Gives a class that is defined its protection domain, and tells the JDK if it is the first of its package.
    pub fn admit(&self, thread: &mut Thread, class: Class) -> Result<()> {
        let (loader, domain) = (self.loader.object(thread), self.domain(thread)?);
        class.mirror().set_object(thread, mirror::PROTECTION_DOMAIN.get(), domain);
        if !self.admitted.read().contains(&class.package) {
            AFTER_DEFINING.call(thread, &[loader.into(), class.into(), domain.into()])?;
            self.admitted.write().insert(class.package);
        }
        Ok(())
    }

    fn domain(&self, thread: &mut Thread) -> Result<Option<Handle>> {
        if let Some(domain) = self.domain.get() {
            return Ok(domain.get(thread));
        }
        let (loader, location) = (self.loader.object(thread), self.location.get(thread));
        let code_source = NEW_CODE_SOURCE.construct(thread, &[location.into(), Value::Object(None)])?;
        let domain = DOMAIN_FOR.call(thread, &[loader.into(), code_source.into()])?.object();
        self.domain.get_or_init(|| Root::new(thread, domain));
        Ok(domain)
    }

    fn define_package(&self, thread: &mut Thread, loader: Value, package: Symbol) -> Result<()> {
        let (Role::ClassPath(jar_file), false) = (&self.role, package.is_empty()) else { return Ok(()) };
        let manifest = match jar_file.and_then(|jar_file| jar_file.get(thread)) {
            Some(jar_file) => MANIFEST.call(thread, &[jar_file.into()])?,
            None => Value::Object(None),
        };
        let (package, location) = (string::from_internal_name(thread, &package)?, self.location.get(thread));
        DEFINE_PACKAGE.call(thread, &[loader, package.into(), manifest, location.into()]).map(drop)
    }

    fn describe_for_log(&self, thread: &mut Thread) -> Result<Option<Vec<u8>>> {
        let Some(location) = self.location.get(thread).filter(|_| Topic::Load.is_on()) else { return Ok(None) };
        Ok(TO_STRING.call(thread, &[location.into()])?.object().map(|text| string::to_mutf8(thread, text)))
    }
}
