//! The stubs that turn the VM's calling convention into System V's.

#![allow(clippy::useless_conversion, reason = "`dynasm!` converts each register number that it is given")]

use std::mem::offset_of;

use dynasmrt::{DynasmApi, DynasmLabelApi, dynasm};
use rjvm_classfile::BasicType;

use super::{Downcall, JniBinding, Passed, Place};
use crate::metadata::{Method, MethodData};
use crate::stack::{NATIVE_TAG, NativeFrame, RUNTIME_CALL_TAG};
use crate::stubs::{
    self, ARGUMENT_REGISTERS, Assembler, CALLEE, PENDING_EXCEPTION, argument_offset, emit_anchor, emit_open_frame,
    emit_return_or_throw, load_reference_argument,
};
use crate::threads::{Thread, emit_enter_safe_state, emit_leave_safe_state};

const VECTOR_ARGUMENTS: u8 = 8;
/// r11, which neither convention passes anything in.
const SCRATCH: u8 = 11;
const WORD: i32 = 8;

const HANDLES_TOP: i32 = offset_of!(Thread, handles.top) as i32;
const LOCALS_FLOOR: i32 = offset_of!(Thread, locals.floor) as i32;

// A downcall's frame, below its frame pointer.
const RETURN_BUFFER: i32 = -WORD;
const CAPTURED_STATE: i32 = -2 * WORD;
const RESULT: i32 = -3 * WORD;

/// Opens an anchored frame with `own` bytes and room for the stack arguments.
fn begin(code: &mut Assembler, tag: usize, own: i32, places: impl Iterator<Item = Place>) {
    let ends = places.map(|place| if let Place::Stack(offset) = place { offset + WORD as u32 } else { 0 });
    emit_open_frame(code);
    dynasm!(code; .arch x64; sub rsp, (own as u32 + ends.max().unwrap_or(0)).next_multiple_of(16) as i32);
    emit_anchor(code, tag);
}

/// Moves a Java call's arguments to where C takes them. One whose register is needed first goes through the thread.
struct Mover {
    /// Which arguments are still waiting in their registers.
    waiting: [bool; ARGUMENT_REGISTERS.len()],
}

impl Mover {
    fn new(argument_count: usize) -> Self {
        Self { waiting: std::array::from_fn(|index| index < argument_count) }
    }

    /// The register that has the argument, which is `SCRATCH` for one that had to be loaded.
    fn take(&mut self, code: &mut Assembler, index: usize) -> u8 {
        if self.waiting.get_mut(index).is_some_and(std::mem::take) {
            return ARGUMENT_REGISTERS[index];
        }
        dynasm!(code; .arch x64; mov Rq(SCRATCH), [r15 + argument_offset(index)]);
        SCRATCH
    }

    fn pass(&mut self, code: &mut Assembler, from: u8, place: Place) {
        match place {
            Place::Integer(to) if to == from => {}
            Place::Integer(to) => {
                let occupant = ARGUMENT_REGISTERS.iter().position(|&register| register == to);
                if let Some(index) = occupant.filter(|&index| std::mem::take(&mut self.waiting[index])) {
                    dynasm!(code; .arch x64; mov [r15 + argument_offset(index)], Rq(to));
                }
                dynasm!(code; .arch x64; mov Rq(to), Rq(from));
            }
            Place::Vector(to) => dynasm!(code; .arch x64; movq Rx(to), Rq(from)),
            Place::Stack(offset) => dynasm!(code; .arch x64; mov [rsp + offset as i32], Rq(from)),
            Place::Target => dynasm!(code; .arch x64; mov r10, Rq(from)),
            Place::ReturnBuffer => dynasm!(code; .arch x64; mov [rbp + RETURN_BUFFER], Rq(from)),
            Place::CapturedState => dynasm!(code; .arch x64; mov [rbp + CAPTURED_STATE], Rq(from)),
        }
    }
}

/// Nothing walks the stack during a critical call, so it needs a frame only for what does not fit in registers.
fn can_return_straight_to_java(call: &Downcall) -> bool {
    let in_register = |&(_, place): &(_, Place)| matches!(place, Place::Integer(_) | Place::Vector(_) | Place::Target);
    call.is_critical && call.arguments.iter().all(in_register) && matches!(call.results[..], [] | [Place::Integer(_)])
}

