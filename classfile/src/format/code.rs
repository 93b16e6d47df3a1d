//! Checks the structure of a Code attribute. Its instructions are the verifier's business.

use smallvec::SmallVec;

use super::attributes::{Known, Owner};
use super::{Checked, Checker, Grammar, require, text};
use crate::class::version;
use crate::pool::tag;
use crate::reader::{Reader, u16_at};
use crate::{Code, FormatError, Kind};

/// What tells the rows of a local-variable table apart: start, length, name and slot.
type Variables = SmallVec<[[u16; 4]; 16]>;

impl<'a> Checker<'a> {
    pub(super) fn check_code(&mut self, body: &'a [u8], argument_slots: usize) -> Checked {
        let mut reader = Reader::new(body);
        skip_to_attributes(&mut reader).ok_or_else(FormatError::truncated)?;
        let code = Code::new(body);
        let length = code.bytecode.len() as u32;
        require!(self, (1..=u16::MAX.into()).contains(&length), "Invalid method Code length {length}");
        require!(self, argument_slots <= code.max_locals.into(), "Arguments can't fit into locals");
        for row in code.handlers() {
            require!(self, row.start < row.end && row.end <= length, "Illegal exception table range");
            require!(self, row.handler < length, "Illegal exception table handler");
            self.optional_entry(row.catch_type, tag::CLASS, "catch type")?;
        }
        let (mut variables, mut generic_variables) = (Variables::new(), Variables::new());
        let found = self.check_attributes(&mut reader, Owner::CODE, |checker, attribute, body| match attribute {
            Known::LineNumberTable => {
                let is_inside = |row: &[u8; 4]| u32::from(u16_at(row, 0)) < length;
                require!(
                    checker,
                    checker.rows(body, attribute)?.iter().all(is_inside),
                    "Invalid pc in LineNumberTable"
                );
                Ok(())
            }
            Known::LocalVariableTable => checker.check_variables(body, attribute, code, &mut variables),
            _ => checker.check_variables(body, attribute, code, &mut generic_variables),
        })?;
        self.check_length(reader.rest().is_empty(), Known::Code)?;
        if self.major >= version::JAVA_5 && found.contains(Known::LocalVariableTable) {
            self.check_distinct_variables(&mut variables, Known::LocalVariableTable)?;
            self.check_distinct_variables(&mut generic_variables, Known::LocalVariableTypeTable)?;
            for variable in &generic_variables {
                let (is_listed, name) = (variables.binary_search(variable).is_ok(), self.pool.utf8(variable[2]));
                require!(self, is_listed, "LVTT entry for '{}' does not match any LVT entry", text(name));
            }
        }
        Ok(())
    }

    fn check_variables(&mut self, body: &'a [u8], attribute: Known, code: Code, found: &mut Variables) -> Checked {
        for row in self.rows::<10>(body, attribute)? {
            let [start, length, name, descriptor, slot] = [0, 2, 4, 6, 8].map(|offset| u16_at(row, offset));
            require!(self, usize::from(start) < code.bytecode.len(), "Invalid pc {start} in {attribute:?}");
            let end = usize::from(start) + usize::from(length);
            require!(self, end <= code.bytecode.len(), "Invalid length {length} in {attribute:?}");
            self.spelled(name, Grammar::FieldName)?;
            let slots = if attribute == Known::LocalVariableTable {
                Kind::of_descriptor(self.spelled(descriptor, Grammar::FieldDescriptor)?).slots()
            } else {
                self.entry(descriptor, tag::UTF8, "generic signature")?;
                1
            };
            require!(
                self,
                usize::from(slot) + slots <= code.max_locals.into(),
                "Invalid index {slot} in {attribute:?}"
            );
            found.push([start, length, name, slot]);
        }
        Ok(())
    }

    /// Leaves `variables` sorted.
    fn check_distinct_variables(&self, variables: &mut Variables, attribute: Known) -> Checked {
        variables.sort_unstable();
        for pair in variables.windows(2) {
            let name = pair[0][2];
            require!(self, pair[0] != pair[1], "Duplicated {attribute:?} entry '{}'", text(self.pool.utf8(name)));
        }
        Ok(())
    }
}

fn skip_to_attributes(reader: &mut Reader) -> Option<()> {
    reader.take(4)?;
    let code_length = reader.u32()?;
    reader.take(code_length as usize)?;
    let handlers = reader.u16()?;
    reader.take(8 * usize::from(handlers)).map(drop)
}
