//! Which classes have their assertions enabled by the command line.

use rjvm_classfile::{BasicType, mutf8};
use rjvm_vm::exception::Result;
use rjvm_vm::known::{self, KnownClass};
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::{Handle, string};
use rjvm_vm::options::AssertionRule;
use rjvm_vm::threads::Thread;
use rjvm_vm::{natives, vm};

use super::fields;
use crate::export::exports;

static DIRECTIVES: KnownClass = KnownClass::new("java/lang/AssertionStatusDirectives");
fields!("java/lang/AssertionStatusDirectives" {
    CLASSES = "classes", CLASS_ENABLED = "classEnabled", PACKAGES = "packages", PACKAGE_ENABLED = "packageEnabled",
    DEFAULT = "deflt",
});

pub const NATIVES: &[NativeClass] = natives! {
    "java/lang/Class" { "desiredAssertionStatus0(Ljava/lang/Class;)Z" => is_enabled }
};

exports! {
    JVM_DesiredAssertionStatus => |thread: &mut Thread, _: Option<Handle>, class: Class| is_enabled(thread, class),
    JVM_AssertionStatusDirectives => directives,
}

fn is_enabled(_: &mut Thread, class: Class) -> bool {
    let assertions = &vm().options.assertions;
    let default = if class.loader.is_boot() { assertions.system_default } else { assertions.user_default };
    !class.is_primitive() && ruling(&assertions.rules, &class.name).unwrap_or(default)
}

/// What the last rule for the class says, or else the last rule for its nearest package.
fn ruling(rules: &[AssertionRule], class_name: &[u8]) -> Option<bool> {
    if rules.is_empty() {
        return None;
    }
    let name = mutf8::to_string_lossy(class_name).replace('/', ".");
    let last = |is_package: bool, name: &str| {
        rules.iter().rfind(|rule| rule.is_package == is_package && rule.name == name).map(|rule| rule.enabled)
    };
    last(false, &name).or_else(|| match name.contains('.') {
        true => name.rmatch_indices('.').find_map(|(dot, _)| last(true, &name[..dot])),
        false => last(true, ""),
    })
}

fn directives(thread: &mut Thread) -> Result<Handle> {
    let assertions = &vm().options.assertions;
    let class = DIRECTIVES.initialized(thread)?;
    let directives = thread.new_instance(class)?;
    for (is_package, names_field, enabled_field) in
        [(false, &CLASSES, &CLASS_ENABLED), (true, &PACKAGES, &PACKAGE_ENABLED)]
    {
        let rules = assertions.rules.iter().filter(|rule| rule.is_package == is_package);
        let names = thread
            .new_object_array(known::STRING.loaded(), rules.clone(), |thread, rule| string::new(thread, &rule.name))?;
        directives.set_object(thread, names_field.get(), names);
        let enabled: Vec<u8> = rules.map(|rule| rule.enabled.into()).collect();
        let enabled = thread.new_primitive_array(BasicType::Boolean, &enabled)?;
        directives.set_object(thread, enabled_field.get(), enabled);
    }
    directives.set(DEFAULT.get(), u8::from(assertions.user_default));
    Ok(directives)
}
