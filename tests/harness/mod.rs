//! The parts of the harness that compares Java programs with HotSpot.

pub mod javac;
pub mod mode;
pub mod oracle;
pub mod program;
pub mod report;
