//! Where the VM's behaviour follows the JDK's release.

use crate::vm;

fn at_least(release: u16) -> bool {
    vm().options.jdk.release >= release
}

/// The newest major version of class files. That of Java 1.0 was 45.
pub(crate) fn max_class_version() -> u16 {
    44 + vm().options.jdk.release
}

/// `NoSuchFieldError` names the class and the type, not just the field.
pub(crate) fn describes_missing_fields() -> bool {
    at_least(21)
}

/// A platform thread's status, group, priority and the like are in `Thread.holder`.
pub(crate) fn threads_have_field_holders() -> bool {
    at_least(19)
}

/// A lambda's class is `Host$$Lambda$1`, not `Host$$Lambda`.
pub(crate) fn numbers_lambdas() -> bool {
    !at_least(21)
}

/// Pattern switches are no longer a preview, whose details differ.
pub(crate) fn has_final_type_switch() -> bool {
    at_least(21)
}

/// A lambda's bridge methods have `ACC_BRIDGE`.
pub(crate) fn flags_lambda_bridges() -> bool {
    at_least(25)
}

/// `System.setSecurityManager` can succeed.
pub(crate) fn has_security_manager() -> bool {
    !at_least(24)
}

/// The error for a subclass that a sealed class does not permit says which rule it breaks.
pub(crate) fn explains_sealing() -> bool {
    at_least(25)
}

/// A virtual thread unmounts while it holds a monitor, and to enter one or wait in one.
pub(crate) fn unmounts_with_monitors() -> bool {
    at_least(24)
}
