//! What JNI needs to know of the System V calling convention on x86-64.

use std::arch::naked_asm;
use std::mem::{MaybeUninit, offset_of};

use rjvm_classfile::BasicType;
use rjvm_vm::threads::MAX_ARGUMENTS;

use crate::cfi;

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;

pub fn is_floating(basic_type: BasicType) -> bool {
    matches!(basic_type, BasicType::Float | BasicType::Double)
}

/// A value in both the first free integer register and the first floating-point one. As a result it travels in `rax`
/// and `xmm0`, so one function serves C callers that expect any type.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct EitherRegister {
    pub integer: u64,
    pub float: f64,
}

impl EitherRegister {
    #[inline]
    pub fn both(bits: u64) -> Self {
        Self { integer: bits, float: f64::from_bits(bits) }
    }

    /// The register that a value of this type is passed in.
    #[inline]
    pub fn bits(self, basic_type: BasicType) -> u64 {
        if is_floating(basic_type) { self.float.to_bits() } else { self.integer }
    }
}

/// The arguments of a call to C, sorted into where they are passed.
#[repr(C)]
pub struct Outgoing<'a> {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
    integer_count: usize,
    float_count: usize,
    stack_count: usize,
    stack: &'a mut StackArguments,
}

pub type StackArguments = [MaybeUninit<u64>; MAX_ARGUMENTS];

impl<'a> Outgoing<'a> {
    #[inline]
    pub fn new(stack: &'a mut StackArguments) -> Self {
        let (integers, floats) = Default::default();
        Self { integers, floats, integer_count: 0, float_count: 0, stack_count: 0, stack }
    }

    #[inline]
    pub fn push(&mut self, bits: u64, basic_type: BasicType) {
        let (registers, count) = match is_floating(basic_type) {
            true => (&mut self.floats[..], &mut self.float_count),
            false => (&mut self.integers[..], &mut self.integer_count),
        };
        if let Some(register) = registers.get_mut(*count) {
            *register = bits;
            *count += 1;
        } else {
            self.stack[self.stack_count].write(bits);
            self.stack_count += 1;
        }
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[unsafe(naked)]
    pub unsafe extern "C" fn call(&self, function: usize) -> EitherRegister {
        naked_asm!(
            cfi::prologue!(),
            "mov r10, rdi",
            "mov r11, rsi",
            "mov rcx, [r10 + {stack_count}]",
            "test rcx, rcx",
            "jz 3f",
            // An odd count needs padding to keep the stack aligned.
            "mov eax, ecx",
            "and eax, 1",
            "shl eax, 3",
            "sub rsp, rax",
            "mov rax, [r10 + {stack}]",
            "2:",
            "push qword ptr [rax + rcx * 8 - 8]",
            "dec rcx",
            "jnz 2b",
            "3:",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, qword ptr [r10 + {floats} + 8 * \\n]",
            ".endr",
            "mov rdi, [r10]",
            "mov rsi, [r10 + 8]",
            "mov rdx, [r10 + 16]",
            "mov rcx, [r10 + 24]",
            "mov r8, [r10 + 32]",
            "mov r9, [r10 + 40]",
            "mov eax, 8",
            "call r11",
            cfi::epilogue!(),
            floats = const offset_of!(Outgoing, floats),
            stack_count = const offset_of!(Outgoing, stack_count),
            stack = const offset_of!(Outgoing, stack),
        )
    }
}

/// What C's `va_list` points at.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    saved_registers: *const u8,
}

impl VaList {
    const INTEGERS_END: u32 = 8 * INTEGER_REGISTERS as u32;
    const FLOATS_END: u32 = Self::INTEGERS_END + 16 * FLOAT_REGISTERS as u32;

    /// The bits of the next argument. A `float`, which C passes as a `double`, is narrowed again.
    ///
    /// # Safety
    /// There is a next argument, of this type.
    pub unsafe fn next(&mut self, basic_type: BasicType) -> u64 {
        let (offset, end, step) = match is_floating(basic_type) {
            true => (&mut self.float_offset, Self::FLOATS_END, 16),
            false => (&mut self.integer_offset, Self::INTEGERS_END, 8),
        };
        let place = if *offset < end {
            let place = self.saved_registers.wrapping_add(*offset as usize).cast();
            *offset += step;
            place
        } else {
            let place = self.stack;
            self.stack = place.wrapping_add(1);
            place
        };
        // SAFETY: the argument is there.
        let bits = unsafe { place.read() };
        if basic_type == BasicType::Float { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }
    }
}

/// Defines a variadic C function with 1 to 4 fixed integer arguments. It calls `$target` with those and a `va_list`.
macro_rules! variadic {
    (@next 1) => { "rsi" };
    (@next 2) => { "rdx" };
    (@next 3) => { "rcx" };
    (@next 4) => { "r8" };
    ($(#[$attribute:meta])* $visibility:vis $name:ident, $fixed:tt => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                $crate::cfi::prologue!(),
                // The saved registers take 176 bytes, and the list follows them.
                "sub rsp, 208",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 48 + 16 * \\n], xmm\\n",
                ".endr",
                "mov dword ptr [rsp + 176], {first_integer}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rbp + 16]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", $crate::jni::abi::variadic!(@next $fixed), ", [rsp + 176]"),
                "call {target}",
                $crate::cfi::epilogue!(),
                first_integer = const 8 * $fixed,
                target = sym $target,
            )
        }
    };
}

pub(super) use variadic;

#[cfg(test)]
mod tests {
    use super::*;

    const TYPES: [BasicType; 3] = [BasicType::Long, BasicType::Double, BasicType::Int];

    fn weigh(total: u64, bits: u64) -> u64 {
        total.wrapping_mul(31).wrapping_add(bits)
    }

    unsafe extern "C" fn weigh_list(count: usize, list: &mut VaList) -> EitherRegister {
        // SAFETY: the test passes that many arguments, of those types.
        let arguments = TYPES.into_iter().cycle().take(count).map(|basic_type| unsafe { list.next(basic_type) });
        EitherRegister::both(arguments.fold(0, weigh))
    }

    variadic!(weigh_all, 1 => weigh_list);

    #[test]
    fn arguments_survive_registers_and_stack() {
        for count in 0..40 {
            let mut stack = [MaybeUninit::uninit(); MAX_ARGUMENTS];
            let mut outgoing = Outgoing::new(&mut stack);
            outgoing.push(count, BasicType::Long);
            let values = (1..=count).map(|index| index * 0x0101_0101_0101);
            values
                .clone()
                .zip(TYPES.into_iter().cycle())
                .for_each(|(bits, basic_type)| outgoing.push(bits, basic_type));
            // SAFETY: the function takes a count and that many arguments.
            let result = unsafe { outgoing.call(weigh_all as *const () as usize) };
            let expected = values.fold(0, weigh);
            assert_eq!([result.bits(BasicType::Long), result.bits(BasicType::Double)], [expected; 2], "{count}");
        }
    }
}
