//! Format checks (JVMS 4.8), with HotSpot's leniencies for old versions. After them no view of the class can panic.

mod attributes;
mod code;
mod members;
mod names;
mod pool;

use std::fmt::Display;

use rustc_hash::FxHashSet;

use crate::class::version;
use crate::pool::tag;
use crate::{Access, ClassFile, ConstantPool, FormatError, mutf8};
use names::Grammar;

type Checked<T = ()> = Result<T, FormatError>;

const OBJECT: &[u8] = b"java/lang/Object";

/// Fails with a formatted fault unless the condition holds.
macro_rules! require {
    ($checker:expr, $condition:expr, $($fault:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($checker.class.malformed(format_args!($($fault)+)));
        }
    };
}
use require;

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
    major: u16,
    max_major: u16,
    /// For each Utf8 entry, a bit for each `Grammar` that it is known to fit.
    known_grammars: Vec<u8>,
    /// How many bootstrap methods the pool relies on.
    bootstraps_needed: usize,
}

pub(crate) fn check_header(class: &ClassFile, max_major: u16) -> Checked {
    Checker::past_header(class, max_major).map(drop)
}

pub(crate) fn check(class: &ClassFile, max_major: u16) -> Checked {
    let mut checker = Checker::past_header(class, max_major)?;
    checker.check_interfaces()?;
    checker.check_fields()?;
    checker.check_methods()?;
    checker.check_class_attributes()
}

fn text(bytes: &[u8]) -> impl Display {
    mutf8::to_string_lossy(bytes)
}

/// The first item that equals an earlier one.
fn first_repeat<T: Copy + Eq + std::hash::Hash>(mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
    if items.len() < 2 {
        return None;
    }
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), Default::default());
    items.find(|&item| !seen.insert(item))
}

impl<'a> Checker<'a> {
    fn past_header(class: &'a ClassFile<'a>, max_major: u16) -> Checked<Self> {
        let pool = class.pool();
        let known_grammars = vec![0; pool.len()];
        let mut checker = Self { class, pool, major: class.major, max_major, known_grammars, bootstraps_needed: 0 };
        checker.check_pool()?;
        checker.check_class_flags(class.access)?;
        checker.check_superclass()?;
        Ok(checker)
    }

    /// Checks that `index`, whose purpose is `role`, is an entry with this tag.
    #[inline]
    fn entry(&self, index: u16, tag: u8, role: &str) -> Checked {
        require!(self, self.pool.tag(index) == tag, "Invalid constant pool index {index} for {role}");
        Ok(())
    }

    #[inline]
    fn optional_entry(&self, index: u16, tag: u8, role: &str) -> Checked {
        if index == 0 { Ok(()) } else { self.entry(index, tag, role) }
    }

    /// The text at `index`, which must fit `grammar`.
    #[inline]
    fn spelled(&mut self, index: u16, grammar: Grammar) -> Checked<&'a [u8]> {
        self.entry(index, tag::UTF8, grammar.description())?;
        let bytes = self.pool.utf8(index);
        let (known, bit) = (&mut self.known_grammars[usize::from(index)], 1 << grammar as u8);
        if *known & bit == 0 {
            *known |= bit;
            require!(self, grammar.accepts(bytes, self.major), "Illegal {} \"{}\"", grammar.description(), text(bytes));
        }
        Ok(bytes)
    }

    /// The name at `index`, which must be that of a class or interface and not of an array.
    fn plain_class(&self, index: u16, role: &str) -> Checked<&'a [u8]> {
        self.entry(index, tag::CLASS, role)?;
        let name = self.pool.class_name(index);
        require!(self, name[0] != b'[', "Bad {role} name");
        Ok(name)
    }

    fn check_class_flags(&self, access: Access) -> Checked {
        if access.is_module() {
            return Err(self.class.not_a_class());
        }
        let is_modern = self.major >= version::JAVA_5;
        let is_illegal = if access.is_interface() {
            !access.is_abstract() || (is_modern && access.intersects(Access::SUPER | Access::ENUM))
        } else {
            is_modern && access.is_annotation()
        };
        if is_illegal || access.contains(Access::ABSTRACT | Access::FINAL) {
            let name = self.class.display_name();
            return Err(FormatError::Malformed(format!("Illegal class modifiers in class {name}: 0x{:X}", access.0)));
        }
        Ok(())
    }

    fn check_superclass(&self) -> Checked {
        let class = self.class;
        let name = self.plain_class(class.this_class, "class")?;
        if class.super_class == 0 {
            require!(self, name == OBJECT, "Invalid superclass index 0");
        } else {
            let is_object = self.plain_class(class.super_class, "superclass")? == OBJECT;
            let is_interface = class.access.is_interface();
            require!(self, is_object || !is_interface, "Interfaces must have java.lang.Object as superclass");
        }
        Ok(())
    }

    fn check_interfaces(&self) -> Checked {
        let class = self.class;
        let may_implement = class.name() != OBJECT;
        require!(self, may_implement || class.interfaces.is_empty(), "java.lang.Object cannot implement an interface");
        for &interface in &class.interfaces {
            self.plain_class(interface, "interface")?;
        }
        match first_repeat(class.interfaces.iter().map(|&interface| self.pool.class_name(interface))) {
            Some(name) => Err(class.malformed(format_args!("Duplicate interface name \"{}\"", text(name)))),
            None => Ok(()),
        }
    }
}
