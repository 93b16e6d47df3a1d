//! The inner loops of the Java class library, with vector instructions chosen at run time.
//!
//! The kernels are safe functions on slices, and know nothing of Java. The `adapters` give them the parameters and
//! the checks of the JDK's methods, and [`TABLE`] says which method each stands for. [`leaf`] has the glue.
//!
//! Java threads may change an array while a kernel works on it. A kernel may then give any result, but it never
//! relies on reading the same value twice to stay within bounds.

mod adapters;
mod aes;
mod base64;
mod big_integer;
mod blocks;
mod chacha20;
mod checksum;
mod cpu;
mod ghash;
mod hash;
pub mod leaf;
mod math;
mod object;
mod poly1305;
mod sort;
mod table;
mod text;

pub use object::{Host, install};
pub use table::TABLE;
pub use text::prefix_below;