pub(super) fn downcall(call: &Downcall) -> Option<u32> {
    let (mut code, places) = (Assembler::new(0), || call.arguments.iter().map(|&(_, place)| place));
    let count = call.arguments.last().map_or(0, |(passed, _)| match passed {
        Passed::Bits(index) => index + 1,
        Passed::HeapAddress(index) => index + 2,
    });
    let is_tail_call = can_return_straight_to_java(call);
    if !is_tail_call {
        begin(&mut code, RUNTIME_CALL_TAG, -RESULT, places());
    }
    let mut mover = Mover::new(count);
    for &(passed, place) in &call.arguments {
        let from = match passed {
            Passed::Bits(index) => mover.take(&mut code, index),
            Passed::HeapAddress(index) => {
                // The count of vector arguments, for which rax is needed, comes last.
                let object = mover.take(&mut code, index);
                dynasm!(code; .arch x64; mov eax, Rd(object));
                let offset = mover.take(&mut code, index + 1);
                dynasm!(code; .arch x64; lea r11, [Rq(offset) + rax * 8]);
                SCRATCH
            }
        };
        mover.pass(&mut code, from, place);
    }
    if is_tail_call {
        dynasm!(code; .arch x64; jmp r10);
        return stubs::try_install(format_args!("downcall"), code);
    }
    if !call.is_critical {
        emit_enter_safe_state(&mut code);
    }
    dynasm!(code; .arch x64; call r10);

    if call.results.len() > 1 {
        dynasm!(code; .arch x64; mov rcx, [rbp + RETURN_BUFFER]);
        let mut offset = 0;
        for &place in &call.results {
            match place {
                Place::Integer(register) => dynasm!(code; .arch x64; mov [rcx + offset], Rq(register)),
                Place::Vector(register) => dynasm!(code; .arch x64; movups [rcx + offset], Rx(register)),
                _ => unreachable!("results are in registers"),
            }
            offset += place.buffer_size() as i32;
        }
    } else if let [Place::Vector(register)] = call.results[..] {
        dynasm!(code; .arch x64; movq rax, Rx(register));
    }
    if places().any(|place| place == Place::CapturedState) {
        dynasm!(code; .arch x64
            ; mov [rbp + RESULT], rax
            ; mov rax, QWORD libc::__errno_location as *const () as i64
            ; call rax
            ; mov eax, [rax]
            ; mov rcx, [rbp + CAPTURED_STATE]
            ; mov [rcx], eax
            ; mov rax, [rbp + RESULT]
        );
    }
    if !call.is_critical {
        emit_leave_safe_state(&mut code);
    }
    emit_return_or_throw(&mut code);
    stubs::try_install(format_args!("downcall"), code)
}

/// Where C takes arguments of these types.
fn places(types: impl Iterator<Item = BasicType>) -> Vec<Place> {
    let (mut integers, mut vectors, mut offsets) =
        (ARGUMENT_REGISTERS.into_iter(), 0..VECTOR_ARGUMENTS, (0..).step_by(8));
    let place = |basic_type| {
        let register = match basic_type {
            BasicType::Float | BasicType::Double => vectors.next().map(Place::Vector),
            _ => integers.next().map(Place::Integer),
        };
        register.unwrap_or_else(|| Place::Stack(offsets.next().expect("the range has no end")))
    };
    types.map(place).collect()
}

