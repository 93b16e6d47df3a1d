//! The order of the items, and doing without jumps: by falling through, and by copying the little that they lead to.

use super::listing::{Item, Kind, dead_end};

/// The most items that are copied in place of one jump.
const MAX_COPIED: usize = 9;

/// Copies are added after the items that were there.
pub fn arrange(items: &mut Vec<Item>) -> Vec<usize> {
    let (order, usual) = with_dead_ends_last(items);
    let positions = positions_in(&order);
    let mut arranged = Vec::with_capacity(order.len());
    // Changed only at the end, so that every copy is of the code as it was.
    let (mut replaced, mut inverted) = (Vec::new(), Vec::new());
    // The code before this position is parted from what follows by a return. Cold paths jump back across one.
    let mut last_return = 0;
    for (position, &index) in order.iter().enumerate() {
        arranged.push(index);
        let next = position + 1;
        let Kind::Jump(None, target) = items[index].kind else {
            last_return = if items[index].kind == Kind::Leave { position } else { last_return };
            continue;
        };
        let copies = match items[index.saturating_sub(1)].kind {
            _ if positions[target] == next => Some(Vec::new()),
            Kind::Jump(Some(condition), other) if positions[other] == next && !items[index].is_label => {
                inverted.push((index - 1, Kind::Jump(Some(condition ^ 1), target)));
                Some(Vec::new())
            }
            _ if next >= usual => None,
            _ if positions[target] > position => short_way_on(items, target, |to| positions[to] <= position),
            _ if positions[target] >= last_return => loop_test(items, target..index, order[next]),
            _ => None,
        };
        if let Some(copies) = copies {
            replaced.push(index);
            arranged.extend(items.len()..items.len() + copies.len());
            items.extend(copies);
        }
    }
    replaced.into_iter().for_each(|index| items[index].remove());
    inverted.into_iter().for_each(|(index, kind)| items[index].kind = kind);
    arranged
}

pub fn positions_in(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &index)| positions[index] = position);
    positions
}

/// Also counts the items before the dead ends.
fn with_dead_ends_last(items: &[Item]) -> (Vec<usize>, usize) {
    let (mut order, mut last, mut start) = (Vec::with_capacity(items.len()), Vec::new(), 0);
    for end in (0..items.len()).filter(|&index| !items[index].falls_through()) {
        let is_last = start != 0 && dead_end(items, start).is_some();
        (if is_last { &mut last } else { &mut order }).extend(start..=end);
        start = end + 1;
    }
    let usual = order.len();
    order.append(&mut last);
    (order, usual)
}

/// The items from `start` on that can be copied. A call cannot, as it has a record.
fn copyable(items: &[Item], start: usize) -> impl Iterator<Item = (usize, &Item)> {
    let can_be_copied = |(_, item): &(usize, &Item)| matches!(item.kind, Kind::Plain | Kind::Access | Kind::Jump(..));
    (start..).zip(&items[start..]).filter(|(_, item)| !item.is_removed()).take(MAX_COPIED).take_while(can_be_copied)
}

fn copy(items: &[Item]) -> Vec<Item> {
    items.iter().filter(|item| !item.is_removed()).cloned().collect()
}

/// The end of a loop's turn, if it is short and starts here.
fn short_way_on(items: &[Item], start: usize, is_behind: impl Fn(usize) -> bool) -> Option<Vec<Item>> {
    let (end, last) = copyable(items, start).find(|(_, item)| matches!(item.kind, Kind::Jump(..)))?;
    matches!(last.kind, Kind::Jump(None, header) if is_behind(header)).then(|| copy(&items[start..=end]))
}

/// The start of a loop up to its jump to `exit`, turned round to stay in the loop and to fall through to the exit.
fn loop_test(items: &[Item], body: std::ops::Range<usize>, exit: usize) -> Option<Vec<Item>> {
    let mut start = copyable(items, body.start).take_while(|(index, item)| *index < body.end && item.falls_through());
    let (end, condition) = start.find_map(|(index, item)| match item.kind {
        Kind::Jump(Some(condition), target) if target == exit => Some((index, condition)),
        _ => None,
    })?;
    let mut copies = copy(&items[body.start..=end]);
    copies.last_mut()?.kind = Kind::Jump(Some(condition ^ 1), end + 1);
    Some(copies)
}
