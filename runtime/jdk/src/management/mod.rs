//! The management interface (JMM): the table of functions behind the platform's MXBeans.

mod attributes;
mod commands;
pub mod flags;
mod memory;
mod notifications;
mod thread_info;
mod thread_snapshot;
pub mod thread_state;
pub mod thread_usage;

use std::sync::LazyLock;

use rjvm_vm::exception::{Exception, Result, Thrown};
use rjvm_vm::known;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::threads::Thread;

use crate::diagnostics::heap_dump;
use crate::export::c_function;
use crate::release;

const VERSION_3: i32 = 0x2003_0000;
const VERSION_4: i32 = 0x2004_0000;

/// Where each version has `GetTotalThreadAllocatedMemory`. Version 4 moved the later functions up to make room.
const VERSION_3_TOTAL_ALLOCATED: usize = 32;
const VERSION_4_TOTAL_ALLOCATED: usize = 9;

/// The address of a C function that calls the typed one.
macro_rules! entry {
    ($function:expr) => {{
        c_function!(entry => $function);
        entry as *const () as usize
    }};
}

macro_rules! lacking {
    ($what:literal) => {
        entry!(|thread: &mut Thread| -> Result<()> { Err(unsupported(thread, $what)) })
    };
}

static TABLE: LazyLock<Vec<usize>> = LazyLock::new(|| {
    const RESERVED: usize = 0;
    let mut table = vec![
        RESERVED,
        RESERVED,
        entry!(|_: &mut Thread| version()),
        entry!(attributes::optional_support),
        entry!(thread_info::fill),
        entry!(memory::pools),
        entry!(memory::managers),
        entry!(memory::pool_usage),
        entry!(memory::peak_pool_usage),
        entry!(thread_usage::allocated_bytes),
        entry!(thread_usage::fill_allocated_bytes),
        entry!(memory::total_usage),
        entry!(attributes::long),
        entry!(attributes::boolean),
        entry!(attributes::set_boolean),
        lacking!("GetLongAttributes"),
        entry!(|thread: &mut Thread| thread_info::deadlocked(thread, true)),
        entry!(|thread: &mut Thread, id: i64| thread_usage::cpu_time(thread, id, true)),
        entry!(flags::names),
        entry!(flags::describe),
        lacking!("HotspotThreadMBean.getInternalThreadCpuTimes"),
        entry!(attributes::reset_statistic),
        entry!(notifications::set_sensor),
        entry!(notifications::set_threshold),
        entry!(memory::pool_usage_after_collection),
        entry!(memory::describe_collector_attributes),
        entry!(memory::last_collection),
        entry!(thread_usage::cpu_time),
        entry!(thread_usage::fill_cpu_times),
        entry!(heap_dump::dump_for_bean),
        entry!(thread_info::deadlocked),
        entry!(flags::set),
        RESERVED,
        entry!(thread_info::dump),
        entry!(notifications::set_enabled),
        entry!(commands::names),
        entry!(commands::describe),
        entry!(commands::describe_parameters),
        entry!(commands::run),
        // The commands never change, so there are no new ones to announce.
        entry!(|_: &mut Thread| ()),
    ];
    let total_allocated = entry!(thread_usage::total_allocated_bytes);
    match version() {
        VERSION_3 => table[VERSION_3_TOTAL_ALLOCATED] = total_allocated,
        _ => table.insert(VERSION_4_TOTAL_ALLOCATED, total_allocated),
    }
    table
});

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(wanted: i32) -> *const usize {
    if wanted == version() { TABLE.as_ptr() } else { std::ptr::null() }
}

fn version() -> i32 {
    if release::has_management_version_4() { VERSION_4 } else { VERSION_3 }
}

fn unsupported(thread: &mut Thread, what: impl std::fmt::Display) -> Thrown {
    thread.throw(Exception::UnsupportedOperationException, format_args!("{what} is not supported"))
}

fn strings<'a>(thread: &mut Thread, texts: impl IntoIterator<Item = &'a str>) -> Result<Handle> {
    thread.new_object_array(known::STRING.loaded(), texts, string::new)
}
