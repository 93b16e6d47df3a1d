//! The grammars of names and descriptors (JVMS 4.2, 4.3). Before Java 5, names were Java identifiers.

use unicode_general_category::{GeneralCategory, get_general_category};

use crate::class::version;
use crate::descriptor::{MAX_DIMENSIONS, dimensions};
use crate::mutf8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grammar {
    ClassName,
    FieldName,
    MethodName,
    FieldDescriptor,
    MethodDescriptor,
}

impl Grammar {
    pub fn description(self) -> &'static str {
        ["class name", "field name", "method name", "field signature", "method signature"][self as usize]
    }

    pub fn accepts(self, text: &[u8], major: u16) -> bool {
        let is_old = major < version::JAVA_5;
        match self {
            Self::ClassName if text.starts_with(b"[") => Self::FieldDescriptor.accepts(text, major),
            Self::ClassName => class_name_length(text, is_old) == Some(text.len()),
            Self::FieldName => is_member_name(text, is_old, SEPARATOR | SLASH),
            Self::MethodName => {
                is_member_name(text, is_old, SEPARATOR | SLASH | ANGLE) || text == b"<init>" || text == b"<clinit>"
            }
            Self::FieldDescriptor => after_field_descriptor(text, is_old) == Some(b""),
            Self::MethodDescriptor => is_method_descriptor(text, is_old),
        }
    }
}

const SEPARATOR: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;
const NOT_IN_IDENTIFIER: u8 = 8;

/// What is special about each byte. Characters beyond ASCII are left to `has_only_letters`.
static CATEGORIES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 0x80 {
        table[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' => 0,
            b'.' | b';' | b'[' => SEPARATOR | NOT_IN_IDENTIFIER,
            b'/' => SLASH,
            b'<' | b'>' => ANGLE | NOT_IN_IDENTIFIER,
            _ => NOT_IN_IDENTIFIER,
        };
        byte += 1;
    }
    table
};

/// Whether each character that takes several bytes may stand where it does in a Java identifier.
fn has_only_letters(text: &[u8]) -> bool {
    use GeneralCategory::*;
    if text.is_ascii() {
        return true;
    }
    let mut characters = char::decode_utf16(mutf8::units(text)).enumerate();
    characters.all(|(position, character)| {
        character.is_ok_and(|character| match get_general_category(character) {
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => true,
            LetterNumber | CurrencySymbol | ConnectorPunctuation => true,
            DecimalNumber | SpacingMark | NonspacingMark | Format | Control => position > 0,
            _ => character == '/',
        })
    })
}

fn is_member_name(text: &[u8], is_old: bool, forbidden: u8) -> bool {
    let found = text.iter().fold(0, |found, &byte| found | CATEGORIES[usize::from(byte)]);
    let is_identifier = || found & NOT_IN_IDENTIFIER == 0 && !text[0].is_ascii_digit() && has_only_letters(text);
    !text.is_empty() && found & forbidden == 0 && (!is_old || is_identifier())
}

/// The length of the binary name with which `text` begins, if it does.
fn class_name_length(text: &[u8], is_old: bool) -> Option<usize> {
    let terminators = if is_old { NOT_IN_IDENTIFIER } else { SEPARATOR };
    let (mut length, mut previous, mut empty_segment) = (0, 0, 0);
    for &byte in text {
        let category = CATEGORIES[usize::from(byte)];
        if category & terminators != 0 {
            break;
        }
        empty_segment |= previous & category & SLASH;
        (length, previous) = (length + 1, category);
    }
    let first = *text[..length].first()?;
    let has_bad_end = if is_old {
        first.is_ascii_digit() || !has_only_letters(&text[..length])
    } else {
        first == b'/' || previous == SLASH
    };
    (empty_segment == 0 && !has_bad_end).then_some(length)
}

fn after_field_descriptor(text: &[u8], is_old: bool) -> Option<&[u8]> {
    let dimensions = Some(dimensions(text)).filter(|&count| count <= MAX_DIMENSIONS)?;
    match text[dimensions..].split_first()? {
        (b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z', rest) => Some(rest),
        (b'L', rest) => rest[class_name_length(rest, is_old)?..].strip_prefix(b";"),
        _ => None,
    }
}

fn is_method_descriptor(text: &[u8], is_old: bool) -> bool {
    let Some(mut rest) = text.strip_prefix(b"(") else { return false };
    while let Some(after) = after_field_descriptor(rest, is_old) {
        rest = after;
    }
    rest.strip_prefix(b")").is_some_and(|result| result == b"V" || after_field_descriptor(result, is_old) == Some(b""))
}

#[cfg(test)]
mod tests {
    use super::Grammar::{self, *};

    fn verdicts(grammar: Grammar, major: u16, good: &[&str], bad: &[&str]) {
        for text in good.iter().chain(bad) {
            assert_eq!(grammar.accepts(text.as_bytes(), major), good.contains(text), "{grammar:?} {text:?}");
        }
    }

    #[test]
    fn modern_names() {
        verdicts(ClassName, 52, &["a/B", "a-b", "[[I", "[La/B;", "<)>"], &["", "a.B", "/a", "a/", "a//b", "[V", "La;"]);
        verdicts(FieldName, 52, &["1 x", "<a>"], &["", "a/b", "a;", "a["]);
        verdicts(MethodName, 52, &["<init>", "<clinit>", "a-b"], &["<a>", "a>", "a.b"]);
    }

    #[test]
    fn old_names_are_identifiers() {
        verdicts(ClassName, 48, &["a/B$1", "é", "a/€١"], &["package-info", "1a", "a×", "١a"]);
        verdicts(MethodName, 48, &["<init>", "a_1"], &["a-b", "1a"]);
    }

    #[test]
    fn descriptors() {
        let (deepest, too_deep) = ("[".repeat(255) + "I", "[".repeat(256) + "I");
        verdicts(FieldDescriptor, 52, &["J", "La);", &deepest], &["", "V", "L;", "La", "II", "[", &too_deep]);
        verdicts(MethodDescriptor, 52, &["()V", "(I[La;)[J"], &["", "(", "()", "(V)V", "()VV", "I)V"]);
    }
}
