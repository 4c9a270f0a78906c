//! Functions and closures: entering one, and deciding whether a call is inlined.

use std::{mem::offset_of, rc::Rc, sync::Arc};

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};

use super::{
    emitter::{Emitter, MEMORY},
    flow::{Flow, Frame},
    value::{Site, Val},
};
use crate::{
    builtins,
    ir::{Kind, Optimization, Type},
    runtime::{
        Control, Entry, KnownClosure,
        routines::{self, Problem},
    },
};

/// Functions of up to this many nodes are inlined: in code that seldom runs, outside of loops, and inside them.
const INLINE_COLD: usize = 8;
const INLINE_ONCE: usize = 40;
const INLINE_IN_LOOP: usize = 250;
/// Nothing is inlined past these, so that compile time stays in proportion to the source.
const MAX_INLINED_NODES: usize = 40_000;
const MAX_INLINE_DEPTH: usize = 400;

impl Emitter<'_> {
    /// The whole of a function that is called through its entry.
    pub fn function(&mut self, entry: &Arc<Entry>, closure: Value, io: Value) -> Option<Val> {
        let stack_pointer = self.builder.ins().get_stack_pointer(types::I64);
        let limit = self.load_control(offset_of!(Control, stack_limit));
        let too_deep = self.builder.ins().icmp(IntCC::UnsignedLessThan, stack_pointer, limit);
        self.fail_if(too_deep, Problem::StackOverflow, &[]);

        let params = Type::record(entry.function.params.iter().copied());
        let (captures, mut args) = (self.load(closure, 1, entry.environment), self.load(io, 0, params));
        let captures = self.open_captured(&captures, entry.environment, &mut entry.captured.iter());
        if entry.is_recursive() {
            let (start, words) = (self.new_block(), self.words(&args));
            args = self.block_parameters(start, params);
            self.open_loop(start, &words);
            self.restart = Some((entry.clone(), start));
        }
        self.safepoint();
        let mut frame = Frame::new(entry, 0, [captures.parts(), args.parts()].concat());
        let flow = self.flow(&mut frame, entry.function.body(), true);
        self.join(flow, entry.function.result())
    }

    /// The closure at `address`, as a symbolic one.
    pub fn open_closure(&mut self, address: Value, known: &KnownClosure) -> Val {
        if self.optimization == Optimization::Off {
            return Val::Word(address);
        }
        let captures = self.load(address, 1, known.entry.environment);
        let captures = self.open_captured(&captures, known.entry.environment, &mut known.captured.iter());
        Val::Closure(known.entry.clone(), Rc::from(captures.parts()))
    }

    fn open_captured(&mut self, value: &Val, ty: Type, known: &mut std::slice::Iter<Option<KnownClosure>>) -> Val {
        match &ty.kind {
            Kind::Record(fields) => Val::Parts(
                value.parts().iter().zip(fields).map(|(part, &ty)| self.open_captured(part, ty, known)).collect(),
            ),
            Kind::Function(..) if let Some(Some(closure)) = known.next() => self.open_closure(value.word(), closure),
            _ => value.clone(),
        }
    }

    /// Builds a closure. Its function is compiled on its own, but still knows the closures that it captured.
    pub fn set_apart(&mut self, value: Val, ty: Type) -> Val {
        let value = match known_closure(&value) {
            Some(known) if known.captured.iter().any(Option::is_some) => {
                let Val::Closure(_, captures) = value else { unreachable!("it is known") };
                let entry = known.entry.knowing(known.captured);
                self.kept.entries.push(entry.clone());
                Val::Closure(entry, captures)
            }
            _ => value,
        };
        Val::assemble(ty, &mut self.words(&value).into_iter())
    }

    pub fn call(&mut self, callee: Arc<Entry>, args: Vec<Val>, site: Site, tail: bool) -> Flow {
        if let Some((_, start)) = self.restart.clone().filter(|(current, _)| tail && Arc::ptr_eq(current, &callee)) {
            let words = self.words_of_all(&args);
            self.jump(start, &words);
            return Flow::NEVER;
        }
        let size_limit = match (self.cold, self.loops.len()) {
            (true, _) => INLINE_COLD,
            (false, 0) => INLINE_ONCE,
            (false, _) => INLINE_IN_LOOP,
        };
        let worthwhile = callee.function.nodes.len() <= size_limit || args.iter().any(Val::is_symbolic);
        if worthwhile && self.can_inline() && !callee.is_recursive() {
            return self.inline(&callee, args, site, tail);
        }
        let (entry, no_closure) = (self.address_of::<Entry>(&callee), self.int(0));
        let result = self.call_entry(entry, no_closure, &args, callee.function.result());
        if callee.is_recursive() {
            // A deep recursion may make all of its garbage on the way back.
            self.safepoint();
        }
        Flow::Value(result)
    }

    pub fn apply(&mut self, closure: Val, args: Vec<Val>, result: Type, site: Site, tail: bool) -> Flow {
        if let Val::Closure(callee, captures) = &closure
            && self.can_inline()
        {
            return self.inline(callee, [captures, args.as_slice()].concat(), site, tail);
        }
        let address = self.dereference(&closure);
        let entry = self.builder.ins().load(types::I64, MEMORY, address, 0);
        Flow::Value(self.call_entry(entry, address, &args, result))
    }

    pub fn call_builtin(&mut self, name: &str, item: Option<Type>, args: &[Val], result: Type) -> Val {
        self.tally.allocations += 1;
        let builtin = builtins::find(name).expect("the verifier found it");
        let context = self.int(item.map_or(builtin.context, |item| std::ptr::from_ref(item.info()) as usize) as i64);
        let callee = self.routine(builtin.routine);
        self.call_address(callee, context, args, result)
    }

    fn can_inline(&self) -> bool {
        self.optimization == Optimization::On
            && self.inlined_nodes < MAX_INLINED_NODES
            && self.inline_depth < MAX_INLINE_DEPTH
    }

    fn inline(&mut self, callee: &Entry, locals: Vec<Val>, site: Site, tail: bool) -> Flow {
        self.inlined_nodes += callee.function.nodes.len();
        self.inline_depth += 1;
        let flow = self.flow(&mut Frame::new(callee, site, locals), callee.function.body(), tail);
        self.inline_depth -= 1;
        flow
    }

    /// Calls a function through its entry, and has it compiled first if this is its first call.
    fn call_entry(&mut self, entry: Value, closure: Value, args: &[Val], result: Type) -> Val {
        let field = self.builder.ins().iadd_imm_u(entry, offset_of!(Entry, address) as i64);
        let address = self.builder.ins().atomic_load(types::I64, MEMORY, field);
        let is_new = self.builder.ins().icmp_imm_s(IntCC::Equal, address, 0);
        self.detour_if(is_new, |emitter, next| {
            let compile = emitter.routine(routines::compile);
            emitter.invoke(compile, entry, entry);
            emitter.jump(next, &[]);
        });
        let address = self.builder.ins().atomic_load(types::I64, MEMORY, field);
        self.call_address(address, closure, args, result)
    }

    pub fn call_address(&mut self, callee: Value, context: Value, args: &[Val], result: Type) -> Val {
        let words = self.words_of_all(args);
        let io = self.outgoing(&words, result.width());
        self.invoke(callee, context, io);
        self.load(io, 0, result)
    }
}

fn known_closure(value: &Val) -> Option<KnownClosure> {
    fn gather(value: &Val, ty: Type, captured: &mut Vec<Option<KnownClosure>>) {
        match &ty.kind {
            Kind::Record(fields) => value.parts().iter().zip(fields).for_each(|(part, &ty)| gather(part, ty, captured)),
            Kind::Function(..) => captured.push(known_closure(value)),
            _ => {}
        }
    }
    let Val::Closure(entry, captures) = value else { return None };
    let mut captured = Vec::new();
    gather(&Val::Parts(captures.clone()), entry.environment, &mut captured);
    Some(KnownClosure { entry: entry.clone(), captured })
}
