//! Names in place of ids, and source lines in place of positions.

use std::fmt::{self, Debug, Display, Write};

use rjvm_classfile::mutf8;
use rustc_hash::FxHashMap;

use crate::ir::Position;
use crate::{Answers, Bci, ClassId, FieldId, MethodId, ObjectId};

/// What an inspection needs to know beyond [`Answers`].
pub trait Names {
    /// As `java.util.HashMap`.
    fn class(&self, class: ClassId) -> String;

    /// As `java.util.HashMap.size`.
    fn field(&self, field: FieldId) -> String;

    /// As `HashMap.java`.
    fn source_file(&self, method: MethodId) -> Option<String>;
}

/// Shows text from a class file on one line, with nothing that would steer a terminal or turn the text around.
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let steers = c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if steers { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Namer<'a> {
    pub names: &'a dyn Names,
    pub answers: &'a dyn Answers,
}

impl Namer<'_> {
    pub fn method(self, method: MethodId) -> String {
        let info = self.answers.method(method);
        format!("{}.{}", self.names.class(info.holder), mutf8::to_string_lossy(info.name))
    }

    /// Without the package.
    fn short_method(self, method: MethodId) -> String {
        let name = self.method(method);
        name.rmatch_indices('.').nth(1).map_or(&*name, |(dot, _)| &name[dot + 1..]).to_owned()
    }

    pub fn signature(self, method: MethodId) -> String {
        self.method(method) + &mutf8::to_string_lossy(self.answers.method(method).descriptor)
    }

    pub fn debug(self, value: impl Debug) -> String {
        self.replace_ids(&format!("{value:?}"))
    }

    /// Names the ids in the IR's text, where they look like `ClassId(7)`, or `[m7` in a frame state. So the IR has one
    /// text form, which needs no VM.
    pub fn replace_ids(self, mut text: &str) -> String {
        let mut named = String::new();
        while let Some(start) = text.find(|c: char| c.is_ascii_digit()) {
            let (before, rest) = text.split_at(start);
            let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
            let (kept, name) = digits.parse().ok().and_then(|id| self.name(before, id)).unzip();
            named += kept.unwrap_or(before);
            named += name.as_deref().unwrap_or(digits);
            text = if name.is_some() { after.strip_prefix(')').unwrap_or(after) } else { after };
        }
        named + text
    }

    /// If `before` ends by opening an id: the text before that, and the name.
    fn name(self, before: &str, id: u32) -> Option<(&str, String)> {
        if let Some(kept) = before.strip_suffix("ClassId(") {
            Some((kept, self.names.class(ClassId(id))))
        } else if let Some(kept) = before.strip_suffix("MethodId(") {
            Some((kept, self.method(MethodId(id))))
        } else if let Some(kept) = before.strip_suffix("FieldId(") {
            Some((kept, self.names.field(FieldId(id))))
        } else if let Some(kept) = before.strip_suffix("ObjectId(") {
            Some((kept, format!("{}@{id:x}", self.names.class(self.answers.class_of(ObjectId(id))))))
        } else {
            before.strip_suffix("[m").map(|kept| (kept, format!("[{}", self.short_method(MethodId(id)))))
        }
    }

    fn source(self, method: MethodId, bci: Bci) -> String {
        let line = self.answers.body(method).and_then(|body| body.code.line_number(body.pool, bci));
        match (self.names.source_file(method), line) {
            (Some(file), Some(line)) => format!("{} ({file}:{line})", self.short_method(method)),
            _ => self.short_method(method),
        }
    }
}

/// Kept because listings are shown after the compilation's answers are gone.
#[derive(Default)]
pub(super) struct Sources(FxHashMap<(MethodId, Bci), String>);

impl Sources {
    pub fn add<'p>(&mut self, namer: Namer, positions: impl Iterator<Item = &'p Position>) {
        for &(method, bci) in positions.flat_map(|position| position.iter()) {
            self.0.entry((method, bci)).or_insert_with(|| namer.source(method, bci));
        }
    }

    /// As `Main.square (Main.java:2) < Main.main (Main.java:5)`.
    pub fn describe(&self, position: &[(MethodId, Bci)]) -> String {
        position.iter().rev().map(|site| &*self.0[site]).collect::<Vec<_>>().join(" < ")
    }
}
