//! The names under which libraries export native methods (JNI specification, "Resolving Native Method Names").

use std::fmt::Write;

use rjvm_classfile::mutf8;

/// The short name, then the long one that tells overloads apart. Names that could be mistaken for others are left out.
pub fn symbol_names(class: &[u8], name: &[u8], descriptor: &[u8]) -> Vec<String> {
    let (Some(class), Some(name)) = (mangle(class), mangle(name)) else { return Vec::new() };
    let short = format!("Java_{class}_{name}");
    let parameters = descriptor[1..].split(|&byte| byte == b')').next().and_then(mangle);
    let long = parameters.map(|parameters| format!("{short}__{parameters}"));
    std::iter::once(short).chain(long).collect()
}

/// `None` if a digit from 0 to 3 would follow an underscore, where it would read as an escape.
fn mangle(text: &[u8]) -> Option<String> {
    let mut mangled = String::with_capacity(text.len());
    let mut starts_part = true;
    for unit in mutf8::units(text) {
        match u8::try_from(unit) {
            Ok(b'0'..=b'3') if starts_part => return None,
            Ok(byte) if byte.is_ascii_alphanumeric() => mangled.push(byte.into()),
            Ok(b'/') => mangled.push('_'),
            Ok(b'_') => mangled.push_str("_1"),
            Ok(b';') => mangled.push_str("_2"),
            Ok(b'[') => mangled.push_str("_3"),
            _ => write!(mangled, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(mangled)
}

#[cfg(test)]
mod tests {
    use super::symbol_names;

    #[test]
    fn escapes_what_c_cannot_spell() {
        let names = symbol_names(b"a/B$C", "run_é".as_bytes(), b"(I[Ljava/lang/String;)V");
        assert_eq!(names, ["Java_a_B_00024C_run_1_000e9", "Java_a_B_00024C_run_1_000e9__I_3Ljava_lang_String_2"]);
    }

    #[test]
    fn refuses_names_that_read_as_escapes() {
        assert!(symbol_names(b"a/1B", b"run", b"()V").is_empty());
        assert_eq!(symbol_names(b"A", b"run", b"(La/2B;)V"), ["Java_A_run"]);
    }
}
