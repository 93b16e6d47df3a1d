//! The order of the items, and doing without jumps: by falling through, and by copying the little that they lead to.

use super::listing::{Item, Kind, dead_end};

/// The most items that are copied in place of one jump.
const MAX_COPIED: usize = 9;

/// Bounds the search for a loop's start.
const MAX_ROTATED: usize = 400;

/// Copies are added after the items that were there.
pub fn arrange(items: &mut Vec<Item>) -> Vec<usize> {
    let (mut order, mut dead_ends) = without_dead_ends(items);
    rotate_loops(items, &mut order);
    let usual = order.len();
    order.append(&mut dead_ends);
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
        let before = order[position.saturating_sub(1)];
        let copies = match items[before].kind {
            _ if positions[target] == next => Some(Vec::new()),
            Kind::Jump(Some(condition), other) if positions[other] == next && !items[index].is_label => {
                inverted.push((before, Kind::Jump(Some(condition ^ 1), target)));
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

/// The other items, and then the dead ends.
fn without_dead_ends(items: &[Item]) -> (Vec<usize>, Vec<usize>) {
    let (mut order, mut last, mut start) = (Vec::with_capacity(items.len()), Vec::new(), 0);
    for end in (0..items.len()).filter(|&index| !items[index].falls_through()) {
        let is_last = start != 0 && dead_end(items, start).is_some();
        (if is_last { &mut last } else { &mut order }).extend(start..=end);
        start = end + 1;
    }
    (order, last)
}

/// Where a loop's branches skip to the end of its turn, puts that end before its start. They then need no second jump.
fn rotate_loops(items: &mut Vec<Item>, order: &mut Vec<usize>) {
    let mut position = 0;
    while position < order.len() {
        if let Some((start, tail)) = skipped_to_tail(items, &order[..=position]) {
            let [enter, go_round] = [start, tail].map(|at| {
                items[order[at - 1]].falls_through().then(|| {
                    items.push(Item { kind: Kind::Jump(None, order[at]), ..Item::default() });
                    items.len() - 1
                })
            });
            let (turn, end) = (&order[start..tail], &order[tail..=position]);
            let rotated: Vec<_> = [enter.as_slice(), end, turn, go_round.as_slice()].concat();
            let next = start + rotated.len();
            order.splice(start..=position, rotated);
            position = next;
        } else {
            position += 1;
        }
    }
}

/// If the order ends in a loop's jump back, and a branch of that loop skips to the straight code before that jump, the
/// positions of the loop's start and of that code.
fn skipped_to_tail(items: &[Item], order: &[usize]) -> Option<(usize, usize)> {
    let (&last, before) = order.split_last()?;
    let Kind::Jump(None, header) = items[last].kind else { return None };
    let reach = if header < last { MAX_ROTATED } else { 0 };
    let mut turn = before.iter().rev().take(reach).take_while(|&&index| items[index].kind != Kind::Leave);
    let start = before.len() - turn.position(|&index| index == header)? - 1;
    let straight = before.iter().rposition(|&index| !matches!(items[index].kind, Kind::Plain | Kind::Access))? + 1;
    let is_skipped_to = |&tail: &usize| {
        let skips = |&index: &usize| matches!(items[index].kind, Kind::Jump(Some(_), to) if to == order[tail]);
        items[order[tail]].is_label && order[start..tail].iter().any(skips)
    };
    let tail = (straight.max(start)..order.len()).find(is_skipped_to)?;
    (start > 0).then_some((start, tail))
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