/// It looks up the method's binding at each call, and leaves an unbound method to the interpreter.
pub(super) fn jni(method: Method) -> Option<u32> {
    let types: Vec<BasicType> = method.argument_types().collect();
    let leading = std::iter::repeat_n(BasicType::Long, 1 + usize::from(method.is_static()));
    let places = places(leading.chain(types.iter().copied()));
    let references = types.iter().filter(|&&basic_type| basic_type == BasicType::Reference).count();
    let cell = |index| -(NativeFrame::reference_offset(index) as i32);
    let [outer_top, outer_floor] = [cell(references), cell(references + 1)];

    let mut code = Assembler::new(0);
    dynasm!(code; .arch x64
        ; mov r10d, method.id() as i32
        ; mov r10d, [r10 + offset_of!(MethodData, jni_binding) as i32]
        ; test r10d, r10d
        ; jz ->unbound
        ;; begin(&mut code, NATIVE_TAG, -outer_floor, places.iter().copied())
        ; mov rax, QWORD (references as i64) << 32 | i64::from(method.id())
        ; mov [rbp - WORD], rax
        ; mov rax, [r15 + LOCALS_FLOOR]
        ; mov [rbp + outer_floor], rax
        ; mov rax, [r15 + HANDLES_TOP]
        ; mov [rbp + outer_top], rax
        ; mov [r15 + LOCALS_FLOOR], rax
    );
    // Last first, as each goes to a later register than it came in.
    let (mut mover, mut cells) = (Mover::new(types.len()), (0..).map(cell));
    for (index, (&basic_type, &place)) in types.iter().zip(&places[places.len() - types.len()..]).enumerate().rev() {
        let mut from = mover.take(&mut code, index);
        if basic_type == BasicType::Reference {
            let cell = cells.next().expect("the range has no end");
            dynasm!(code; .arch x64
                ; mov eax, Rd(from)
                ; mov [rbp + cell], rax
                ; lea r11, [rbp + cell]
                ; test eax, eax
                ; cmovz r11, rax
            );
            from = SCRATCH;
        }
        mover.pass(&mut code, from, place);
    }
    dynasm!(code; .arch x64; lea rdi, [r15 + offset_of!(Thread, jni_functions) as i32]);
    if method.is_static() {
        dynasm!(code; .arch x64; mov rsi, QWORD method.class.mirror().cell() as i64);
    }
    dynasm!(code; .arch x64
        ;; emit_enter_safe_state(&mut code)
        // Libraries register variadic functions too, which need a bound on the number of vector arguments.
        ; mov eax, VECTOR_ARGUMENTS as i32
        ; call QWORD [r10 + offset_of!(JniBinding, function) as i32]
    );
    match method.result {
        BasicType::Boolean => dynasm!(code; .arch x64; test al, al; setnz al; movzx eax, al),
        BasicType::Byte => dynasm!(code; .arch x64; movsx eax, al),
        BasicType::Char => dynasm!(code; .arch x64; movzx eax, ax),
        BasicType::Short => dynasm!(code; .arch x64; movsx eax, ax),
        BasicType::Float | BasicType::Double => dynasm!(code; .arch x64; movq rax, xmm0),
        _ => {}
    }
    emit_leave_safe_state(&mut code);
    if method.result == BasicType::Reference {
        // With an exception pending, the result may be anything.
        dynasm!(code; .arch x64
            ; cmp DWORD [r15 + PENDING_EXCEPTION], 0
            ; jne >resolved
            ; test rax, rax
            ; jz >resolved
            ; mov eax, [rax]
            ; resolved:
        );
    }
    dynasm!(code; .arch x64
        ; mov rcx, [rbp + outer_top]
        ; mov [r15 + HANDLES_TOP], rcx
        ; mov rcx, [rbp + outer_floor]
        ; mov [r15 + LOCALS_FLOOR], rcx
        ;; emit_return_or_throw(&mut code)

        ; ->unbound:
        ; mov DWORD [r15 + CALLEE], method.id() as i32
        ; mov eax, stubs::get().interpret as i32
        ; jmp rax
    );
    stubs::try_install(format_args!("JNI {}.{}", method.class, method.name), code)
}

/// Jumps to the address in a field of the last argument.
pub(super) fn jump_through_last_argument(argument_count: usize, offset: usize) -> u32 {
    stubs::assemble(format_args!("linkToNative"), |code| {
        load_reference_argument(code, argument_count - 1);
        dynasm!(code; .arch x64; jmp QWORD [rax * 8 + offset as i32]);
    })
}

/// The address of a C function that jumps to `target` with `context` in r10. `None` if the code heap is full.
pub fn trampoline(target: usize, context: usize) -> Option<usize> {
    let mut code = Assembler::new(0);
    dynasm!(code; .arch x64; mov r10, QWORD context as i64; mov r11, QWORD target as i64; jmp r11);
    stubs::try_install(format_args!("upcall"), code).map(|address| address as usize)
}
