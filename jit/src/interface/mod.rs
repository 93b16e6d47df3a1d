//! Everything that the VM and the compiler agree on: what goes into a compilation, and what comes out.

mod answers;
mod code;
mod fact;
mod helper;
mod ids;
mod intrinsic;
mod layout;
mod profile;
mod renaming;
mod request;
mod safepoint;

pub use answers::{Answers, ArrayInfo, CallInfo, ClassInfo, Dispatch, FieldInfo, HandleLayout, MethodInfo};
pub use code::{CallSite, CompiledCode, Displacement, Relocation, SavedRegister, Symbol};
pub use fact::{ConstantSource, Fact};
pub use helper::{ExitAction, Helper, HelperClass, ImplicitException};
pub use ids::{Bci, ClassId, Constant, FieldId, MethodId, ObjectId};
pub use intrinsic::{Effect, Intrinsic, LeafInfo, Ordering, UnsafeOperation};
pub use layout::{
    ALLOCATION_PREFETCH_DISTANCE, ClassLayout, Layout, MAX_YOUNG_ARRAY_LENGTH, NULL_PAGE_SIZE, ThreadLayout,
};
pub use profile::{MethodProfile, SiteProfile};
pub use renaming::Renaming;
pub use request::{CompileError, HOT_CALLS, MAX_FRAME_SIZE, MAX_IR_VALUES, Request, TURNS_PER_CALL};
pub use safepoint::{
    Frame, FrameValue, Location, OnException, Resume, Safepoint, SafepointTable, Shape, VirtualObject,
};

pub use layout::object::lowest_cached_box;

pub(crate) use layout::object;
pub(crate) use safepoint::{FrameHeader, RawLocation, SafepointWriter};
