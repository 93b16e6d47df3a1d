//! The table of the JDK methods that the compiler expands itself, and what it is told of those that have leaves.

use rjvm_classfile::BasicType;

/// A method whose meaning the compiler knows. The VM keeps what [`Intrinsic::find`] returns, and hands it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    GetClass,
    HashCode,
    IdentityHashCode,
    Clone,
    /// It registers an object that has a finalizer, so the VM must not have it compiled.
    ObjectConstructor,
    ArrayCopy,
    /// `Arrays.fill` of a primitive type. Only the shortest fills are expanded.
    Fill,
    NewArray,
    ArrayLength,
    AllocateInstance,
    /// Compares the `byte[]`s of two strings.
    BytesEqual,
    /// Orders those of two Latin-1 strings.
    BytesOrder,
    CharsToBytes,
    CallerClass,
    CurrentThread,
    CurrentCarrierThread,
    IsInstance,
    IsAssignableFrom,
    Cast,
    IsArray,
    IsInterface,
    IsPrimitive,
    RefersTo,
    PhantomRefersTo,
    Referent,
    CheckIndex,
    GetChar,
    PutChar,
    /// Reinterprets a float as an int, a double as a long, or the reverse.
    BitCast,
    Sqrt,
    /// Only a square is expanded.
    Pow,
    Abs,
    Min,
    Max,
    Fma,
    Floor,
    Ceil,
    Rint,
    /// Of two longs. The bytecode of the other exact operations is as good as any expansion.
    MultiplyExact,
    MultiplyHigh,
    UnsignedMultiplyHigh,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
    RotateLeft,
    RotateRight,
    Unsafe(UnsafeOperation, BasicType),
    /// Orders everything but a store with a later load.
    LightFence,
    FullFence,
    IsCompileConstant,
    /// `MethodHandleImpl.profileBoolean`, which returns its first argument.
    ProfileBoolean,
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    /// `linkToVirtual` and `linkToInterface`.
    LinkToVirtual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsafeOperation {
    Get(Ordering),
    Put(Ordering),
    CompareAndSet,
    CompareAndExchange,
    GetAndAdd,
    GetAndSet,
}

/// How a memory access is ordered with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Plain,
    /// Acquire for a load, release for a store.
    Ordered,
    Volatile,
}

/// A function of the VM that stands in for a method. It follows System V, with every argument and the result as the
/// low bits of an integer register, and never collects or throws.
#[derive(Clone, Copy, Debug)]
pub struct LeafInfo {
    pub effect: Effect,
    /// Bit `i` is set if it takes the method's argument `i`, counting the receiver. It takes at most six.
    pub passed: u16,
    /// It may do nothing and ask for the method itself to be called: by returning null if the result is a reference,
    /// and else a negative long. Then any other result is at most 32 bits, extended with zeros.
    pub may_decline: bool,
    pub has_declined: bool,
}

/// What a call does besides giving its result, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// The result depends on the arguments alone.
    Pure,
    Reads,
    /// It writes only elements of arrays of primitive types.
    Writes,
    Any,
}

