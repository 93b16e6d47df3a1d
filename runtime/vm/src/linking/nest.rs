//! Nests (JVMS 5.4.4): the classes that may use each other's private members.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::exception::{self, Exception, Result};
use crate::metadata::{Class, Pool};
use crate::threads::Thread;
use crate::unloading::Dead;

/// Why a class is not in the nest that it claims, for the errors that follow from that.
static REFUSALS: LazyLock<Mutex<FxHashMap<Class, String>>> = LazyLock::new(Mutex::default);

impl Class {
    /// The host of its nest: the class that it names, if that agrees, and otherwise itself.
    pub fn nest_host(self, thread: &mut Thread) -> Result<Class> {
        if let Some(host) = self.state.nest_host.get() {
            return Ok(host);
        }
        let host = thread.scope(|thread| {
            let claim = thread.version_of(self).and_then(|pool| Some((pool, pool.attributes().nest_host()?)));
            claim.map_or(Ok(self), |(pool, index)| self.validate_host(thread, pool, index))
        })?;
        Ok(self.state.nest_host.publish(host))
    }

    /// Its host, if that is loaded and agrees.
    pub(super) fn nest_host_quietly(self) -> Option<Class> {
        self.state.nest_host.get().or_else(|| {
            let host = match self.pool().and_then(|pool| Some((pool, pool.attributes().nest_host()?))) {
                Some((pool, index)) => pool.class_quietly(index).filter(|host| host.is_host_of(self))?,
                None => self,
            };
            Some(self.state.nest_host.publish(host))
        })
    }

    fn validate_host(self, thread: &mut Thread, pool: Pool, index: u16) -> Result<Class> {
        let refusal = match pool.resolve_class(thread, index).map_err(|thrown| thread.catch(thrown)) {
            Ok(host) if host.is_host_of(self) => return Ok(host),
            Ok(host) => {
                let (ours, theirs) = (self.loader.describe(thread), host.loader.describe(thread));
                let reason = match host.same_package(self) {
                    true => "current type is not listed as a nest member",
                    false => "types are in different packages",
                };
                format!("Type {self} (loader: {ours}) is not a nest member of type {host} (loader: {theirs}): {reason}")
            }
            Err(error) if Exception::VirtualMachineError.matches(error) => return Err(thread.throw_object(error)),
            Err(error) => {
                let host = rjvm_classfile::external_class_name(pool.constants().class_name(index));
                format!(
                    "Nest host resolution of {self} with host {host} failed: {}",
                    exception::describe(thread, error)
                )
            }
        };
        REFUSALS.lock().insert(self, refusal);
        Ok(self)
    }

    fn is_host_of(self, member: Class) -> bool {
        self.pool().filter(|_| self.same_package(member)).is_some_and(|pool| {
            pool.attributes().nest_members().any(|index| pool.constants().class_name(index) == member.name.bytes())
        })
    }

    pub fn is_nestmate_of(self, thread: &mut Thread, other: Class) -> Result<bool> {
        Ok(self == other || self.nest_host(thread)? == other.nest_host(thread)?)
    }
}

/// The end of a message about a private member: why either class is outside the nest that it claims, if it is.
pub(super) fn describe_refusals(classes: [Class; 2]) -> String {
    let all = REFUSALS.lock();
    let refusals: Vec<&str> = classes.iter().filter_map(|class| all.get(class)).map(String::as_str).collect();
    if refusals.is_empty() { String::new() } else { format!(", ({})", refusals.join(", ")) }
}

pub(super) fn forget(dead: &Dead) {
    REFUSALS.lock().retain(|&class, _| !dead.has(class));
}
