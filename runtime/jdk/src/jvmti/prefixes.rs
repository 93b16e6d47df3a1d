//! Native methods that an agent has renamed with a prefix, in order to wrap them in Java methods of their old names.

use rjvm_vm::agents;
use rjvm_vm::metadata::{Method, Symbol};

use super::Status;
use super::environment::{Environment, capability};
use crate::jni::memory::{self, Text};

pub(super) unsafe extern "C" fn set(environment: &Environment, count: i32, first: *const Text) -> Status {
    environment.require(capability::NATIVE_PREFIX)?;
    // SAFETY: C passes that many strings.
    let prefixes = unsafe { memory::slice(first, count) }.iter().filter_map(Text::bytes);
    *environment.native_prefixes.lock() = prefixes.filter(|prefix| !prefix.is_empty()).map(<[u8]>::to_vec).collect();
    Ok(())
}

/// In the order in which transformers apply them.
fn all() -> Vec<Vec<u8>> {
    let environments = if agents::are_present() { Environment::all() } else { Vec::new() };
    environments.into_iter().flat_map(|environment| environment.native_prefixes.lock().clone()).collect()
}

fn namesake(method: Method, name: &[u8]) -> Option<Method> {
    method.class.declared_method(Symbol::existing(name)?, method.descriptor)
}

/// The method that has this one's name without its outermost prefix.
pub fn wrapper_of(method: Method) -> Option<Method> {
    let unprefixed = |prefix: &Vec<u8>| namesake(method, method.name.strip_prefix(&prefix[..])?);
    all().iter().rev().filter_map(unprefixed).find(|wrapper| !wrapper.is_native())
}

/// The native method behind this wrapper, or else the method itself.
pub fn wrapped_by(method: Method) -> Method {
    let prefixed = |wrapper: Method, prefix: &Vec<u8>| {
        namesake(wrapper, &[prefix, wrapper.name.bytes()].concat()).filter(|_| !wrapper.is_native()).unwrap_or(wrapper)
    };
    Some(all().iter().fold(method, prefixed)).filter(|native| native.is_native()).unwrap_or(method)
}
