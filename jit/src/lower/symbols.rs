//! Symbols and signatures, each declared to Cranelift once.

use cranelift_codegen::ir::{self as cl, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use crate::x86_64::{Mark, SPLICE, SYMBOL_USED_ONCE};
use crate::{FieldId, Helper, Symbol};

type SignatureKey = (CallConv, SmallVec<[cl::Type; 6]>, Option<cl::Type>);

#[derive(Default)]
pub struct Imports {
    pub symbols: Vec<Symbol>,
    pub splices: Vec<Vec<u8>>,
    pub fields: Vec<(FieldId, i32)>,
    indices: FxHashMap<Symbol, u32>,
    /// By symbol and namespace.
    globals: FxHashMap<(Symbol, u32), cl::GlobalValue>,
    signatures: FxHashMap<SignatureKey, cl::SigRef>,
    functions: FxHashMap<(Helper, cl::SigRef), cl::FuncRef>,
}

impl Lowering<'_> {
    /// The symbol's value as a long. Code and symbols all lie below 2 GiB, so one instruction makes any of them.
    pub(super) fn symbol(&mut self, symbol: Symbol) -> cl::Value {
        self.symbol_in(0, symbol)
    }

    pub(super) fn symbol_used_once(&mut self, symbol: Symbol) -> cl::Value {
        self.symbol_in(SYMBOL_USED_ONCE, symbol)
    }

    fn symbol_in(&mut self, namespace: u32, symbol: Symbol) -> cl::Value {
        let global = self.imports.globals.get(&(symbol, namespace)).copied().unwrap_or_else(|| {
            let name = self.external_name(namespace, symbol);
            let data = cl::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
            let global = self.cursor.func.create_global_value(data);
            self.imports.globals.insert((symbol, namespace), global);
            global
        });
        self.cursor.ins().symbol_value(types::I64, global)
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
            let name = self.external_name(0, Symbol::Helper(helper));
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

    /// Puts machine code here, which may change the registers that a C function may.
    pub(super) fn splice(&mut self, code: Vec<u8>) {
        let name = cl::UserExternalName::new(SPLICE, self.imports.splices.len() as u32);
        self.imports.splices.push(code);
        let name = cl::ExternalName::User(self.cursor.func.declare_imported_user_function(name));
        let signature = self.signature(CallConv::SystemV, &[], None);
        let function =
            self.cursor.func.import_function(cl::ExtFuncData { name, signature, colocated: true, patchable: false });
        self.cursor.ins().call(function, &[]);
    }

    /// What a helper that preserves every register has left for us.
    pub(super) fn helper_result(&mut self) -> cl::Value {
        self.load_from_thread(types::I32, self.layout.thread.extra_arguments, Mark::default())
    }

    fn external_name(&mut self, namespace: u32, symbol: Symbol) -> cl::ExternalName {
        let Imports { symbols, indices, .. } = &mut self.imports;
        let index = *indices.entry(symbol).or_insert_with(|| {
            symbols.push(symbol);
            symbols.len() as u32 - 1
        });
        cl::ExternalName::User(
            self.cursor.func.declare_imported_user_function(cl::UserExternalName::new(namespace, index)),
        )
    }
}
