//! Showing class files to agents, and remembering the bytes from which a retransformation starts.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::exception::Result;
use crate::known::KnownMethod;
use crate::loading::{Definition, Loader, Module};
use crate::metadata::{Class, Symbol};
use crate::objects::Handle;
use crate::threads::Thread;
use crate::unloading::Dead;

static TRANSFORMED_BY_AGENT: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "transformedByAgent", "(Ljava/lang/Module;)V");

static TRANSFORMER: RwLock<Option<Transformer>> = RwLock::new(None);
/// For the classes that [`Round::Repeated`] has changed: their bytes before it.
static BASES: Mutex<FxHashMap<Class, Arc<[u8]>>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static MODULES_READING_AGENTS: Mutex<Vec<Module>> = Mutex::new(Vec::new());

/// Gives new bytes, or `None` to leave them as they are. It leaves no exception pending.
pub type Transformer = fn(&mut Thread, &Subject, Round, &[u8]) -> Option<Vec<u8>>;

/// Whose class file it is.
pub struct Subject {
    pub loader: Loader,
    pub name: Option<Symbol>,
    pub protection_domain: Option<Handle>,
    /// The class that is getting a new version.
    pub redefined: Option<Class>,
}

/// Agents see a class file in two rounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    /// Those that cannot retransform. What they do is kept.
    Once,
    /// Those that can. A retransformation undoes their work, and asks them again.
    Repeated,
}

/// Whether every class that is not hidden must be defined from its bytes, for an agent to see them.
#[inline]
pub fn is_transforming() -> bool {
    super::are_present() && TRANSFORMER.read().is_some()
}

pub fn set_transformer(transformer: Option<Transformer>) {
    if transformer.is_some() {
        // Otherwise the next run would start with the classes loaded that the agent is to see.
        crate::boot_image::note_unusual_run();
    }
    *TRANSFORMER.write() = transformer;
}

/// A class file after both rounds.
pub(super) struct Transformed<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// What it was between them, if the second changed it.
    base: Option<Arc<[u8]>>,
}

impl<'a> Transformed<'a> {
    pub fn new(thread: &mut Thread, subject: &Subject, bytes: &'a [u8]) -> Self {
        let once = run(thread, subject, Round::Once, bytes);
        Self::repeated(thread, subject, once.map_or(Cow::Borrowed(bytes), Cow::Owned))
    }

    pub fn again(thread: &mut Thread, subject: &Subject, class: Class) -> Self {
        let kept = BASES.lock().get(&class).map(|base| Cow::Owned(base.to_vec()));
        let current = thread.version_of(class).expect("a modifiable class has a class file").bytes;
        Self::repeated(thread, subject, kept.unwrap_or(Cow::Borrowed(current)))
    }

    fn repeated(thread: &mut Thread, subject: &Subject, base: Cow<'a, [u8]>) -> Self {
        match run(thread, subject, Round::Repeated, &base) {
            Some(bytes) => Self { bytes: Cow::Owned(bytes), base: Some(base.into()) },
            None => Self { bytes: base, base: None },
        }
    }

    /// The bytes are now the class's.
    pub fn note_adopted(self, class: Class) {
        let mut bases = BASES.lock();
        match self.base {
            Some(base) => bases.insert(class, base),
            None => bases.remove(&class),
        };
    }
}

fn run(thread: &mut Thread, subject: &Subject, round: Round, bytes: &[u8]) -> Option<Vec<u8>> {
    let transformer = (*TRANSFORMER.read())?;
    thread.scope(|thread| transformer(thread, subject, round, bytes)).filter(|new| new != bytes)
}

/// Defines a class from what agents make of its bytes. `define` gets `None` if they leave them alone.
pub(crate) fn define_transformed(
    thread: &mut Thread,
    loader: Loader,
    bytes: &[u8],
    definition: &Definition<'_>,
    define: impl FnOnce(&mut Thread, Option<&[u8]>) -> Result<Class>,
) -> Result<Class> {
    let Definition { name, protection_domain, .. } = *definition;
    let transformed = Transformed::new(thread, &Subject { loader, name, protection_domain, redefined: None }, bytes);
    let Cow::Owned(new) = &transformed.bytes else { return define(thread, None) };
    // Another thread may run the class as soon as it is defined.
    name.map_or(Ok(()), |name| let_read_agents(thread, loader.module_of_class(name)))?;
    let class = define(thread, Some(new)).or_else(|thrown| {
        // Nothing locks the boot loader, and the agent's own work may have needed the class.
        let Some(first) = name.filter(|_| loader.is_boot()).and_then(|name| loader.find_loaded(name)) else {
            return Err(thrown);
        };
        thread.catch(thrown);
        Ok(first)
    })?;
    if class.pool().is_some_and(|pool| pool.bytes == new) {
        class.methods.iter().for_each(|method| method.note_rewritten());
        transformed.note_adopted(class);
    }
    let_read_agents(thread, class.module)?;
    Ok(class)
}

/// Lets a module with transformed code read the unnamed modules, where agents keep their classes.
pub(super) fn let_read_agents(thread: &mut Thread, module: Module) -> Result<()> {
    if module.name.is_none() || MODULES_READING_AGENTS.lock().contains(&module) {
        return Ok(());
    }
    MODULES_READING_AGENTS.lock().push(module);
    thread.scope(|thread| {
        let object = module.object(thread);
        TRANSFORMED_BY_AGENT.call(thread, &[object.into()]).map(drop)
    })
}

pub(super) fn forget(dead: &Dead) {
    BASES.lock().retain(|&class, _| !dead.has(class));
    MODULES_READING_AGENTS.lock().retain(|&module| !dead.has(module));
}
