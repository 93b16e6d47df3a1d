//! The virtual machine: loaders, linking, threads, interpreter and tiering.

pub mod options;
