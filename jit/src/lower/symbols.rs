//! Symbols and signatures, each declared to Cranelift once.

use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::{Helper, Symbol};

type SignatureKey = (CallConv, SmallVec<[cl::Type; 6]>, Option<cl::Type>);

#[derive(Default)]
pub struct Imports {
    pub symbols: Vec<Symbol>,
    names: FxHashMap<Symbol, cl::UserExternalNameRef>,
    globals: FxHashMap<Symbol, cl::GlobalValue>,
    signatures: FxHashMap<SignatureKey, cl::SigRef>,
    functions: FxHashMap<(Helper, cl::SigRef), cl::FuncRef>,
}

impl Lowering<'_> {
    /// The symbol's value as a long. Code and symbols all lie below 2 GiB, so one `lea` makes any of them.
    pub(super) fn symbol(&mut self, symbol: Symbol) -> cl::Value {
        let global = self.imports.globals.get(&symbol).copied().unwrap_or_else(|| {
            let name = self.external_name(symbol);
            let data = cl::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
            let global = self.cursor.func.create_global_value(data);
            self.imports.globals.insert(symbol, global);
            global
        });
        self.cursor.ins().symbol_value(types::I64, global)
    }

    pub(super) fn narrow_symbol(&mut self, symbol: Symbol) -> cl::Value {
        let wide = self.symbol(symbol);
        self.cursor.ins().ireduce(types::I32, wide)
    }

    pub(super) fn signature(
        &mut self,
        convention: CallConv,
        args: &[cl::Value],
        result: Option<cl::Type>,
    ) -> cl::SigRef {
        let key = (convention, args.iter().map(|&arg| self.type_of(arg)).collect(), result);
        *self.imports.signatures.entry(key).or_insert_with_key(|(_, params, _)| {
            let mut signature = cl::Signature::new(convention);
            signature.params.extend(params.iter().map(|&ty| cl::AbiParam::new(ty)));
            signature.returns.extend(result.map(cl::AbiParam::new));
            self.cursor.func.import_signature(signature)
        })
    }

    pub(super) fn helper_function(&mut self, helper: Helper, signature: cl::SigRef) -> cl::FuncRef {
        self.imports.functions.get(&(helper, signature)).copied().unwrap_or_else(|| {
            let name = self.external_name(Symbol::Helper(helper));
            let data = cl::ExtFuncData { name, signature, colocated: true, patchable: false };
            let function = self.cursor.func.import_function(data);
            self.imports.functions.insert((helper, signature), function);
            function
        })
    }

    /// Calls a helper that gives no result in a register.
    pub(super) fn call_helper(&mut self, helper: Helper, args: &[cl::Value]) -> cl::Inst {
        let convention = if helper.class().preserves_all { CallConv::PreserveAll } else { CallConv::SystemV };
        let signature = self.signature(convention, args, None);
        let function = self.helper_function(helper, signature);
        self.cursor.ins().call(function, args)
    }

    /// What a helper that preserves every register has left for us.
    pub(super) fn helper_result(&mut self) -> cl::Value {
        let thread = self.thread();
        self.cursor.ins().load(types::I32, super::MEMORY, thread, self.layout.thread.extra_arguments)
    }

    fn external_name(&mut self, symbol: Symbol) -> cl::ExternalName {
        let Imports { symbols, names, .. } = &mut self.imports;
        cl::ExternalName::User(*names.entry(symbol).or_insert_with(|| {
            symbols.push(symbol);
            self.cursor.func.declare_imported_user_function(cl::UserExternalName::new(0, symbols.len() as u32 - 1))
        }))
    }
}
