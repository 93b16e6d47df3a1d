//! The HotSpot flags that libraries and tools ask about, with the values that describe this VM.

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;
use rjvm_heap::layout::{KIB, METADATA_RANGE, OBJECT_ALIGNMENT};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::objects::{Handle, Root, string};
use rjvm_vm::options::ExecutionMode;
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

/// The flags that can be changed while the VM runs.
pub const DUMPS_HEAP: &str = "HeapDumpOnOutOfMemoryError";
pub const HEAP_DUMP_PATH: &str = "HeapDumpPath";

#[derive(Clone, PartialEq)]
pub enum Setting {
    Switch(bool),
    Text(String),
    Number(usize),
}

/// C's `jmmVMGlobalOrigin`.
#[repr(i32)]
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Default = 1,
    CommandLine = 2,
    Management = 3,
    Attach = 7,
}

/// C's `jmmVMGlobal`.
#[repr(C)]
pub(super) struct Description {
    name: usize,
    value: u64,
    value_type: i32,
    origin: Origin,
    is_writable_and_external: u32,
    reserved: [usize; 2],
}

pub struct Flag {
    name: &'static str,
    state: Mutex<(Setting, Origin)>,
    /// Of its name and of its text: the library uses the handles after the call that gave them.
    roots: OnceLock<[Root; 2]>,
}

static FLAGS: LazyLock<Vec<Flag>> = LazyLock::new(|| {
    use Setting::{Number, Switch, Text};
    let options = &vm().options;
    let (reaction, attach) = (&options.on_out_of_memory, options.attach);
    let direct_memory = options.property("sun.nio.MaxDirectMemorySize").and_then(|size| size.to_str()?.parse().ok());
    let mut flags = vec![
        Flag::new("MaxHeapSize", Number(options.max_heap.unwrap_or(vm().heap.max_size()))),
        Flag::new("InitialHeapSize", Number(options.initial_heap.unwrap_or(0))),
        Flag::new("MaxDirectMemorySize", Number(direct_memory.unwrap_or(0))),
        Flag::new("ThreadStackSize", Number(vm().default_stack_size() / KIB)),
        Flag::new("ObjectAlignmentInBytes", Number(OBJECT_ALIGNMENT)),
        Flag::new("MaxJavaStackTraceDepth", Number(options.max_trace_depth)),
        Flag::new("MaxMetaspaceSize", Number(options.max_metadata.unwrap_or(METADATA_RANGE.len()))),
        Flag::new("ReservedCodeCacheSize", Number(rjvm_vm::code_heap::limit())),
        Flag::new("DisableExplicitGC", Switch(!options.explicit_collections)),
        Flag::new("ExitOnOutOfMemoryError", Switch(reaction.exit)),
        Flag::new("CrashOnOutOfMemoryError", Switch(reaction.crash)),
        Flag::new(DUMPS_HEAP, Switch(reaction.wants_heap_dump)),
        Flag::new(HEAP_DUMP_PATH, Text(reaction.heap_dump_path.iter().map(|path| path.to_string_lossy()).collect())),
        Flag::new("UseCompiler", Switch(options.mode != ExecutionMode::Interpret)),
        Flag::new("BackgroundCompilation", Switch(!options.batch)),
        Flag::new("UseContainerSupport", Switch(options.container_support)),
        Flag::new("DisableAttachMechanism", Switch(!attach.is_enabled)),
        Flag::new("EnableDynamicAgentLoading", Switch(attach.loads_agents != Some(false))),
        Flag::new("UsePerfData", Switch(attach.is_listed)),
    ];
    let on =
        ["UseCompressedOops", "UseCompressedClassPointers", "UseCompactObjectHeaders", "CompactStrings", "UseTLAB"];
    let off = ["UseParallelGC", "UseG1GC", "UseZGC", "UseShenandoahGC", "UseLargePages", "TieredCompilation"];
    flags.extend(on.into_iter().chain(["UseSerialGC"]).map(|name| Flag::new(name, Switch(true))));
    flags.extend(off.map(|name| Flag::new(name, Switch(false))));
    flags.sort_unstable_by_key(|flag| flag.name);
    flags
});

pub fn all() -> &'static [Flag] {
    &FLAGS
}

pub fn find(name: &str) -> Option<&'static Flag> {
    all().iter().find(|flag| flag.name == name)
}

