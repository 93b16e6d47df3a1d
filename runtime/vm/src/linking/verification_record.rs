//! What a successful verification asked about other classes. The same answers in a later run give the same verdict.
//!
//! A record has no text of the class, only places in its file, since a loader may have decrypted it.

use rjvm_classfile::{ClassHierarchy, WELL_KNOWN_CLASSES};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::metadata::Class;

/// A range of the class file or, if it is empty, the index of a name that the verifier knows by itself.
#[derive(Clone, Copy, Default, FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
struct Text {
    start: u32,
    length: u32,
}

impl Text {
    fn of(file: &[u8], text: &[u8]) -> Option<Self> {
        if file.as_ptr_range().contains(&text.as_ptr()) {
            return Some(Self {
                start: (text.as_ptr().addr() - file.as_ptr().addr()) as u32,
                length: text.len() as u32,
            });
        }
        Some(Self { start: WELL_KNOWN_CLASSES.iter().position(|&name| name == text)? as u32, length: 0 })
    }

    fn within(self, file: &[u8]) -> &[u8] {
        match self.length {
            0 => WELL_KNOWN_CLASSES[self.start as usize],
            length => &file[self.start as usize..][..length as usize],
        }
    }
}

/// Loading the class `name` or, with a descriptor, asking whether that member of a superclass is protected.
#[derive(FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
pub(super) struct Question {
    name: Text,
    descriptor: Text,
    /// How many steps up from the verified class that superclass is.
    distance: u64,
    answer: u64,
}

/// Sums up all that the verifier can learn of a class: whether it is an interface, the names of its superclasses, and
/// which of those it has met before.
#[derive(Default)]
struct Acquaintances(FxHashMap<Class, u64>);

impl Acquaintances {
    fn describe(&mut self, loaded: Class) -> u64 {
        let mut summary = u64::from(loaded.is_interface());
        for class in loaded.ancestry() {
            let next = self.0.len() as u64;
            let number = *self.0.entry(class).or_insert(next);
            if number != next {
                return xxh3_64_with_seed(number.as_bytes(), !summary);
            }
            // The name that was asked for is in the question, and a hidden class has another in each run.
            summary = xxh3_64_with_seed(if class == loaded { b"" } else { &class.name }, summary);
        }
        summary
    }
}

/// Passes the verifier's questions on, and notes them.
pub(super) struct Recorder<'a, H> {
    hierarchy: &'a mut H,
    class: Class,
    file: &'a [u8],
    met: Acquaintances,
    /// `None` for one that cannot be noted.
    questions: std::cell::RefCell<Vec<Option<Question>>>,
}

impl<'a, H> Recorder<'a, H> {
    pub fn new(hierarchy: &'a mut H, class: Class, file: &'a [u8]) -> Self {
        Self { hierarchy, class, file, met: Acquaintances::default(), questions: Default::default() }
    }

    pub fn finish(self) -> Option<Vec<u8>> {
        Some(self.questions.into_inner().into_iter().collect::<Option<Vec<_>>>()?.as_bytes().to_vec())
    }
}

impl<H: ClassHierarchy<Class = Class>> ClassHierarchy for Recorder<'_, H> {
    type Class = Class;
    type Error = H::Error;

    fn load(&mut self, name: &[u8]) -> Result<Class, H::Error> {
        let class = self.hierarchy.load(name)?;
        let (name, answer) = (Text::of(self.file, name), self.met.describe(class));
        self.questions.get_mut().push(name.map(|name| Question {
            name,
            descriptor: Text::default(),
            distance: 0,
            answer,
        }));
        Ok(class)
    }

    fn name(&self, class: Class) -> &[u8] {
        self.hierarchy.name(class)
    }

    fn is_interface(&self, class: Class) -> bool {
        self.hierarchy.is_interface(class)
    }

    fn superclass(&self, class: Class) -> Option<Class> {
        self.hierarchy.superclass(class)
    }

    fn is_protected_elsewhere(&self, class: Class, name: &[u8], descriptor: &[u8]) -> bool {
        let answer = self.hierarchy.is_protected_elsewhere(class, name, descriptor);
        let note = || {
            let distance = self.class.ancestry().position(|ancestor| ancestor == class)? as u64;
            let [name, descriptor] = [name, descriptor].map(|text| Text::of(self.file, text));
            Some(Question { name: name?, descriptor: descriptor?, distance, answer: answer.into() })
        };
        self.questions.borrow_mut().push(note());
        answer
    }
}

/// Asks the same questions in the same order, up to the first whose answer differs. Says whether none did.
pub(super) fn replay<H: ClassHierarchy<Class = Class>>(
    record: &[u8],
    hierarchy: &mut H,
    class: Class,
    file: &[u8],
) -> Result<bool, H::Error> {
    let Ok(questions) = <[Question]>::ref_from_bytes(record) else { return Ok(false) };
    let mut met = Acquaintances::default();
    for question in questions {
        let name = question.name.within(file);
        let answer = match question.descriptor.length {
            0 => Some(met.describe(hierarchy.load(name)?)),
            _ => (class.ancestry().nth(question.distance as usize))
                .map(|owner| hierarchy.is_protected_elsewhere(owner, name, question.descriptor.within(file)).into()),
        };
        if answer != Some(question.answer) {
            return Ok(false);
        }
    }
    Ok(true)
}
