//! The pipeline from a request to machine code, and reading Cranelift's output into the VM's tables.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachExceptionHandler};

use crate::build::{self, Built, CpuFeatures};
use crate::lower::{self, Lowered, Records};
use crate::x86_64::{self, CODE_ALIGNMENT, Finished};
use crate::{
    Answers, CallSite, CompileError, CompiledCode, Inspection, Layout, MAX_FRAME_SIZE, OnException, Processor, Request,
    SafepointTable, SavedRegister, passes,
};

/// Compiles one method at a time, and keeps its buffers for the next.
pub struct Compiler {
    layout: Layout,
    isa: OwnedTargetIsa,
    features: CpuFeatures,
    context: Context,
}

impl Compiler {
    pub fn new(layout: Layout, processor: Processor) -> Result<Compiler, CompileError> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            // Tells where the prologue saves registers.
            ("unwind_info", "true"),
            ("enable_probestack", "false"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ] {
            flags.set(name, value).map_err(backend_error)?;
        }
        let mut isa = cranelift_native::builder_with_options(false).map_err(backend_error)?;
        processor.cranelift_flags().try_for_each(|name| isa.enable(name)).map_err(backend_error)?;
        let isa = isa.finish(settings::Flags::new(flags)).map_err(backend_error)?;
        let avx2 = isa.isa_flags().iter().any(|flag| flag.name == "has_avx2" && flag.as_bool() == Some(true));
        let features = CpuFeatures { fma: isa.has_native_fma(), rounding: isa.has_round(), avx2 };
        Ok(Compiler { layout, isa, features, context: Context::new() })
    }

    /// The target, for making a `JITModule` that matches the code.
    pub fn isa(&self) -> OwnedTargetIsa {
        self.isa.clone()
    }

    pub fn compile(&mut self, answers: &dyn Answers, request: &Request) -> Result<CompiledCode, CompileError> {
        self.run(answers, request, None)
    }

    /// Makes the same code as [`compile`](Self::compile), and lists its stages.
    pub fn compile_inspected(
        &mut self,
        answers: &dyn Answers,
        request: &Request,
        inspection: &mut Inspection,
    ) -> Result<CompiledCode, CompileError> {
        self.run(answers, &Request { keeps_origins: true, ..*request }, Some(inspection))
    }

    fn run(
        &mut self,
        answers: &dyn Answers,
        request: &Request,
        mut inspection: Option<&mut Inspection>,
    ) -> Result<CompiledCode, CompileError> {
        let Built { graph, facts, bytecode_size } = self.optimized(answers, request, inspection.as_deref_mut())?;
        self.context.clear();
        let Lowered { symbols, splices, fields, records, slot_area } =
            lower::lower(&graph, &self.layout, self.isa.frontend_config(), self.features, &mut self.context.func);
        if let Some(inspection) = &mut inspection {
            inspection.add_lowered(answers, &graph, &records.node_starts, &symbols, &mut self.context.func);
        }
        let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
        compiled.map_err(|error| backend_error(error.inner))?;

        let code = self.context.compiled_code().expect("compiling has just succeeded");
        let frame = code.buffer.frame_layout().expect("a function has a frame");
        if frame.frame_to_fp_offset > MAX_FRAME_SIZE {
            return Err(CompileError::TooLarge);
        }
        let slot_base = frame.stackslots[slot_area].offset as i32 - frame.frame_to_fp_offset as i32;
        let mut finished = x86_64::finish(code, &self.context.func, &symbols, &splices, &fields)?;
        let (safepoints, call_sites) = place_records(code, &mut finished, records, slot_base);
        let compiled = CompiledCode {
            bytes: finished.bytes.into(),
            alignment: CODE_ALIGNMENT,
            symbols,
            relocations: finished.relocations,
            displacements: finished.displacements,
            movable_fields: graph.movable_fields.iter().copied().collect(),
            cells: graph.cells,
            call_sites,
            safepoints,
            frame_size: frame.frame_to_fp_offset,
            saved_registers: saved_registers(code),
            facts,
            bytecode_size,
        };
        if let Some(inspection) = inspection {
            inspection.add_emitted(answers, &self.layout, code, &finished.placement, &compiled);
        }
        Ok(compiled)
    }

    /// The optimised SSA of a method, as text.
    pub fn ssa_text(&self, answers: &dyn Answers, request: &Request) -> Result<String, CompileError> {
        Ok(self.optimized(answers, request, None)?.graph.to_string())
    }

    fn optimized(
        &self,
        answers: &dyn Answers,
        request: &Request,
        mut inspection: Option<&mut Inspection>,
    ) -> Result<Built, CompileError> {
        let mut built = build::build(answers, request, &self.layout, self.features)?;
        if let Some(inspection) = &mut inspection {
            built.graph.compute_order();
            inspection.add_built(answers, &built.graph, request.method);
        }
        passes::run(&mut built.graph, answers, !request.is_provisional);
        if let Some(inspection) = inspection {
            inspection.add_optimized(answers, &mut built.graph);
        }
        Ok(built)
    }
}

fn backend_error(error: impl std::fmt::Debug) -> CompileError {
    CompileError::Backend(format!("{error:?}"))
}

/// Finds each record's call in the machine code, by the source location that lowering gave it.
fn place_records(
    code: &cranelift_codegen::CompiledCode,
    finished: &mut Finished,
    records: Records,
    slot_base: i32,
) -> (SafepointTable, Vec<CallSite>) {
    let Records { calls, mut writer, .. } = records;
    let mut locations = code.buffer.get_srclocs_sorted().iter().peekable();
    let mut call_sites = Vec::new();
    for call in code.buffer.call_sites() {
        let return_offset = call.ret_addr;
        while locations.next_if(|range| range.end < return_offset).is_some() {}
        let range = locations.peek().filter(|range| range.start < return_offset);
        let Some(record) = range.and_then(|range| calls.get(range.loc.bits() as usize)) else { continue };
        let on_exception = match call.exception_handlers {
            [FinalizedMachExceptionHandler::Default(pad)] => OnException::LandingPad(finished.placement.label(*pad)),
            _ if record.catches => OnException::Deoptimize,
            _ => OnException::Unwind,
        };
        let return_offset = finished.placement.return_offset(return_offset);
        writer.place(return_offset, record.position, on_exception);
        call_sites.extend(record.call_site.map(|site| CallSite { return_offset, ..site }));
    }
    call_sites.sort_unstable_by_key(|site| site.return_offset);
    (writer.finish(slot_base, std::mem::take(&mut finished.null_checks)), call_sites)
}

fn saved_registers(code: &cranelift_codegen::CompiledCode) -> Vec<SavedRegister> {
    let mut area = 0;
    let mut saved = Vec::new();
    for (_, step) in &code.buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => {
                area = -(offset_downward_to_clobbers as i32)
            }
            UnwindInst::SaveReg { clobber_offset, reg } => {
                saved.push(SavedRegister { register: reg.hw_enc(), offset: area + clobber_offset as i32 });
            }
            _ => {}
        }
    }
    saved
}