impl Flag {
    fn new(name: &'static str, setting: Setting) -> Self {
        let short_forms = [("MaxHeapSize", "-Xmx"), ("InitialHeapSize", "-Xms"), ("ThreadStackSize", "-Xss")];
        let sets_it = |option: &str| match option.strip_prefix("-XX:") {
            Some(flag) => flag.trim_start_matches(['+', '-']).split('=').next() == Some(name),
            None => short_forms.iter().any(|&(long, short)| long == name && option.starts_with(short)),
        };
        let is_chosen = vm().options.input_arguments.iter().filter_map(|option| option.to_str()).any(sets_it);
        let origin = if is_chosen { Origin::CommandLine } else { Origin::Default };
        Self { name, state: Mutex::new((setting, origin)), roots: OnceLock::new() }
    }

    pub fn setting(&self) -> Setting {
        self.state.lock().0.clone()
    }

    /// Whether it was chosen, or says how large this VM is.
    pub fn is_notable(&self) -> bool {
        self.state.lock().1 != Origin::Default || ["MaxHeapSize", "ReservedCodeCacheSize"].contains(&self.name)
    }

    fn is_writable(&self) -> bool {
        [DUMPS_HEAP, HEAP_DUMP_PATH].contains(&self.name)
    }

    fn describe(&self, thread: &mut Thread) -> Result<Description> {
        let (setting, origin) = self.state.lock().clone();
        let name = string::new(thread, self.name)?;
        let &[name, text_root] = self.roots.get_or_init(|| [Root::new(thread, name), Root::new(thread, None)]);
        let (value_type, value) = match setting {
            Setting::Switch(is_on) => (1, is_on.into()),
            Setting::Text(text) => {
                let text = string::new(thread, &text)?;
                text_root.set(thread, text);
                (2, text_root.address().into())
            }
            Setting::Number(number) => (3, number as u64),
        };
        let is_writable_and_external = if self.is_writable() { 0b11 } else { 0 };
        let name = name.address() as usize;
        Ok(Description { name, value, value_type, origin, is_writable_and_external, reserved: [0; 2] })
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.setting() {
            Setting::Switch(is_on) => write!(f, "-XX:{}{}", if is_on { '+' } else { '-' }, self.name),
            Setting::Text(text) => write!(f, "-XX:{}={text}", self.name),
            Setting::Number(number) => write!(f, "-XX:{}={number}", self.name),
        }
    }
}

fn writable(thread: &mut Thread, name: &str) -> Result<&'static Flag> {
    find(name).filter(|flag| flag.is_writable()).ok_or_else(|| {
        let message = format!("{name} cannot be changed: only {DUMPS_HEAP} and {HEAP_DUMP_PATH} can");
        thread.throw(Exception::IllegalArgumentException, message)
    })
}

/// Sets a flag for a tool.
pub fn set_from_text(thread: &mut Thread, name: &str, text: &str) -> Result<()> {
    let flag = writable(thread, name)?;
    let setting = match (flag.setting(), text) {
        (Setting::Text(_), _) => Setting::Text(text.into()),
        (_, "1" | "true") => Setting::Switch(true),
        (_, "0" | "false") => Setting::Switch(false),
        _ => return Err(thread.throw(Exception::IllegalArgumentException, format_args!("{name} is true or false"))),
    };
    *flag.state.lock() = (setting, Origin::Attach);
    Ok(())
}

/// `value` is a `jvalue` of the flag's type.
pub(super) fn set(thread: &mut Thread, name: Handle, value: i64) -> Result<()> {
    let name = string::to_string(thread, name);
    let flag = writable(thread, &name)?;
    let setting = match flag.setting() {
        Setting::Text(_) => {
            // SAFETY: for a flag of this type the library passes a string.
            let text = unsafe { crate::jni::memory::parameter::<Handle>(thread, value as u64) }?;
            Setting::Text(string::to_string(thread, text))
        }
        _ => Setting::Switch(value as u8 != 0),
    };
    *flag.state.lock() = (setting, Origin::Management);
    Ok(())
}

pub(super) fn names(thread: &mut Thread) -> Result<Handle> {
    super::strings(thread, FLAGS.iter().map(|flag| flag.name))
}

/// Describes the named flags, or all of them, and counts those that exist. The library has zeroed `descriptions`.
pub(super) fn describe(
    thread: &mut Thread,
    names: Option<Handle>,
    descriptions: *mut Description,
    capacity: i32,
) -> Result<i32> {
    let mut found = 0;
    for index in 0..names.map_or(FLAGS.len(), Handle::length).min(capacity as usize) {
        let flag = match names {
            Some(names) => {
                let name = names.element(thread, index);
                let name = thread.non_null(name)?;
                find(&string::to_string(thread, name))
            }
            None => FLAGS.get(index),
        };
        if let Some(flag) = flag {
            let description = flag.describe(thread)?;
            // SAFETY: the library's array has room for `capacity` descriptions.
            unsafe { descriptions.add(index).write(description) };
            found += 1;
        }
    }
    Ok(found)
}
