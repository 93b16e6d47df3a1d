//! The VM's part of `java.lang.foreign`. The JDK decides where each argument goes, and the VM moves it there.

mod upcalls;

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::foreign::{Downcall, Passed, Place};
use rjvm_vm::known::KnownField;
use rjvm_vm::metadata::Class;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;

use crate::system::nothing_to_do;

const STORAGE: &str = "jdk/internal/foreign/abi/VMStorage";

static STORAGE_TYPE: KnownField = KnownField::new(STORAGE, "type");
static STORAGE_INDEX: KnownField = KnownField::new(STORAGE, "indexOrOffset");
static PARAMETER_TYPES: KnownField = KnownField::new("java/lang/invoke/MethodType", "ptypes");

pub const NATIVES: &[&[NativeClass]] = &[natives! {
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives()V" => nothing_to_do,
        "makeDowncallStub(Ljava/lang/invoke/MethodType;Ljdk/internal/foreign/abi/ABIDescriptor;\
            [Ljdk/internal/foreign/abi/VMStorage;[Ljdk/internal/foreign/abi/VMStorage;ZIZ)J" => make_downcall,
        // The stub stays for the next downcall of its kind.
        "freeDowncallStub0(J)Z" => |_: &mut Thread| true,
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives()V" => nothing_to_do,
        "makeUpcallStub(Ljava/lang/invoke/MethodHandle;Ljdk/internal/foreign/abi/ABIDescriptor;\
            Ljdk/internal/foreign/abi/UpcallLinker$CallRegs;ZJ)J" => upcalls::make,
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives()V" => nothing_to_do,
        "freeUpcallStub0(J)Z" => upcalls::free,
    }
    "jdk/internal/foreign/abi/ProgrammableInvoker" { "registerNatives()V" => refuse_incubator }
    "jdk/internal/foreign/abi/ProgrammableUpcallHandler" { "registerNatives()V" => refuse_incubator }
}];

fn refuse_incubator(thread: &mut Thread) -> Result<()> {
    let message = "rjvm-jit cannot call C through jdk.incubator.foreign; java.lang.foreign works from JDK 21 on";
    Err(thread.throw(Exception::UnsatisfiedLinkError, message))
}

/// Reads a `VMStorage[]`. A null stands for the offset that follows an object.
fn places(thread: &mut Thread, storages: Handle) -> Result<Vec<Option<Place>>> {
    let read = |thread: &mut Thread, storage: Handle| {
        Ok(match (storage.get::<u8>(STORAGE_TYPE.get()), storage.get::<u32>(STORAGE_INDEX.get())) {
            (0, register) => Place::Integer(register as u8),
            (1, register) => Place::Vector(register as u8),
            (3, offset) => Place::Stack(offset),
            (4, 0) => Place::Target,
            (4, 1) => Place::ReturnBuffer,
            (4, 2) => Place::CapturedState,
            (kind, index) => {
                let message = format!("storage {index} of type {kind} is not supported in a foreign call");
                return Err(thread.throw(Exception::UnsupportedOperationException, message));
            }
        })
    };
    (0..storages.length())
        .map(|index| storages.element(thread, index).map(|one| read(thread, one)).transpose())
        .collect()
}

/// Gives 0 if there is no room for the stub.
#[expect(clippy::too_many_arguments, reason = "the JDK fixes them")]
fn make_downcall(
    thread: &mut Thread,
    method_type: Handle,
    _abi: Handle,
    arguments: Handle,
    results: Handle,
    _needs_return_buffer: bool,
    _captured_states: i32,
    needs_transition: bool,
) -> Result<i64> {
    let types = method_type.get_object(thread, PARAMETER_TYPES.get()).expect("a method type has parameters");
    let (arguments, results) = (places(thread, arguments)?, places(thread, results)?);
    let passed = |(index, place): (usize, Option<Place>)| {
        let is_primitive = Class::from_mirror(types.element(thread, index)?).is_primitive();
        Some((if is_primitive { Passed::Bits(index) } else { Passed::HeapAddress(index) }, place?))
    };
    let downcall = Downcall {
        arguments: arguments.into_iter().enumerate().filter_map(passed).collect(),
        results: results.into_iter().flatten().collect(),
        is_critical: !needs_transition,
    };
    Ok(downcall.stub().map_or(0, i64::from))
}
