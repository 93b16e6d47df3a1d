//! Class files: parsing, instructions, frame types and verification.
//!
//! Everything here is a view over the bytes of a class. Names and strings are `&[u8]` in modified UTF-8.

#![forbid(unsafe_code)]

mod access;
mod annotations;
mod attributes;
mod bit_set;
mod class;
mod code;
mod coverage;
mod dataflow;
mod decode;
mod descriptor;
mod effects;
mod flow;
mod format;
mod frame;
mod graph;
mod instruction;
mod liveness;
pub mod mutf8;
mod null_access;
mod pool;
mod pool_index;
mod reader;
mod saved_frames;
mod shared_array;
mod stack_map;
mod subroutines;
mod types;
mod verify;
pub mod writer;

pub use access::Access;
pub use annotations::renumber_annotations;
pub use attributes::{
    Attribute, Attributes, BootstrapMethod, EnclosingMethod, Indices, InnerClass, MethodParameter, RecordComponent,
};
pub use bit_set::BitSet;
pub use class::{ClassFile, FormatError, Member, ParseOptions};
pub use code::{Code, Handler, Instructions};
pub use descriptor::{
    MAX_DIMENSIONS, MethodDescriptor, Parameters, dimensions, element_class, external_class_name, external_name,
};
pub use flow::Flow;
pub use frame::{Frame, KindCursor, KindFrame, MethodBody};
pub use graph::Block;
pub use instruction::{BinaryOp, Condition, Instruction, InvokeKind, NanIs, Shuffle, StackOp, Switch};
pub use liveness::Liveness;
pub use null_access::describe_null_access;
pub use pool::{Constant, ConstantPool, DynamicRef, MemberRef, ReferenceKind};
pub use saved_frames::Cursor;
pub use subroutines::{SubroutineError, inline_subroutines};
pub use types::{BasicType, Kind};
pub use verify::{ClassHierarchy, VerifyFailure, WELL_KNOWN_CLASSES, verify};
