//! A method's profile over all the runs so far.
//!
//! Cached code gathers no profile, and what the interpreter has seen of such a method in this run is too little to go by.

use rjvm_classfile::Instruction;
use rjvm_jit_compiler::{Bci, SiteProfile};
use serde::{Deserialize, Serialize};

use super::member::key_of_method;
use super::version::Version;
use crate::cache::{self, Key, Kind};
use crate::compiled::{policy, renewal};
use crate::interpreter::Body;
use crate::metadata::{Class, Method};

/// This many calls are a profile of their own.
const ENOUGH_CALLS: u32 = 400;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::compiled) struct Profile {
    version: Option<Version>,
    pub invocations: u32,
    /// By position. Instructions that have nothing to tell are left out.
    sites: Vec<Site>,
    /// A switch, a target and a count.
    switches: Vec<(Bci, Bci, u32)>,
    entered_handlers: Vec<Bci>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Site {
    bci: Bci,
    taken: u32,
    not_taken: u32,
    classes: Vec<(Key, u32)>,
    other_classes: u32,
    reached: bool,
    null_seen: bool,
    threw: bool,
}

impl Site {
    fn add(&mut self, live: SiteProfile<Class>, calls: [u32; 2]) {
        self.taken = self.taken.saturating_add(live.taken);
        self.not_taken = self.not_taken.saturating_add(live.not_taken);
        self.other_classes = self.other_classes.saturating_add(live.other_classes);
        self.reached |= live.reached;
        self.null_seen |= live.null_seen;
        self.threw |= live.threw;
        // The only class of a site is not counted: it came about as often as the method was called.
        let is_alone = live.classes[1].is_none() && live.other_classes == 0;
        for (class, count) in live.classes.into_iter().flatten() {
            let row = self.classes.iter().position(|row| Some(row.0) == class.key());
            if let [(_, only @ 1)] = &mut self.classes[..]
                && row.is_none()
            {
                *only = calls[0].max(1);
            }
            let count =
                if is_alone && self.classes.len() > usize::from(row.is_some()) { calls[1].max(1) } else { count };
            match (row, class.key()) {
                (Some(_), _) if is_alone && self.classes.len() == 1 => {}
                (Some(row), _) => self.classes[row].1 = self.classes[row].1.saturating_add(count),
                (None, Some(key)) => self.classes.push((key, count)),
                (None, None) => self.other_classes = self.other_classes.saturating_add(count),
            }
        }
        self.classes.sort_by_key(|row| std::cmp::Reverse(row.1));
        for (_, count) in self.classes.split_off(SiteProfile::CLASSES.min(self.classes.len())) {
            self.other_classes = self.other_classes.saturating_add(count);
        }
    }
}

impl Profile {
    /// The saved one with this run's counts. `None` if the body's own says all that is known.
    pub fn of(method: Method) -> Option<Profile> {
        let body = method.existing_body();
        if renewal::has_happened() && body.is_some_and(|body| policy::interpreted_heat(body) >= ENOUGH_CALLS) {
            return None;
        }
        let mut profile = Profile::saved(method)?;
        body.into_iter().for_each(|body| profile.add(body));
        Some(profile)
    }

    fn saved(method: Method) -> Option<Profile> {
        let profile: Profile = postcard::from_bytes(cache::find(Kind::Profile, key_of_method(method)?)?).ok()?;
        profile.version.is_none_or(|version| version.is_that_of(method)).then_some(profile)
    }

    pub(super) fn save(body: Body) {
        let Some(key) = key_of_method(body.method) else { return };
        let mut profile = Profile::saved(body.method).unwrap_or_default();
        let (findings, invocations) = (profile.findings(), profile.invocations);
        profile.add(body);
        // A run that has learnt nothing writes nothing.
        if profile.findings() != findings || invocations < ENOUGH_CALLS.min(profile.invocations / 2) {
            profile.version = Version::of(body.method);
            cache::save(Kind::Profile, key, postcard::to_stdvec(&profile).expect("a vector has room"));
        }
    }

    /// How many different things have happened.
    fn findings(&self) -> usize {
        let of_site = |it: &Site| {
            let facts = [it.taken != 0, it.not_taken != 0, it.other_classes != 0, it.reached, it.null_seen, it.threw];
            it.classes.len() + facts.into_iter().filter(|&fact| fact).count()
        };
        self.sites.iter().map(of_site).sum::<usize>() + self.switches.len() + self.entered_handlers.len()
    }

    fn add(&mut self, body: Body) {
        let Some(code) = body.code() else { return };
        let calls = [self.invocations, body.profiled_calls()];
        self.invocations = calls[0].saturating_add(calls[1]);
        let mut saved = std::mem::take(&mut self.sites).into_iter().peekable();
        for (bci, live) in body.site_profiles() {
            let blank = Site { bci, ..Site::default() };
            let mut site = saved.next_if(|site| site.bci == bci).unwrap_or_else(|| blank.clone());
            site.add(live, calls);
            self.sites.extend(Some(site).filter(|site| *site != blank));
            if let (Instruction::Switch(_), _) = code.decode(bci) {
                let switch = code.switch(bci);
                let targets = switch.cases().map(|(_, target)| target).chain([switch.default()]);
                let counts = targets.zip(body.case_counts(bci)).filter(|&(_, count)| count != 0);
                self.switches.extend(counts.map(|(target, count)| (bci, target, count)));
            }
        }
        self.switches.sort_unstable();
        self.switches.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 = kept.2.saturating_add(if is_same { next.2 } else { 0 });
            is_same
        });
        self.entered_handlers.extend(body.reached_handlers());
        self.entered_handlers.sort_unstable();
        self.entered_handlers.dedup();
    }

    /// A class that is not loaded counts among the others.
    pub fn site(&self, bci: Bci) -> SiteProfile<Class> {
        let Ok(index) = self.sites.binary_search_by_key(&bci, |site| site.bci) else { return Default::default() };
        let Site { taken, not_taken, ref classes, mut other_classes, reached, null_seen, threw, .. } =
            self.sites[index];
        let mut rows = classes.iter().filter_map(|&(key, count)| {
            let class = cache::class_with(key);
            other_classes = other_classes.saturating_add(if class.is_none() { count } else { 0 });
            Some((class?, count))
        });
        let classes = std::array::from_fn(|_| rows.next());
        SiteProfile { taken, not_taken, reached, classes, other_classes, null_seen, threw }
    }

    pub fn switch_count(&self, bci: Bci, target: Bci) -> u32 {
        self.switches.binary_search_by_key(&(bci, target), |it| (it.0, it.1)).map_or(0, |index| self.switches[index].2)
    }

    pub fn handler_entered(&self, handler: Bci) -> bool {
        self.entered_handlers.contains(&handler)
    }
}
