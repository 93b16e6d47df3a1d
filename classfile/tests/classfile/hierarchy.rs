//! A small fixed world of classes to verify against.

use rjvm_classfile::{ClassFile, ClassHierarchy};

const OBJECT: &str = "java/lang/Object";
const INTERFACE: &str = "Shape";
const CLASSES: [(&str, &str); 7] = [
    ("java/lang/Throwable", OBJECT),
    ("java/lang/Error", "java/lang/Throwable"),
    ("java/lang/String", OBJECT),
    ("other/Base", OBJECT),
    ("Left", "other/Base"),
    ("Right", "other/Base"),
    (INTERFACE, OBJECT),
];

/// Fails with the name of a class that it lacks.
pub struct World {
    name_of_test: Vec<u8>,
    superclass_of_test: &'static str,
    pub questions: usize,
}

fn named(name: &[u8]) -> Option<&'static str> {
    CLASSES.iter().map(|&(class, _)| class).chain([OBJECT]).find(|class| class.as_bytes() == name)
}

impl World {
    pub fn around(class: &ClassFile) -> Self {
        let superclass_of_test = class.super_name().and_then(named).unwrap_or(OBJECT);
        Self { name_of_test: class.name().to_vec(), superclass_of_test, questions: 0 }
    }
}

impl ClassHierarchy for World {
    type Class = &'static str;
    type Error = String;

    fn load(&mut self, name: &[u8]) -> Result<&'static str, String> {
        self.questions += 1;
        let class = if name == self.name_of_test { Some("Test") } else { named(name) };
        class.ok_or_else(|| String::from_utf8_lossy(name).into_owned())
    }

    fn name(&self, class: &'static str) -> &[u8] {
        class.as_bytes()
    }

    fn is_interface(&self, class: &'static str) -> bool {
        class == INTERFACE
    }

    fn superclass(&self, class: &'static str) -> Option<&'static str> {
        CLASSES
            .into_iter()
            .chain([("Test", self.superclass_of_test)])
            .find(|&(it, _)| it == class)
            .map(|(_, parent)| parent)
    }

    fn is_protected_elsewhere(&self, _class: &'static str, name: &[u8], _descriptor: &[u8]) -> bool {
        name == b"guarded" || name == b"clone"
    }
}
