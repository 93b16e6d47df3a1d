//! What the VM knows of a set of named modules, as plain data for a later run.

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::{Audience, Descriptor, Module};
use crate::metadata::Symbol;

/// Other modules are named by their positions in the set.
#[derive(Serialize, Deserialize)]
pub struct ModuleRecord<'a> {
    name: &'a [u8],
    version: Option<&'a [u8]>,
    is_open: bool,
    packages: Vec<&'a [u8]>,
    /// `None` is every unnamed module.
    reads: Vec<Option<usize>>,
    /// By the package's position.
    exports: Vec<(usize, Recipient)>,
}

#[derive(Serialize, Deserialize)]
enum Recipient {
    Everyone,
    AllUnnamed,
    Only(usize),
}

impl ModuleRecord<'_> {
    /// `None` if the module knows of one outside the set.
    pub fn of(module: Module, version: Option<Symbol>, set: &[Module]) -> Option<Self> {
        let position = |wanted: Module| set.iter().position(|&other| other == wanted);
        let mut reads: Vec<_> =
            module.reads.read().iter().map(|&read| position(read).map(Some)).collect::<Option<_>>()?;
        reads.extend(module.reads_all_unnamed.load(Ordering::Acquire).then_some(None));
        let (mut packages, mut exports) = (Vec::new(), Vec::new());
        for (name, package) in module.loader.packages.read().iter().filter(|(_, package)| package.module == module) {
            for &audience in &package.audience {
                let recipient = match audience {
                    Audience::Everyone => Recipient::Everyone,
                    Audience::AllUnnamed => Recipient::AllUnnamed,
                    Audience::Only(other) => Recipient::Only(position(other)?),
                };
                exports.push((packages.len(), recipient));
            }
            packages.push(name.bytes());
        }
        let (name, version) = (module.name?.bytes(), version.map(Symbol::bytes));
        Some(Self { name, version, is_open: module.is_open, packages, reads, exports })
    }

    pub fn descriptor(&self) -> Descriptor {
        let packages = self.packages.iter().map(Symbol::new).collect();
        Descriptor {
            name: Symbol::new(self.name),
            version: self.version.map(Symbol::new),
            is_open: self.is_open,
            packages,
        }
    }

    /// Gives the module its reads and exports, once the whole set is defined.
    pub fn connect(&self, module: Module, set: &[Module]) {
        self.reads.iter().for_each(|read| module.add_reads(read.map(|position| set[position])));
        for (package, recipient) in &self.exports {
            let audience = match *recipient {
                Recipient::Everyone => Audience::Everyone,
                Recipient::AllUnnamed => Audience::AllUnnamed,
                Recipient::Only(position) => Audience::Only(set[position]),
            };
            module.add_exports(Symbol::new(self.packages[*package]), audience);
        }
    }
}
