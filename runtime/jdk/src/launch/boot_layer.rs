//! Starting the module system, from an earlier run's copy of the boot layer if there is one.
//!
//! The JDK takes the built-in loaders and the layer from two static fields if it finds them filled, as it does for HotSpot's
//! archive. It then gives the application loader this run's class path.

use rjvm_vm::cache::{self, Key};
use rjvm_vm::exception::Result;
use rjvm_vm::known::{KnownClass, KnownField, KnownMethod};
use rjvm_vm::loading::module::ModuleRecord;
use rjvm_vm::loading::{Loader, Module};
use rjvm_vm::log::Topic;
use rjvm_vm::objects::{Graph, Handle, Limits, Value};
use rjvm_vm::threads::Thread;
use rjvm_vm::{boot_image, vm};
use serde::{Deserialize, Serialize};

use crate::classes::modules;

const LOADER: &str = "java/lang/ClassLoader";
const BUILT_IN_LOADER: &str = "jdk/internal/loader/BuiltinClassLoader";

static START: KnownMethod = KnownMethod::new("java/lang/System", "initPhase2", "(ZZ)I");
static BOOTSTRAP: KnownClass = KnownClass::new("jdk/internal/module/ModuleBootstrap");
static LOADERS: KnownClass = KnownClass::new("jdk/internal/loader/ClassLoaders");
static LAYER: KnownField = KnownField::new("java/lang/System", "bootLayer");
static CONFIGURATION: KnownField = KnownField::new("java/lang/ModuleLayer", "cf");
static OFFERED_LOADERS: KnownField =
    KnownField::new("jdk/internal/loader/ArchivedClassLoaders", "archivedClassLoaders");
static OFFER_LAYER: KnownMethod =
    KnownMethod::new("jdk/internal/module/ArchivedBootLayer", "archive", "(Ljava/lang/ModuleLayer;)V");

/// What belongs to one run.
static CLEARED: [KnownField; 4] = [
    KnownField::new(BUILT_IN_LOADER, "ucp"),
    KnownField::new(LOADER, "classLoaderValueMap"),
    KnownField::new(LOADER, "vmLoader"),
    KnownField::new("java/lang/Module", "vmModule"),
];

/// The properties that a copy can follow, by how their names go on after `jdk.module.`.
const FOLLOWED: [&str; 7] =
    ["main", "addmods.", "addexports.", "addopens.", "addreads.", "enable.native.access.", "illegal.native.access"];

#[derive(Serialize, Deserialize)]
struct Saved<'a> {
    /// Its roots are the loaders' holder, the layer, and the modules.
    #[serde(borrow)]
    objects: Graph<'a>,
    modules: Vec<ModuleRecord<'a>>,
}

/// `false` if the module system refused its options, which the JDK has then explained.
pub(super) fn start(thread: &mut Thread) -> Result<bool> {
    let name =
        is_suitable().then(|| format!("{}.layer", Key::of(&boot_image::module_properties().collect::<Vec<_>>())));
    let bytes = name.as_deref().and_then(cache::map_checked_file);
    let saved: Option<Saved<'_>> = bytes.and_then(|bytes| postcard::from_bytes(bytes).ok());
    let is_offered = saved.as_ref().map_or(Ok(false), |saved| thread.scope(|thread| offer(thread, saved)))?;
    let (on_stderr, with_stack_trace) = (false, false);
    if START.call(thread, &[on_stderr.into(), with_stack_trace.into()])?.int() != 0 {
        return Ok(false);
    }
    if is_offered {
        thread.scope(apply_options)?;
    } else if let Some(name) = name.filter(|_| saved.is_none() && cache::is_writable())
        && let Some(saved) = thread.scope(copy)
    {
        cache::write_checked_file(&name, &postcard::to_stdvec(&saved).expect("a vector takes any length"));
        boot_image::note_unusual_run();
    }
    Ok(true)
}

fn has_loaders() -> bool {
    LOADERS.if_loaded().is_some_and(|class| class.is_initialized())
}

