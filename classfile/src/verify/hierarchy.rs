//! The questions about other classes that verification puts to the VM.

/// Answers in the namespace of the loader of the class being verified, loading (never linking) as needed.
///
/// Names are internal names of classes or interfaces, never of arrays. The name of the class being verified means
/// that very class, even if it is hidden. A question is asked only where HotSpot would load the classes it names.
pub trait ClassHierarchy {
    /// Why a class could not be loaded.
    type Error;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Self::Error>;

    /// Whether `ancestor` is `name` or one of its superclasses.
    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, Self::Error>;

    /// The names of all superclasses of `name`, from its direct one up to `java/lang/Object`.
    fn superclasses(&mut self, name: &[u8]) -> Result<Vec<Vec<u8>>, Self::Error>;

    /// Looks a field or method (whose descriptor begins with `(`) up in `class`, which is a superclass of the class
    /// being verified, and in its supertypes. True if it is found, is protected, and is declared in another run-time
    /// package than that of the class being verified.
    fn is_protected_elsewhere(&mut self, class: &[u8], name: &[u8], descriptor: &[u8]) -> Result<bool, Self::Error>;
}