impl Intrinsic {
    /// Looks up a method of a class of the boot loader, given by its internal name. A class that has no intrinsics is
    /// rejected by one `match`. The synthetic `invokeBasic` and `linkTo*` methods are found under
    /// `java/lang/invoke/MethodHandle`, whatever their descriptors.
    pub fn find(class: &[u8], name: &[u8], descriptor: &[u8]) -> Option<Intrinsic> {
        use Intrinsic::*;
        Some(match class {
            b"java/lang/Object" => match name {
                b"getClass" => GetClass,
                b"hashCode" => HashCode,
                b"clone" => Clone,
                b"<init>" => ObjectConstructor,
                _ => return None,
            },
            b"java/lang/System" => match name {
                b"identityHashCode" => IdentityHashCode,
                b"arraycopy" => ArrayCopy,
                _ => return None,
            },
            b"java/lang/reflect/Array" => match name {
                b"newArray" => NewArray,
                b"getLength" => ArrayLength,
                _ => return None,
            },
            b"java/lang/Thread" => match name {
                b"currentThread" => CurrentThread,
                b"currentCarrierThread" => CurrentCarrierThread,
                _ => return None,
            },
            b"java/lang/Class" => match name {
                b"isInstance" => IsInstance,
                b"isAssignableFrom" => IsAssignableFrom,
                b"cast" => Cast,
                b"isArray" => IsArray,
                b"isInterface" => IsInterface,
                b"isPrimitive" => IsPrimitive,
                _ => return None,
            },
            b"java/util/Arrays" if name == b"fill" && !descriptor.starts_with(b"([L") => Fill,
            b"java/lang/ref/Reference" if name == b"get" => Referent,
            b"java/lang/ref/Reference" if name == b"refersTo0" => RefersTo,
            b"java/lang/ref/PhantomReference" if name == b"refersTo0" => PhantomRefersTo,
            b"jdk/internal/util/Preconditions" if name == b"checkIndex" => CheckIndex,
            b"jdk/internal/reflect/Reflection" if name == b"getCallerClass" => CallerClass,
            b"java/lang/StringLatin1" if name == b"equals" => BytesEqual,
            b"java/lang/StringLatin1" if name == b"compareTo" && descriptor == b"([B[B)I" => BytesOrder,
            b"java/lang/StringUTF16" => match (name, descriptor) {
                (b"toBytes", b"([CII)[B") => CharsToBytes,
                (b"getChar", b"([BI)C") => GetChar,
                (b"putChar", b"([BII)V") => PutChar,
                _ => return None,
            },
            b"java/lang/Float" | b"java/lang/Double" => match name {
                b"floatToRawIntBits" | b"intBitsToFloat" | b"doubleToRawLongBits" | b"longBitsToDouble" => BitCast,
                _ => return None,
            },
            b"java/lang/Math" | b"java/lang/StrictMath" => match name {
                b"sqrt" => Sqrt,
                b"pow" => Pow,
                b"abs" => Abs,
                b"min" => Min,
                b"max" => Max,
                b"fma" => Fma,
                b"floor" => Floor,
                b"ceil" => Ceil,
                b"rint" => Rint,
                b"multiplyExact" if descriptor == b"(JJ)J" => MultiplyExact,
                b"multiplyHigh" => MultiplyHigh,
                b"unsignedMultiplyHigh" => UnsignedMultiplyHigh,
                _ => return None,
            },
            b"java/lang/Integer" | b"java/lang/Long" => match name {
                b"bitCount" => BitCount,
                b"numberOfLeadingZeros" => LeadingZeros,
                b"numberOfTrailingZeros" => TrailingZeros,
                b"reverseBytes" => ReverseBytes,
                b"rotateLeft" => RotateLeft,
                b"rotateRight" => RotateRight,
                _ => return None,
            },
            b"jdk/internal/misc/Unsafe" => return find_unsafe(name, descriptor),
            b"java/lang/invoke/MethodHandleImpl" => match name {
                b"isCompileConstant" => IsCompileConstant,
                b"profileBoolean" => ProfileBoolean,
                _ => return None,
            },
            b"java/lang/invoke/MethodHandle" => match name {
                b"invokeBasic" => InvokeBasic,
                b"linkToStatic" => LinkToStatic,
                b"linkToSpecial" => LinkToSpecial,
                b"linkToVirtual" | b"linkToInterface" => LinkToVirtual,
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Accessors are named verb, type, ordering, and take an object and an offset first.
fn find_unsafe(name: &[u8], descriptor: &[u8]) -> Option<Intrinsic> {
    use UnsafeOperation::*;
    const VERBS: [(&[u8], UnsafeOperation); 7] = [
        (b"getAndAdd", GetAndAdd),
        (b"getAndSet", GetAndSet),
        (b"get", Get(Ordering::Plain)),
        (b"put", Put(Ordering::Plain)),
        (b"compareAndSet", CompareAndSet),
        (b"weakCompareAndSet", CompareAndSet),
        (b"compareAndExchange", CompareAndExchange),
    ];
    const TYPES: [(&[u8], BasicType); 9] = [
        (b"Boolean", BasicType::Boolean),
        (b"Byte", BasicType::Byte),
        (b"Char", BasicType::Char),
        (b"Short", BasicType::Short),
        (b"Int", BasicType::Int),
        (b"Long", BasicType::Long),
        (b"Float", BasicType::Float),
        (b"Double", BasicType::Double),
        (b"Reference", BasicType::Reference),
    ];
    match name {
        b"allocateInstance" => return Some(Intrinsic::AllocateInstance),
        b"fullFence" => return Some(Intrinsic::FullFence),
        b"loadFence" | b"storeFence" | b"storeStoreFence" => return Some(Intrinsic::LightFence),
        _ => {}
    }
    let operands = descriptor.strip_prefix(b"(Ljava/lang/Object;J")?;
    let (rest, verb) = VERBS.iter().find_map(|&(prefix, verb)| Some((name.strip_prefix(prefix)?, verb)))?;
    let (suffix, storage) = TYPES.iter().find_map(|&(prefix, storage)| Some((rest.strip_prefix(prefix)?, storage)))?;
    let ordering = match suffix {
        b"" | b"Plain" => Ordering::Plain,
        // The overloads that take a byte order are written in terms of the others.
        b"Unaligned" if !operands.contains(&b'Z') => Ordering::Plain,
        b"Acquire" | b"Release" | b"Opaque" => Ordering::Ordered,
        b"Volatile" => Ordering::Volatile,
        _ => return None,
    };
    let operation = match verb {
        Get(_) => Get(ordering),
        Put(_) => Put(ordering),
        _ if matches!(storage, BasicType::Int | BasicType::Long | BasicType::Reference) => verb,
        _ => return None,
    };
    Some(Intrinsic::Unsafe(operation, storage))
}
