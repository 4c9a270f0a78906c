//! The verifier guards code generation: whatever it lets through must compile.

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::*;
use crate::{check::Checker, runtime::Program, session::Mode, source::Sources, syntax};

const SCRIPT: &str = r#"
case class Tree(size: Int, children: Array[Tree])
def sum(n: Int, total: Int): Int = if (n == 0) total else sum(n - 1, total + n)
def fields(line: String, limit: Double): Int = {
  var count = 0
  val bump = (n: Int) => count += n
  while (count < limit && line.contains("a")) bump(line.split(',')(1).length)
  try { if (line.starts_with("ab")) count = -count } finally bump(1)
  count
}
val tree = Tree(sum(3, 0), Array())
(tree.size, 'c') match { case (1 | 2, _) => fields("a,b", 2) case (n, c) if !(n > c) => n / 2 }
"#;

fn functions() -> Vec<Function> {
    let statements = syntax::parse(Sources::default().add("script", SCRIPT), SCRIPT).unwrap();
    let program = Program::new(Optimization::On);
    Checker::default().input(&statements, Mode::Script, &program).unwrap();
    (0..program.next_id()).map(|id| program.entry(id).unwrap().function.clone()).collect()
}

/// Gives the node at `target` some part of the one at `donor`.
fn mutate(functions: &mut [Function], (how, target, donor): (u8, Index, Index)) -> FunctionId {
    let places: Vec<_> =
        functions.iter().enumerate().flat_map(|(id, f)| (0..f.nodes.len()).map(move |node| (id, node))).collect();
    let (&(id, node), &(donor_id, donor)) = (target.get(&places), donor.get(&places));
    let donor = functions[donor_id].nodes[donor].clone();
    let node = &mut functions[id].nodes[node];
    match how {
        0 => node.op = donor.op,
        1 => node.ty = donor.ty,
        2 => node.args = donor.args,
        3 => node.args.reverse(),
        4 => _ = node.args.pop(),
        _ => (node.op, node.ty) = (donor.op, donor.ty),
    }
    id as FunctionId
}

#[test]
fn mutated_code_is_refused_or_compiles() {
    let functions = functions();
    let config =
        ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    proptest!(config, |(mutation in (0..6_u8, any::<Index>(), any::<Index>()))| {
        let mut functions = functions.clone();
        let id = mutate(&mut functions, mutation);
        if let Ok(program) = Program::load(Code { functions, optimization: Optimization::On, plugins: Vec::new() }) {
            program.entry(id).unwrap().compile().unwrap();
        }
    });
}

#[test]
fn a_node_that_nothing_uses_is_refused() {
    let node = |op| Node { op, args: Vec::new(), ty: Type::unit(), span: None };
    let load = |nodes| {
        let function = Function { name: "f".into(), captures: Vec::new(), params: Vec::new(), nodes };
        Program::load(Code { functions: vec![function], optimization: Optimization::On, plugins: Vec::new() }).is_ok()
    };
    assert!(load(vec![node(Op::Zero)]));
    assert!(!load(vec![node(Op::Call(7)), node(Op::Zero)]));
}
