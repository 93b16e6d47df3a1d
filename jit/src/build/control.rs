//! Branches and switches, weighted and pruned by the profile.

use cranelift_codegen::ir::condcodes::IntCC;
use rjvm_classfile::{self as classfile, Switch};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::path::Path;
use super::{Builder, Ended, Step};
use crate::ir::{Op, Test, Value};
use crate::{Bci, Constant, ExitAction, SiteProfile};

/// Without counts, no number of branches makes a block rarer than this.
const MIN_GUESSED_FREQUENCY: f32 = 0.05;

/// The share of a way that was never taken, where it may not be pruned.
const UNSEEN_SHARE: f32 = 1e-4;

/// A way that was taken so few times out of so many is most likely one that sets something up, and is done with.
const FEW_TIMES: u32 = 3;
const MANY_TIMES: u64 = 100;
const START_UP_DISCOUNT: f32 = 0.1;
const MAX_SETTING_UP: u32 = 16;
const SETTING_UP_ODDS: u32 = 500;
const UNSET_ODDS: u32 = 16;
const HOT_LOOP: f32 = 20.0;

impl Builder<'_> {
    pub(super) fn conditional(&mut self, test: classfile::Condition, left: Value, right: Value, target: Bci) -> Step {
        let code = match test {
            classfile::Condition::Eq => IntCC::Equal,
            classfile::Condition::Ne => IntCC::NotEqual,
            classfile::Condition::Lt => IntCC::SignedLessThan,
            classfile::Condition::Ge => IntCC::SignedGreaterThanOrEqual,
            classfile::Condition::Gt => IntCC::SignedGreaterThan,
            classfile::Condition::Le => IntCC::SignedLessThanOrEqual,
        };
        let condition = self.compare_classes_of_mirrors(Condition::new(Test::Int(code), left, right));
        if let Some(holds) = self.decide(condition) {
            return self.jump(if holds { target } else { self.scope().next_bci });
        }
        let site = self.without_start_up(self.site(), condition);
        self.weigh_block(u64::from(site.taken) + u64::from(site.not_taken));
        let shares = self.shares(&site);
        let Some(mut paths) = self.split_for_test(condition) else { return self.fork(condition, target, &site) };
        if site.taken != 0 || site.not_taken != 0 {
            self.fit_frequencies(&mut paths, shares);
        }
        for (path, condition) in paths {
            self.path = path;
            let _ = self.fork(condition, target, &site);
        }
        Err(Ended)
    }

    /// Makes the paths that lead to a branch agree with how often it is taken and not. Its counts are this caller's own,
    /// where those that led to the paths may be a callee's, or guesses.
    fn fit_frequencies(&mut self, paths: &mut [(Path, Condition)], [taken, not_taken]: [f32; 2]) {
        let group = |(path, condition): &(Path, Condition)| {
            self.decide_in(*condition, path.block).map_or(2, |holds| usize::from(!holds))
        };
        let groups: SmallVec<[usize; 4]> = paths.iter().map(group).collect();
        let mut found = [0.0; 3];
        paths.iter().zip(&groups).for_each(|((path, _), &group)| found[group] += path.frequency);
        let mut wanted = [taken, not_taken, 0.0];
        if groups.contains(&2) {
            let decided = [taken.min(found[0]), not_taken.min(found[1])];
            wanted = [decided[0], decided[1], (taken + not_taken - decided[0] - decided[1]).max(found[2])];
        }
        for ((path, _), group) in paths.iter_mut().zip(groups).filter(|(_, group)| found[*group] > 0.0) {
            self.set_frequency(path, wanted[group] * (path.frequency / found[group]));
        }
    }

    /// The counts of a branch as they are likely to be from now on.
    fn without_start_up(&self, mut site: SiteProfile, condition: Condition) -> SiteProfile {
        // A `@Stable` field is set once, however often the library's own start found it unset.
        let is_test_for_unset = self.knowledge.set_once.contains(&condition.left)
            && self.graph.constant(condition.right) == Some(Constant::zero(self.graph.kind(condition.left)));
        match condition.test {
            Test::EQ if is_test_for_unset => site.taken = site.taken.min(site.not_taken / UNSET_ODDS + 1),
            Test::NE if is_test_for_unset => site.not_taken = site.not_taken.min(site.taken / UNSET_ODDS + 1),
            _ => {}
        }
        // In a hot loop, a way that was taken only a few times is worth the guess that it has set something up for
        // good. The test that ends a long loop looks the same. Each wrong guess halves what counts as few.
        if self.may_follow_hunch() && !self.scope().is_in_loop && self.scope().loop_frequency() >= HOT_LOOP {
            let few = (MAX_SETTING_UP >> self.root_profile.map_or(0, |profile| profile.deopts)).max(1);
            let is_setting_up = |count: u32, other: u32| count <= few && other >= count * SETTING_UP_ODDS;
            if is_setting_up(site.taken, site.not_taken) {
                site.taken = 0;
            } else if is_setting_up(site.not_taken, site.taken) {
                site.not_taken = 0;
            }
        }
        site
    }

    fn fork(&mut self, condition: Condition, target: Bci, site: &SiteProfile) -> Step {
        let (next, total) = (self.scope().next_bci, u64::from(site.taken) + u64::from(site.not_taken));
        if self.scope().speculates && (site.taken == 0 || site.not_taken == 0) {
            if total == 0 {
                return self.exit(ExitAction::Invalidate);
            }
            let (expected, to) = if site.taken == 0 { (condition.negated(), next) } else { (condition, target) };
            self.guard(expected, ExitAction::Invalidate)?;
            return self.jump(to);
        }
        if let Some(holds) = self.decide(condition) {
            return self.jump(if holds { target } else { next });
        }
        let [taken, not_taken] = self.shares(site);
        let other = self.branch_with_frequencies(condition, taken, not_taken);
        let _ = self.jump(target);
        self.path = other;
        self.jump(next)
    }

    pub(super) fn switch(&mut self, key: Value, switch: Switch) -> Step {
        if let Some(key) = self.graph.integer(key) {
            let case = switch.cases().find(|&(case, _)| i64::from(case) == key);
            return self.jump(case.map_or(switch.default(), |(_, target)| target));
        }
        if self.is_constant_on_each_path(key) {
            return self.for_each_source(key, |this, source| this.switch(source, switch));
        }
        // Each way on, as a target and a count. All the targets that are pruned are one way, which has no target.
        let mut ways = Vec::<(Option<Bci>, u32)>::new();
        let mut indices = FxHashMap::<Option<Bci>, u32>::default();
        let scope = self.scope();
        let mut way_to = |target: Bci| {
            indices.get(&Some(target)).copied().unwrap_or_else(|| {
                let count =
                    if scope.has_profile { self.answers.switch_count(scope.method, scope.bci, target) } else { 0 };
                let way = Some(target).filter(|_| count > 0 || !scope.speculates);
                let index = *indices.entry(way).or_insert_with(|| {
                    ways.push((way, count));
                    ways.len() as u32 - 1
                });
                indices.insert(Some(target), index);
                index
            })
        };
        let default = way_to(switch.default());
        let mut cases: Vec<_> = switch.cases().map(|(key, target)| (key, way_to(target))).collect();
        // Cranelift makes a jump table only of keys that follow one another, so small gaps are best kept filled.
        if !switch.is_table() || cases.iter().filter(|case| case.1 != default).count() < 4 {
            cases.retain(|case| case.1 != default);
        }
        let total = ways.iter().map(|way| u64::from(way.1)).sum();
        self.weigh_block(total);
        let frequencies: Vec<_> = ways.iter().map(|way| self.share(way.1, total, ways.len())).collect();
        let paths: Vec<_> = frequencies.into_iter().map(|frequency| self.offshoot(frequency)).collect();
        let successors: Vec<_> = paths.iter().map(|path| path.block).collect();
        self.terminate(Op::Switch(self.graph.switches.len() as u32), &[key], &successors);
        self.graph.switches.push(cases);
        for (path, (target, _)) in paths.into_iter().zip(ways) {
            self.path = path;
            let _ = match target {
                Some(target) => self.jump(target),
                None => self.exit(ExitAction::Invalidate),
            };
        }
        Err(Ended)
    }

    /// In a loop, the count of a branch tells the frequency better than the path that led to it.
    fn weigh_block(&mut self, count: u64) {
        if self.scope().is_in_loop && count > 0 {
            self.path.frequency = count as f32 * self.scope().count_weight;
            self.graph.blocks[self.path.block].frequency = self.path.frequency;
            self.scope_mut().hottest_loop = self.scope().hottest_loop.max(self.path.frequency);
        }
    }

    /// The way out of a loop is rare too, and is not.
    fn is_start_up(&self, count: u32, total: u64) -> bool {
        !self.scope().is_in_loop && (count == 1 && total >= 4 || count <= FEW_TIMES && total >= MANY_TIMES)
    }

    /// How often a conditional branch is taken, and how often not.
    fn shares(&self, site: &SiteProfile) -> [f32; 2] {
        let total = u64::from(site.taken) + u64::from(site.not_taken);
        [site.taken, site.not_taken].map(|count| self.share(count, total, 2))
    }

    /// The frequency of one of several ways on.
    fn share(&self, count: u32, total: u64, ways: usize) -> f32 {
        let frequency = self.path.frequency;
        match (count, total) {
            (_, 0) => (frequency / ways as f32).max(frequency.min(MIN_GUESSED_FREQUENCY)),
            (0, _) => frequency.min(1.0) * UNSEEN_SHARE,
            _ if self.is_start_up(count, total) => frequency * START_UP_DISCOUNT * count as f32 / total as f32,
            _ => frequency * count as f32 / total as f32,
        }
    }
}
