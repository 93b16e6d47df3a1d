//! The tree of calls, with what became of each.

use rjvm_classfile::Instruction;

use super::{Line, Namer, bytecode};
use crate::ir::{Decision, Verdict};

pub fn list(namer: Namer, decisions: &[Decision]) -> Vec<Line> {
    let line = |decision: &Decision| {
        let depth = decision.position.len() - 1;
        let (caller, bci) = decision.position[depth];
        let named = || match namer.answers.body(caller).map(|body| (body.pool, body.code.decode(bci).0)) {
            Some((pool, Instruction::Invoke(_, index))) => bytecode::pool_entry(pool, index),
            _ => String::new(),
        };
        let (outcome, reason) = match decision.verdict {
            Verdict::Inlined(reason) => ("inlined", reason),
            Verdict::Called(reason) => ("called", reason),
            Verdict::Intrinsic => ("replaced", "an intrinsic"),
        };
        let callee = decision.callee.map_or_else(named, |callee| namer.signature(callee));
        let size = decision.callee.map(|callee| format!("{} bytes, ", namer.answers.method(callee).code_size));
        let comment = format!("{reason} ({}frequency {:.3})", size.unwrap_or_default(), decision.frequency);
        let text = format!("{}@{bci} {outcome} {callee}", "  ".repeat(depth + 1));
        Line::new(text, Some(decision.position.clone())).commented(comment)
    };
    decisions.iter().map(line).collect()
}
