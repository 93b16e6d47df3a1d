//! The HotSpot flags that libraries ask about, with the values that describe this VM. None can be changed.

use std::sync::{LazyLock, OnceLock};

use rjvm_heap::layout::{CODE_RANGE, KIB, METADATA_RANGE, OBJECT_ALIGNMENT};
use rjvm_vm::exception::Result;
use rjvm_vm::objects::{Handle, Root, string};
use rjvm_vm::options::ExecutionMode;
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

const TYPE_BOOLEAN: i32 = 1;
const TYPE_LONG: i32 = 3;
const ORIGIN_DEFAULT: i32 = 1;
const ORIGIN_COMMAND_LINE: i32 = 2;

/// C's `jmmVMGlobal`.
#[repr(C)]
pub(super) struct Description {
    name: usize,
    value: u64,
    value_type: i32,
    origin: i32,
    is_writable_or_external: u32,
    reserved: [usize; 2],
}

struct Flag {
    name: &'static str,
    value: u64,
    value_type: i32,
    is_chosen: bool,
    /// The library keeps the name's handle after the call that gave it.
    name_object: OnceLock<Root>,
}

impl Flag {
    fn number(name: &'static str, value: usize) -> Self {
        Self { name, value: value as u64, value_type: TYPE_LONG, is_chosen: false, name_object: OnceLock::new() }
    }

    fn switch(name: &'static str, value: bool) -> Self {
        Self { value_type: TYPE_BOOLEAN, ..Self::number(name, value.into()) }
    }

    fn option(name: &'static str, chosen: Option<usize>, default: usize) -> Self {
        Self { is_chosen: chosen.is_some(), ..Self::number(name, chosen.unwrap_or(default)) }
    }

    fn describe(&self, thread: &mut Thread) -> Result<Description> {
        let name = string::new(thread, self.name)?;
        Ok(Description {
            name: self.name_object.get_or_init(|| Root::new(thread, name)).address() as usize,
            value: self.value,
            value_type: self.value_type,
            origin: if self.is_chosen { ORIGIN_COMMAND_LINE } else { ORIGIN_DEFAULT },
            is_writable_or_external: 0,
            reserved: [0; 2],
        })
    }
}

static FLAGS: LazyLock<Vec<Flag>> = LazyLock::new(|| {
    let options = &vm().options;
    let direct_memory = options.property("sun.nio.MaxDirectMemorySize");
    let mut flags = vec![
        Flag::option("MaxHeapSize", options.max_heap, vm().heap.max_size()),
        Flag::option("InitialHeapSize", options.initial_heap, 0),
        Flag::option("MaxDirectMemorySize", direct_memory.and_then(|size| size.to_str()?.parse().ok()), 0),
        Flag::option("ThreadStackSize", options.stack_size.map(|size| size / KIB), vm().default_stack_size() / KIB),
        Flag::number("ObjectAlignmentInBytes", OBJECT_ALIGNMENT),
        Flag::number("MaxJavaStackTraceDepth", options.max_trace_depth),
        Flag::option("MaxMetaspaceSize", options.max_metadata, METADATA_RANGE.len()),
        Flag::number("ReservedCodeCacheSize", CODE_RANGE.len()),
        Flag::switch("DisableExplicitGC", !options.explicit_collections),
        Flag::switch("ExitOnOutOfMemoryError", options.on_out_of_memory.exit),
        Flag::switch("UseCompiler", options.mode != ExecutionMode::Interpret),
        Flag::switch("BackgroundCompilation", !options.batch),
    ];
    let on = [
        "UseCompressedOops",
        "UseCompressedClassPointers",
        "UseCompactObjectHeaders",
        "CompactStrings",
        "UseTLAB",
        "UseSerialGC",
    ];
    let off = [
        "UseParallelGC",
        "UseG1GC",
        "UseZGC",
        "UseShenandoahGC",
        "UseLargePages",
        "TieredCompilation",
        "HeapDumpOnOutOfMemoryError",
    ];
    flags.extend(on.map(|name| Flag::switch(name, true)));
    flags.extend(off.map(|name| Flag::switch(name, false)));
    flags
});

pub(super) fn count() -> usize {
    FLAGS.len()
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
                let name = string::to_string(thread, name);
                FLAGS.iter().find(|flag| flag.name == name)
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
