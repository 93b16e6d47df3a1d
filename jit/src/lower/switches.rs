//! Switches: a search that comes to the likely cases first, with tables where there are many.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as cl, InstBuilder};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};

use super::Lowering;
use crate::ir::{SwitchCases, Value};
use crate::x86_64::TABLE_LOCATION;

/// A run is tested for on its own if it has this share of what is left.
const LIKELY_SHARE: f32 = 0.4;

/// Fewer runs than this are told apart sooner by comparisons than by an indirect jump.
const MIN_TABLE_RUNS: usize = 12;

/// A table has at most this many entries for each run.
const MAX_TABLE_SPREAD: i64 = 6;

/// Keys that follow one another and lead the same way.
#[derive(Clone, Copy)]
struct Run {
    first: i64,
    last: i64,
    /// An index among the successors.
    way: usize,
    frequency: f32,
}

impl Lowering<'_> {
    pub(super) fn switch(&mut self, key: Value, cases: &SwitchCases) {
        let (graph, key) = (self.graph, self.value(key));
        let successors = &graph.blocks[self.block].successors;
        let targets: Vec<_> = successors.iter().map(|&successor| self.successor(successor)).collect();
        let (mut runs, mut counts) = (runs_of(cases), vec![0.0; targets.len()]);
        runs.iter().for_each(|run| counts[run.way] += 1.0);
        runs.iter_mut().for_each(|run| run.frequency = graph.blocks[successors[run.way]].frequency / counts[run.way]);
        // Without this floor, cases that were never seen would make the search a chain.
        let floor = runs.iter().map(|run| run.frequency).sum::<f32>() / (16 * runs.len()) as f32;
        runs.iter_mut().for_each(|run| run.frequency += floor + f32::MIN_POSITIVE);
        self.search(key, runs, &targets);
    }

    /// The key is in one of the runs, which are sorted.
    fn search(&mut self, key: cl::Value, mut runs: Vec<Run>, targets: &[cl::Block]) {
        if runs.iter().all(|run| run.way == runs[0].way) {
            self.cursor.ins().jump(targets[runs[0].way], &[]);
            return;
        }
        let total: f32 = runs.iter().map(|run| run.frequency).sum();
        let spread = || runs[runs.len() - 2].last - runs[1].first;
        if let Some(likely) = runs.iter().position(|run| run.frequency >= LIKELY_SHARE * total) {
            let run = runs.remove(likely);
            let matches = if run.first == run.last {
                self.cursor.ins().icmp_imm_s(IntCC::Equal, key, run.first)
            } else {
                let offset = self.cursor.ins().iadd_imm_s(key, i64::from((run.first as i32).wrapping_neg()));
                self.cursor.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, offset, run.last - run.first)
            };
            self.leave_if(matches, targets[run.way], &[]);
            self.search(key, runs, targets);
        } else if runs.len() >= MIN_TABLE_RUNS && spread() <= MAX_TABLE_SPREAD * runs.len() as i64 {
            self.table(key, &runs, targets);
        } else {
            let mut so_far = 0.0;
            let is_past_half = |run: &Run| {
                so_far += run.frequency;
                2.0 * so_far - run.frequency > total
            };
            let middle = runs.iter().position(is_past_half).unwrap_or(0).clamp(1, runs.len() - 1);
            let (upper, upper_block) = (runs.split_off(middle), self.new_block(false));
            let is_upper = self.cursor.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, key, upper[0].first);
            self.leave_if(is_upper, upper_block, &[]);
            self.search(key, runs, targets);
            self.cursor.goto_bottom(upper_block);
            self.search(key, upper, targets);
        }
    }

    /// The runs at the two ends, which may be very long, are left out of the table.
    fn table(&mut self, key: cl::Value, runs: &[Run], targets: &[cl::Block]) {
        let (lowest, inner, highest) = (runs[0], &runs[1..runs.len() - 1], runs[runs.len() - 1]);
        let (mut switch, mut entries) = (Switch::new(), 0);
        for run in inner {
            // A gap is a run that has been tested for already.
            while inner[0].first + entries <= run.last {
                switch.set_entry(entries as u128, targets[run.way]);
                entries += 1;
            }
        }
        let offset = self.cursor.ins().iadd_imm_s(key, i64::from((inner[0].first as i32).wrapping_neg()));
        let (current, outside) =
            (self.cursor.current_block().expect("the cursor is in a block"), self.new_block(false));
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(self.cursor.func, &mut context);
        builder.switch_to_block(current);
        builder.set_srcloc(cl::SourceLoc::new(TABLE_LOCATION));
        switch.emit(&mut builder, offset, outside);
        builder.switch_to_block(outside);
        let is_low = builder.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, key, lowest.last);
        builder.ins().brif(is_low, targets[lowest.way], &[], targets[highest.way], &[]);
        builder.seal_all_blocks();
        builder.finalize(self.frontend);
    }
}

/// Covers every int, in order.
fn runs_of(cases: &SwitchCases) -> Vec<Run> {
    let mut sorted = cases.clone();
    sorted.sort_unstable();
    let mut runs = Vec::<Run>::new();
    let mut extend_to = |last: i64, way: usize| match runs.last_mut() {
        Some(run) if run.way == way || run.last == last => run.last = last,
        None if last < i64::from(i32::MIN) => {}
        run => {
            let first = run.map_or(i64::from(i32::MIN), |run| run.last + 1);
            runs.push(Run { first, last, way, frequency: 0.0 });
        }
    };
    for (key, way) in sorted {
        extend_to(i64::from(key) - 1, 0);
        extend_to(key.into(), way as usize);
    }
    extend_to(i32::MAX.into(), 0);
    runs
}