fn is_suitable() -> bool {
    let options = &vm().options;
    let is_followed =
        |name: &[u8]| FOLLOWED.iter().any(|rest| name["jdk.module.".len()..].starts_with(rest.as_bytes()));
    cache::is_readable()
        && !has_loaders()
        && !Topic::any_about_classes_is_on()
        && boot_image::module_properties().all(|(name, _)| is_followed(name.as_encoded_bytes()))
        && options.boot_class_path.is_empty()
        // The JDK asserts that HotSpot would have had an archive for these options.
        && !options.assertions.system_default
        && !options.assertions.rules.iter().any(|rule| rule.enabled && rule.name.starts_with("jdk"))
}

fn static_object(thread: &mut Thread, field: &KnownField) -> Option<Handle> {
    field.class().loaded().mirror().get_object(thread, field.get())
}

fn copy(thread: &mut Thread) -> Option<Saved<'static>> {
    // A loader whose Java code has defined a class has a trace of this run in it.
    let others = Loader::permanent().into_iter().filter(|loader| !loader.is_boot());
    if others.flat_map(Loader::defined_classes).any(|class| class.protection_domain(thread).is_some()) {
        return None;
    }
    let set = Module::all_named();
    let mut roots = vec![static_object(thread, &OFFERED_LOADERS)?, static_object(thread, &LAYER)?];
    roots.extend(set.iter().map(|module| module.object(thread)).collect::<Option<Vec<_>>>()?);
    let cleared = CLEARED.each_ref().map(KnownField::get);
    let unshared = [LOADERS.loaded(), CLEARED[0].class().loaded()];
    let objects = Graph::of(thread, &roots, Limits { cleared: &cleared, unshared: &unshared })?;
    let records = set.iter().map(|&module| ModuleRecord::of(module, modules::version(module), &set));
    Some(Saved { objects, modules: records.collect::<Option<_>>()? })
}

/// Says whether it could.
fn offer(thread: &mut Thread, saved: &Saved<'_>) -> Result<bool> {
    // SAFETY: the file has its checksum, and its folder is that of this build and JDK.
    let objects = unsafe { saved.objects.restore(thread) }?;
    // It has initialised the classes of some constants, which must not have made loaders of their own.
    let Some(objects) = objects.filter(|_| !has_loaders()) else { return Ok(false) };
    let [loaders, layer, module_objects @ ..] = &objects[..] else { unreachable!("they are the first roots") };
    OFFERED_LOADERS.class().initialized(thread)?.mirror().set_object(thread, OFFERED_LOADERS.get(), *loaders);
    OFFER_LAYER.call(thread, &[(*layer).into()])?;

    let mut set = Vec::new();
    for (record, &object) in saved.modules.iter().zip(module_objects) {
        modules::define_described(thread, object, record.descriptor())?;
        set.push(Module::of(thread, object));
    }
    saved.modules.iter().zip(&set).for_each(|(record, &module)| record.connect(module, &set));
    saved.objects.initialize_classes(thread).map(|()| true)
}

/// Takes the steps of the JDK's own start that reach beyond the layer: they warn, remove the options' properties, and
/// fill static tables. None minds that the layer has been through it before.
fn apply_options(thread: &mut Thread) -> Result<()> {
    if boot_image::module_properties().next().is_none() {
        return Ok(());
    }
    let layer = static_object(thread, &LAYER).expect("the module system has started");
    let configuration = layer.get_object(thread, CONFIGURATION.get());
    let steps: [(&str, &[Value]); 5] = [
        ("addModules", &[]),
        ("checkIncubatingStatus", &[configuration.into()]),
        ("addExtraReads", &[layer.into()]),
        ("addExtraExportsAndOpens", &[layer.into()]),
        ("addEnableNativeAccess", &[layer.into()]),
    ];
    steps.into_iter().try_for_each(|(name, arguments)| {
        let mut named = BOOTSTRAP.loaded().methods.ids().filter(|method| method.name.is(name));
        let step = named.find(|method| usize::from(method.argument_count) == arguments.len());
        thread.call(step.expect("every supported JDK has the method"), arguments).map(drop)
    })
}
