//! Where each field lies. It depends only on the class's own fields, with `@Contended` in the JDK, and its superclass's.

use rjvm_classfile::BasicType;
use rjvm_heap::ReferenceRun;

use crate::metadata::FieldData;

/// Two cache lines, as processors fetch them in pairs.
const PADDING: u32 = 128;

/// Fields that the VM adds to the JDK's classes, unless a release declares them itself.
pub(super) fn injected_fields(class: &[u8]) -> &'static [(&'static str, &'static str)] {
    match class {
        b"java/lang/Class" => &[
            ("vmClass", "I"),
            ("protectionDomain", "Ljava/security/ProtectionDomain;"),
            ("signers", "[Ljava/lang/Object;"),
        ],
        b"java/lang/ClassLoader" => &[("vmLoader", "I"), ("vmCohort", "Ljava/lang/Object;")],
        b"java/lang/Module" => &[("vmModule", "I")],
        b"java/lang/StackFrameInfo" => &[("vmBody", "I"), ("vmAnchor", "Ljava/lang/Object;")],
        b"java/lang/invoke/MemberName" => &[("vmtarget", "I")],
        b"java/lang/invoke/ResolvedMethodName" => &[("vmtarget", "I")],
        b"jdk/internal/vm/StackChunk" => &[("vmWords", "[J"), ("vmReferences", "[Ljava/lang/Object;")],
        _ => &[],
    }
}

/// Gives the fields their offsets from `start` on, and returns where they end.
pub(super) fn place_fields<'a>(start: u32, fields: impl Iterator<Item = &'a mut FieldData>) -> u32 {
    place(start, fields.map(|field| (field.basic_type, &mut field.offset)))
}

/// As [`place_fields`], but what is `@Contended` gets cache lines of its own: the whole object, or the marked fields
/// together. No class of the JDK has two groups of them.
pub(super) fn place_apart<'a>(
    start: u32,
    fields: impl Iterator<Item = &'a mut FieldData>,
    is_class_contended: bool,
    is_contended: impl Fn(&FieldData) -> bool,
) -> u32 {
    let padding = |is_needed: bool| if is_needed { PADDING } else { 0 };
    let mut apart = Vec::new();
    let usual = fields.filter_map(|field| {
        if is_contended(field) {
            apart.push(field);
            return None;
        }
        Some(field)
    });
    let end = place_fields(start + padding(is_class_contended), usual);
    if apart.is_empty() {
        end + padding(is_class_contended)
    } else {
        place_fields(end + PADDING, apart.into_iter()) + PADDING
    }
}

/// Gives each of the `(type, offset)` pairs an offset from `start` on, and returns where they end.
///
/// It always places the largest field that is aligned where it stands, which leaves few gaps and keeps references
/// together.
fn place<'a>(start: u32, fields: impl Iterator<Item = (BasicType, &'a mut u32)>) -> u32 {
    const SIZES: [u32; 5] = [8, 4, 4, 2, 1];
    let mut groups: [Vec<&mut u32>; 5] = Default::default();
    for (basic_type, offset) in fields {
        let group = match (basic_type, basic_type.size()) {
            (BasicType::Reference, _) => 1,
            (_, 8) => 0,
            (_, 4) => 2,
            (_, 2) => 3,
            _ => 4,
        };
        groups[group].push(offset);
    }
    let mut groups = groups.map(Vec::into_iter);
    let mut end = start;
    while groups.iter().any(|group| group.len() > 0) {
        let next = groups
            .iter_mut()
            .zip(SIZES)
            .filter(|&(_, size)| end.is_multiple_of(size))
            .find_map(|(group, size)| Some((group.next()?, size)));
        end += next.map_or(1, |(offset, size)| {
            *offset = end;
            size
        });
    }
    end
}

/// The superclass's runs of references, extended by references at these offsets.
pub(super) fn reference_runs(inherited: &[ReferenceRun], offsets: impl Iterator<Item = u32>) -> Vec<ReferenceRun> {
    let mut runs = inherited.to_vec();
    let mut offsets: Vec<u32> = offsets.collect();
    offsets.sort_unstable();
    for offset in offsets {
        match runs.last_mut() {
            Some(run) if run.offset + 4 * run.count == offset => run.count += 1,
            _ => runs.push(ReferenceRun { offset, count: 1 }),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(start: u32, types: &[BasicType]) -> (Vec<u32>, u32) {
        let mut offsets = vec![0; types.len()];
        let end = place(start, types.iter().copied().zip(&mut offsets));
        (offsets, end)
    }

    #[test]
    fn large_fields_come_first_and_references_stay_together() {
        use BasicType::*;
        assert_eq!(offsets(8, &[Byte, Reference, Long, Int, Reference]), (vec![28, 16, 8, 24, 20], 29));
    }

    #[test]
    fn small_fields_fill_the_gap_after_the_superclass() {
        use BasicType::*;
        assert_eq!(offsets(9, &[Double, Short, Boolean, Int]), (vec![16, 10, 9, 12], 24));
        assert_eq!(offsets(9, &[Long]), (vec![16], 24));
    }
}
