//! Copying code into the code heap and relocating it: fresh code through `cranelift-jit`, and cached code directly.

use std::io;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Linkage, Module, ModuleError, ModuleReloc, ModuleResult, default_libcall_names};
use rjvm_jit_compiler::{CompiledCode, Relocation};

use super::queue::Task;
use super::x86_64;
use crate::code_heap;

/// The module's one import. It is at address 0, so each relocation's addend can carry its symbol's whole value.
const ORIGIN: &str = "origin";

struct CodeHeapMemory;

impl JITMemoryProvider for CodeHeapMemory {
    fn allocate(&mut self, size: usize, align: u64, _kind: JITMemoryKind) -> io::Result<*mut u8> {
        assert!(align as usize <= code_heap::ALIGNMENT);
        // Invalidation writes a call after the last one.
        let address = code_heap::allocate(size + x86_64::CALL_SIZE as usize);
        address.map(|address| address as *mut u8).ok_or_else(|| io::Error::other("the code heap is full"))
    }

    /// The code outlives the module that installs it.
    unsafe fn free_memory(&mut self) {}

    /// The code heap is always executable.
    fn finalize(&mut self, _protection: BranchProtection) -> ModuleResult<()> {
        Ok(())
    }
}

/// Copies and relocates the code, and returns its address. A module cannot free one function, so each gets its own.
pub(super) fn define(
    task: Task,
    compiled: &CompiledCode,
    values: &[u32],
    isa: OwnedTargetIsa,
) -> Result<u32, Box<ModuleError>> {
    let mut builder = JITBuilder::with_isa(isa, default_libcall_names());
    builder.symbol(ORIGIN, std::ptr::null()).memory_provider(Box::new(CodeHeapMemory));
    let mut module = JITModule::new(builder);
    let origin = module.declare_data(ORIGIN, Linkage::Import, false, false)?;
    // Under `perf record`, the module writes the name to perf's map, even without `--perf-map`.
    let function = module.declare_function(&task.to_string(), Linkage::Local, &module.make_signature())?;

    let relocations = compiled.relocations.iter().map(|relocation| ModuleReloc {
        offset: relocation.offset,
        kind: if relocation.is_absolute { Reloc::Abs4 } else { Reloc::X86CallPCRel4 },
        name: origin.into(),
        addend: i64::from(values[relocation.symbol as usize]) + i64::from(relocation.addend),
    });
    module.define_function_bytes(
        function,
        compiled.alignment.into(),
        &compiled.bytes,
        &relocations.collect::<Vec<_>>(),
    )?;
    module.finalize_definitions()?;
    Ok(module.get_finalized_function(function) as u32)
}

/// As [`define`], without the cost of a module: a run may install thousands of cached methods in its first moments.
pub(super) fn copy(compiled: &CompiledCode, values: &[u32]) -> Option<u32> {
    let start = code_heap::allocate(compiled.bytes.len() + x86_64::CALL_SIZE as usize)?;
    assert!(compiled.alignment as usize <= code_heap::ALIGNMENT);
    // SAFETY: the memory was just set aside, and is mapped writable.
    let bytes = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, compiled.bytes.len()) };
    bytes.copy_from_slice(&compiled.bytes);
    for &Relocation { offset, symbol, addend, is_absolute } in &compiled.relocations {
        let origin = if is_absolute { 0 } else { start as u32 + offset };
        let value = values[symbol as usize].wrapping_add_signed(addend).wrapping_sub(origin);
        bytes[offset as usize..][..size_of::<u32>()].copy_from_slice(&value.to_le_bytes());
    }
    Some(start as u32)
}
