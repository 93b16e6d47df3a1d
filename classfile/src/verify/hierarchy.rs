//! The questions about other classes that verification puts to the VM.

/// Answers in the namespace of the loader of the class being verified.
pub trait ClassHierarchy {
    /// A loaded class or interface.
    type Class: Copy + Eq + std::hash::Hash;
    /// Why a class could not be loaded.
    type Error;

    /// Loads, and never links, the class with this internal name, which is not that of an array. The name of the class
    /// being verified means that very class, even if it is hidden. It is called only where HotSpot would load too.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;

    fn name(&self, class: Self::Class) -> &[u8];

    fn is_interface(&self, class: Self::Class) -> bool;

    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    /// Looks a field or method (whose descriptor begins with `(`) up in `class`, which is a superclass of the class
    /// being verified, and in its supertypes. True if it is found, is protected, and is declared in another run-time
    /// package than that of the class being verified.
    fn is_protected_elsewhere(&self, class: Self::Class, name: &[u8], descriptor: &[u8]) -> bool;
}
