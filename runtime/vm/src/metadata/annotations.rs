//! The JDK's annotations that speak to the VM.

use rjvm_classfile::Attributes;

/// A set of them. They count only in the JDK's own classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Annotations(pub(super) u16);

impl Annotations {
    pub const CALLER_SENSITIVE: Self = Self(1);
    pub const FORCE_INLINE: Self = Self(1 << 1);
    pub const DONT_INLINE: Self = Self(1 << 2);
    pub const HIDDEN: Self = Self(1 << 3);
    pub const LAMBDA_FORM: Self = Self(1 << 4);
    pub const RESERVED_STACK_ACCESS: Self = Self(1 << 5);
    pub const STABLE: Self = Self(1 << 6);
    pub const INTRINSIC_CANDIDATE: Self = Self(1 << 7);
    pub const SCOPED: Self = Self(1 << 8);
    pub const CHANGES_CURRENT_THREAD: Self = Self(1 << 9);
    pub const CONTENDED: Self = Self(1 << 10);
    /// Tells a set that was read and is empty from one that was never read.
    pub(super) const READ: Self = Self(1 << 15);

    pub(crate) fn read(attributes: Attributes<'_>) -> Self {
        Self(attributes.annotation_types().fold(0, |set, descriptor| set | Self::named(descriptor).0))
    }

    fn named(descriptor: &[u8]) -> Self {
        match descriptor {
            b"Ljdk/internal/reflect/CallerSensitive;" => Self::CALLER_SENSITIVE,
            b"Ljdk/internal/vm/annotation/ForceInline;" => Self::FORCE_INLINE,
            b"Ljdk/internal/vm/annotation/DontInline;" => Self::DONT_INLINE,
            b"Ljdk/internal/vm/annotation/Hidden;" => Self::HIDDEN,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => Self::LAMBDA_FORM,
            b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Self::RESERVED_STACK_ACCESS,
            b"Ljdk/internal/vm/annotation/Stable;" => Self::STABLE,
            b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => Self::INTRINSIC_CANDIDATE,
            b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Self::SCOPED,
            b"Ljdk/internal/vm/annotation/ChangesCurrentThread;" => Self::CHANGES_CURRENT_THREAD,
            b"Ljdk/internal/vm/annotation/Contended;" => Self::CONTENDED,
            _ => Self(0),
        }
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
