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
    superclass_of_test: Vec<u8>,
    pub questions: usize,
}

impl World {
    pub fn around(class: &ClassFile) -> Self {
        Self { superclass_of_test: class.super_name().unwrap_or(OBJECT.as_bytes()).to_vec(), questions: 0 }
    }
}

impl ClassHierarchy for World {
    type Error = String;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool, String> {
        self.superclasses(name).map(|_| name == INTERFACE.as_bytes())
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, String> {
        Ok(self.superclasses(name)?.iter().any(|class| class == ancestor))
    }

    fn superclasses(&mut self, name: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        self.questions += 1;
        let parent = match CLASSES.iter().find(|(class, _)| class.as_bytes() == name) {
            Some((_, parent)) => parent.as_bytes().to_vec(),
            None if name == OBJECT.as_bytes() => return Ok(Vec::new()),
            None if name == b"Test" && self.superclass_of_test != name => self.superclass_of_test.clone(),
            None => return Err(String::from_utf8_lossy(name).into_owned()),
        };
        Ok([vec![parent.clone()], self.superclasses(&parent)?].concat())
    }

    fn is_protected_elsewhere(&mut self, _class: &[u8], name: &[u8], _descriptor: &[u8]) -> Result<bool, String> {
        Ok(name == b"guarded" || name == b"clone")
    }
}
