//! The function table behind a `JNIEnv`, in the order of `JNINativeInterface_` in `jni.h`.

use std::ptr;

use rjvm_vm::threads::Thread;

use super::{
    arrays, binding, buffers, calls, classes, exceptions, fields, invocation, members, objects, references, strings,
};
use crate::export::c_function;

/// The address of a C function.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Entry(pub *const ());

// SAFETY: code never changes.
unsafe impl Sync for Entry {}

pub const RESERVED: Entry = Entry(ptr::null());

/// An entry for a function that follows C's convention itself.
macro_rules! raw {
    ($function:expr) => {
        $crate::jni::table::Entry($function as *const ())
    };
}

pub(crate) use raw;

/// An entry for a typed function, which runs as VM code.
macro_rules! typed {
    ($function:expr) => {{
        c_function!(entry => $function);
        raw!(entry)
    }};
}

/// The variadic, `va_list` and `jvalue[]` forms of a call.
macro_rules! forms {
    ($call:ident) => {
        [raw!(calls::$call::dots), raw!(calls::$call::list), raw!(calls::$call::array)]
    };
}

macro_rules! new_arrays {
    ($($type:literal)*) => {
        [$(typed!(arrays::new_primitive::<$type>)),*]
    };
}

/// How many functions a family has: one for each primitive type, then with `Object`, then with `void` too.
const PRIMITIVES: usize = 8;
const VALUES: usize = PRIMITIVES + 1;
const RESULTS: usize = VALUES + 1;

/// Declares the table and fills it. An array stands for a family of functions.
macro_rules! table {
    ($($name:ident: $type:ty = $entries:expr;)*) => {
        #[repr(C)]
        struct Table { $($name: $type),* }

        static TABLE: Table = Table { $($name: $entries),* };
    };
}

table! {
    reserved: [Entry; 4] = [RESERVED; 4];
    get_version: Entry = raw!(invocation::version);
    define_class: Entry = typed!(classes::define);
    find_class: Entry = typed!(classes::find);
    from_reflected_method: Entry = typed!(members::from_reflected_method);
    from_reflected_field: Entry = typed!(members::from_reflected_field);
    to_reflected_method: Entry = typed!(members::to_reflected_method);
    get_superclass: Entry = typed!(classes::superclass);
    is_assignable_from: Entry = typed!(classes::is_assignable);
    to_reflected_field: Entry = typed!(members::to_reflected_field);
    throw: Entry = typed!(exceptions::throw);
    throw_new: Entry = typed!(exceptions::throw_new);
    exception_occurred: Entry = typed!(Thread::peek_exception);
    exception_describe: Entry = typed!(exceptions::describe);
    exception_clear: Entry = typed!(exceptions::clear);
    fatal_error: Entry = raw!(exceptions::fatal_error);
    push_local_frame: Entry = raw!(references::push_frame);
    pop_local_frame: Entry = raw!(references::pop_frame);
    new_global_ref: Entry = typed!(references::new_global);
    delete_global_ref: Entry = typed!(references::delete_root);
    delete_local_ref: Entry = raw!(references::delete_local);
    is_same_object: Entry = typed!(objects::is_same);
    new_local_ref: Entry = typed!(references::new_local);
    ensure_local_capacity: Entry = raw!(references::ensure_capacity);
    alloc_object: Entry = typed!(objects::allocate);
    new_object: [Entry; 3] = forms!(new_object);
    get_object_class: Entry = typed!(objects::class_of);
    is_instance_of: Entry = typed!(objects::is_instance_of);
    get_method_id: Entry = typed!(members::method::<false>);
    call_method: [[Entry; 3]; RESULTS] = [forms!(virtual_call); RESULTS];
    call_nonvirtual_method: [[Entry; 3]; RESULTS] = [forms!(nonvirtual_call); RESULTS];
    get_field_id: Entry = typed!(members::instance_field);
    get_field: [Entry; VALUES] = [raw!(fields::get); VALUES];
    set_field: [Entry; VALUES] = [raw!(fields::set); VALUES];
    get_static_method_id: Entry = typed!(members::method::<true>);
    call_static_method: [[Entry; 3]; RESULTS] = [forms!(static_call); RESULTS];
    get_static_field_id: Entry = typed!(members::static_field);
    get_static_field: [Entry; VALUES] = [raw!(fields::get); VALUES];
    set_static_field: [Entry; VALUES] = [raw!(fields::set); VALUES];
    new_string: Entry = typed!(strings::new);
    get_string_length: Entry = typed!(strings::length);
    get_string_chars: Entry = typed!(strings::chars);
    release_string_chars: Entry = raw!(strings::release);
    new_string_utf: Entry = typed!(strings::new_utf);
    get_string_utf_length: Entry = typed!(strings::utf_length);
    get_string_utf_chars: Entry = typed!(strings::utf_chars);
    release_string_utf_chars: Entry = raw!(strings::release);
    get_array_length: Entry = typed!(arrays::length);
    new_object_array: Entry = typed!(arrays::new_objects);
    get_object_array_element: Entry = typed!(arrays::element);
    set_object_array_element: Entry = typed!(arrays::set_element);
    new_array: [Entry; PRIMITIVES] = new_arrays!(0 1 2 3 4 5 6 7);
    get_array_elements: [Entry; PRIMITIVES] = [typed!(arrays::copy_elements); PRIMITIVES];
    release_array_elements: [Entry; PRIMITIVES] = [typed!(arrays::release_elements); PRIMITIVES];
    get_array_region: [Entry; PRIMITIVES] = [typed!(arrays::get_region); PRIMITIVES];
    set_array_region: [Entry; PRIMITIVES] = [typed!(arrays::set_region); PRIMITIVES];
    register_natives: Entry = typed!(binding::register);
    unregister_natives: Entry = typed!(binding::unregister);
    monitor_enter: Entry = typed!(objects::enter_monitor);
    monitor_exit: Entry = typed!(objects::exit_monitor);
    get_java_vm: Entry = raw!(invocation::java_vm);
    get_string_region: Entry = typed!(strings::region);
    get_string_utf_region: Entry = typed!(strings::utf_region);
    get_primitive_array_critical: Entry = typed!(arrays::enter_critical);
    release_primitive_array_critical: Entry = typed!(Thread::leave_critical_section);
    get_string_critical: Entry = typed!(strings::chars);
    release_string_critical: Entry = raw!(strings::release);
    new_weak_global_ref: Entry = typed!(references::new_weak);
    delete_weak_global_ref: Entry = typed!(references::delete_root);
    exception_check: Entry = raw!(exceptions::is_pending);
    new_direct_byte_buffer: Entry = typed!(buffers::new);
    get_direct_buffer_address: Entry = typed!(buffers::address);
    get_direct_buffer_capacity: Entry = typed!(buffers::capacity);
    get_object_ref_type: Entry = typed!(references::kind);
    get_module: Entry = typed!(classes::module);
    is_virtual_thread: Entry = typed!(objects::is_virtual_thread);
    get_string_utf_length_as_long: Entry = typed!(strings::long_utf_length);
}

// Indices from the JNI specification.
const _: () = {
    assert!(std::mem::offset_of!(Table, get_field_id) == 94 * size_of::<Entry>());
    assert!(std::mem::offset_of!(Table, new_string) == 163 * size_of::<Entry>());
    assert!(std::mem::offset_of!(Table, register_natives) == 215 * size_of::<Entry>());
    assert!(size_of::<Table>() == 236 * size_of::<Entry>());
};

pub fn address() -> usize {
    &raw const TABLE as usize
}
