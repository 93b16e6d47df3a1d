//! Putting a compilation's result into use.

use std::sync::atomic::{AtomicU8, AtomicU32};

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_module::ModuleError;
use rjvm_jit_compiler::{CompileError, CompiledCode, ConstantSource, Fact, Symbol};
use rjvm_kernels::leaf::Entry;
use smallvec::SmallVec;

use super::call_sites::{self, Site};
use super::code::{Cells, Code, CodeData, Grade, State};
use super::constants::Objects;
use super::ids::{class_of, field_of, method_of};
use super::queue::Task;
use super::retention::Retention;
use super::{invalidation, placement, policy, renewal, x86_64};
use crate::metadata::{Field, MetaCell, Method};
use crate::perf_map;
use crate::threads::Thread;
use crate::unloading::pressure;

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Compiler(CompileError),
    #[error(transparent)]
    Module(Box<ModuleError>),
    #[error("two of its safepoints are too close for it to be invalidated")]
    Crowded,
    #[error("a fact that it relies on broke meanwhile")]
    Outdated,
    #[error("the code heap is full")]
    NoRoom,
}

pub(super) enum Origin {
    Compiler { number: u32, isa: OwnedTargetIsa, used_saved_profile: bool },
    Cache,
}

/// The caller is not in the safe state, so no code becomes invalid meanwhile.
pub(super) fn install(
    thread: &mut Thread,
    task: Task,
    grade: Grade,
    mut compiled: CompiledCode,
    objects: &Objects,
    origin: Origin,
) -> Result<Code, Refusal> {
    let returns = || compiled.safepoints.iter().map(|safepoint| safepoint.return_offset());
    if returns().zip(returns().skip(1)).any(|(first, next)| next - first < x86_64::CALL_SIZE) {
        return Err(Refusal::Crowded);
    }
    let retention = Retention::new(thread, task.body, &mut compiled, objects);
    let (cells, values) = values(&compiled);
    let (start, number, is_inherited) = match origin {
        Origin::Compiler { number, isa, used_saved_profile } => (
            placement::define(task, &compiled, &values, isa).map_err(|error| match *error {
                ModuleError::Allocation { .. } => Refusal::NoRoom,
                _ => Refusal::Module(error),
            }),
            number,
            used_saved_profile && !renewal::has_happened(),
        ),
        Origin::Cache => (placement::copy(&compiled, &values).ok_or(Refusal::NoRoom), 0, true),
    };
    let start = start.inspect_err(|_| retention.release())?;
    let is_inherited = is_inherited && !policy::is_eager();
    perf_map::add(start as usize, compiled.bytes.len(), format_args!("{task}"));
    let code = Code::register(|keeper| CodeData {
        keeper,
        task,
        grade,
        is_inherited: (is_inherited && grade == Grade::Full).into(),
        number,
        start,
        size: compiled.bytes.len() as u32,
        frame_size: compiled.frame_size,
        saved_registers: compiled.saved_registers.into(),
        safepoints: compiled.safepoints,
        sites: compiled.call_sites.iter().map(|site| Site::new(start, site)).collect(),
        inlined: compiled.facts.iter().filter_map(inlined_method).collect(),
        folded: compiled.facts.iter().filter_map(folded_static).collect(),
        earlier_loop: MetaCell::new(task.loop_entry.and(task.body.compiled.newest_loop())),
        harmless_exits: AtomicU32::new(0),
        state: AtomicU8::new(State::InUse as u8),
        is_asleep: false.into(),
        retention,
        _cells: cells,
    });
    debug_assert!(!code.cohorts().any(|cohort| cohort.is_dead()), "{code} mentions an unloaded class");
    if !invalidation::watch(code, &compiled.facts) {
        code.advance_to(State::Invalid);
        return Err(Refusal::Outdated);
    }
    call_sites::bind_known_targets(code, &compiled.call_sites);
    policy::note_installed(code);
    if is_inherited {
        renewal::note_inherited(grade);
    }
    call_sites::update_entry(task.body);
    pressure::check();
    Ok(code)
}

fn folded_static(fact: &Fact) -> Option<Field> {
    if let Fact::Constant { source: ConstantSource::Static(field), .. } = *fact { Some(field_of(field)) } else { None }
}

pub(super) fn inlined_method(fact: &Fact) -> Option<Method> {
    if let Fact::Inlined(method) = *fact { Some(method_of(method)) } else { None }
}

/// Of each symbol. The code gets its cells here, and after them a word for each leaf.
fn values(compiled: &CompiledCode) -> (Cells, SmallVec<[u32; 64]>) {
    let leaves = compiled.symbols.iter().filter(|symbol| matches!(symbol, Symbol::Leaf(_))).count();
    let first_leaf = (compiled.cells as usize * size_of::<u32>()).next_multiple_of(size_of::<usize>());
    let cells = Cells::new(first_leaf + leaves * size_of::<usize>());
    let mut words = (cells.address as usize + first_leaf..).step_by(size_of::<usize>());
    let value = |&symbol: &Symbol| match symbol {
        Symbol::Class(class) => class.0,
        Symbol::Mirror(class) => class_of(class).mirror_ref().bits(),
        Symbol::Method(method) => method.0,
        Symbol::VtableEntry(method) => method_of(method).vtable_offset(),
        Symbol::StaticField(field) => field_of(field).static_address(),
        Symbol::FieldOffset(field) => field_of(field).offset,
        Symbol::InstanceSize(class) => class_of(class).shape.instance_size,
        Symbol::Object(object) => object.0,
        Symbol::Cell(index) => cells.address + index * size_of::<u32>() as u32,
        Symbol::Leaf(method) => {
            let leaf = method_of(method).leaf().expect("the compiler was told of a leaf");
            let word = words.next().expect("the range has no end");
            // SAFETY: the cells have a word for each leaf.
            unsafe { (word as *mut Entry).write(leaf.entry()) };
            word as u32
        }
        Symbol::Helper(helper) => x86_64::helper_stub(helper),
    };
    let values = compiled.symbols.iter().map(value).collect();
    (cells, values)
}
