//! Executable memory, and the settings that Cranelift fills it with.

use std::{
    mem::offset_of,
    pin::Pin,
    sync::{Arc, LazyLock, Mutex},
};

use cranelift_codegen::{
    Context,
    ir::{AbiParam, Function, InstBuilder, Signature, UserFuncName, types},
    isa::{CallConv, OwnedTargetIsa},
    settings::{self, Configurable},
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;

use super::emitter::MEMORY;
use crate::{
    fault::Fault,
    runtime::{Control, Entry, routines::FailureSite},
};

/// One compiled function. It has no relocations: whatever it calls, it calls by address.
pub(crate) struct MachineCode {
    address: usize,
    /// Only ever taken to be freed; the lock makes it `Sync`.
    module: Mutex<Option<JITModule>>,
    _kept: Kept,
}

/// The code holds the address of each.
#[derive(Default)]
pub(super) struct Kept {
    pub sites: Vec<Pin<Box<FailureSite>>>,
    pub entries: Vec<Arc<Entry>>,
}

impl MachineCode {
    pub(super) fn new(function: Function, kept: Kept) -> Result<Self, Fault> {
        let failed = |error| Fault::fatal(format!("could not generate machine code: {error:?}"));
        let mut module = JITModule::new(JITBuilder::with_isa(isa()?, cranelift_module::default_libcall_names()));
        let id = module.declare_anonymous_function(&function.signature).map_err(failed)?;
        module.define_function(id, &mut Context::for_function(function)).map_err(failed)?;
        module.finalize_definitions().map_err(failed)?;
        let address = module.get_finalized_function(id) as usize;
        Ok(Self { address, module: Mutex::new(Some(module)), _kept: kept })
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for MachineCode {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.module.get_mut().map(Option::take) {
            // SAFETY: whoever runs the code holds the program or the loop that owns it, so nobody is running it.
            unsafe { module.free_memory() };
        }
    }
}

pub(super) fn isa() -> Result<OwnedTargetIsa, Fault> {
    static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) { "true" } else { "false" };
        for (name, value) in [("opt_level", "speed"), ("enable_verifier", verify), ("unwind_info", "false")] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
    });
    ISA.clone().map_err(|reason| Fault::fatal(format!("cannot generate code for this processor: {reason}")))
}

/// The signature of [`Routine`](crate::runtime::abi::Routine).
pub(super) fn routine_signature(isa: &OwnedTargetIsa) -> Signature {
    let params = vec![AbiParam::new(types::I64); 3];
    Signature { params, returns: vec![AbiParam::new(types::I8)], call_conv: isa.default_call_conv() }
}

/// That of a routine, followed by the routine itself.
pub(super) fn trampoline_signature() -> Signature {
    Signature { params: vec![AbiParam::new(types::I64); 4], returns: Vec::new(), call_conv: CallConv::PreserveAll }
}

/// The address of a function that calls a routine and changes no register, so it leaves the status in
/// [`Control::status_aside`]. A loop that seldom makes such a call can still keep its values in registers, and the
/// collector finds them on the stack, where this function saves them.
pub(super) fn trampoline() -> Result<usize, Fault> {
    static TRAMPOLINE: LazyLock<Result<MachineCode, Fault>> = LazyLock::new(|| {
        let (isa, signature) = (isa()?, trampoline_signature());
        let mut function = Function::with_name_signature(UserFuncName::default(), signature);
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut function, &mut context);
        let block = builder.create_block();
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let &[control, callee_context, io, callee] = builder.block_params(block) else {
            unreachable!("there are four")
        };
        let signature = builder.import_signature(routine_signature(&isa));
        let call = builder.ins().call_indirect(signature, callee, &[control, callee_context, io]);
        let status = builder.inst_results(call)[0];
        let status = builder.ins().uextend(types::I64, status);
        builder.ins().store(MEMORY, status, control, offset_of!(Control, status_aside) as i32);
        builder.ins().return_(&[]);
        builder.seal_all_blocks();
        builder.finalize(isa.frontend_config());
        MachineCode::new(function, Kept::default())
    });
    TRAMPOLINE.as_ref().map(MachineCode::address).map_err(Fault::clone)
}
