//! Bytecode, with the frame before each instruction and what the profile says of it.

use rjvm_classfile::{
    Constant, ConstantPool, Flow, Instruction, Kind, KindFrame, MethodBody, external_class_name, mutf8,
};

use super::{Line, Namer};
use crate::ir::{Decision, Verdict};
use crate::{Bci, MethodId};

const WIDE: u8 = 196;

/// By opcode (JVMS 7).
const MNEMONICS: &str = "nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 \
    lconst_1 fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload \
    iload_0 iload_1 iload_2 iload_3 lload_0 lload_1 lload_2 lload_3 fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 \
    dload_2 dload_3 aload_0 aload_1 aload_2 aload_3 iaload laload faload daload aaload baload caload saload istore \
    lstore fstore dstore astore istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 lstore_2 lstore_3 fstore_0 \
    fstore_1 fstore_2 fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 astore_0 astore_1 astore_2 astore_3 iastore lastore \
    fastore dastore aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap iadd ladd \
    fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem ineg lneg fneg dneg ishl \
    lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b \
    i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge \
    if_icmpgt if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch ireturn lreturn freturn dreturn \
    areturn return getstatic putstatic getfield putfield invokevirtual invokespecial invokestatic invokeinterface \
    invokedynamic new newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide \
    multianewarray ifnull ifnonnull goto_w jsr_w";

/// The compiled method, then each inlined one, as often as it was inlined.
pub fn list(namer: Namer, root: MethodId, decisions: &[Decision]) -> Vec<Line> {
    let inlined = decisions.iter().filter(|decision| matches!(decision.verdict, Verdict::Inlined(_)));
    let callees = inlined.filter_map(|decision| Some((&*decision.position, decision.callee?)));
    let mut lines = Vec::new();
    for (callers, method) in [(&[][..], root)].into_iter().chain(callees) {
        if let Some(body) = namer.answers.body(method) {
            let has_profile = namer.answers.profile(method).is_some();
            Method { namer, id: method, body, callers, has_profile }.list(&mut lines);
        }
    }
    lines
}

struct Method<'a> {
    namer: Namer<'a>,
    id: MethodId,
    body: MethodBody<'a>,
    callers: &'a [(MethodId, Bci)],
    has_profile: bool,
}

impl Method<'_> {
    fn list(&self, lines: &mut Vec<Line>) {
        let (MethodBody { code, pool, .. }, flow) = (self.body, Flow::of(&self.body));
        lines.push(self.heading());
        for (index, block) in flow.blocks().iter().enumerate() {
            let mut frame = flow.entry_frame(index);
            for (bci, instruction) in code.instructions_in(block.start, block.end) {
                let position = self.callers.iter().copied().chain([(self.id, bci)]).collect();
                let types = frame.as_ref().map_or("unreachable".into(), frame_text);
                let comment = [vec![types], self.profile(bci, &instruction)].concat().join(", ");
                let text = format!("{bci:>5} {}", self.instruction(bci, &instruction));
                lines.push(Line::new(text, Some(position)).commented(comment));
                frame.iter_mut().for_each(|frame| frame.step(&instruction, pool));
            }
        }
        for row in code.handlers() {
            let caught = if row.catch_type == 0 { "anything".into() } else { pool_entry(pool, row.catch_type) };
            let text = format!("      catch {caught} in {}..{} at {}", row.start, row.end, row.handler);
            let is_entered = self.has_profile && self.namer.answers.handler_entered(self.id, row.handler);
            lines.push(Line::new(text, None).commented(if is_entered { "entered" } else { "" }.into()));
        }
    }

    fn heading(&self) -> Line {
        let site =
            self.callers.last().map(|&(caller, bci)| format!("inlined at {}@{bci}, ", self.namer.method(caller)));
        let counts = self.namer.answers.profile(self.id).map_or("no profile".into(), |profile| {
            format!("{} calls, {} deoptimisations", profile.invocations, profile.deopts)
        });
        Line::heading(self.namer.signature(self.id)).commented(site.unwrap_or_default() + &counts)
    }

    fn instruction(&self, bci: Bci, instruction: &Instruction) -> String {
        use Instruction::*;
        let (code, pool) = (self.body.code, self.body.pool);
        let opcode = code.bytecode[bci as usize + usize::from(code.bytecode[bci as usize] == WIDE)];
        let mnemonic = MNEMONICS.split(' ').nth(opcode.into()).unwrap_or_default();
        let next = code.decode(bci).1;
        let local = |slot: u16, at: Bci| {
            let name = code.local_name(pool, slot, at).map(|name| format!("({})", mutf8::to_string_lossy(name)));
            let number = (next > bci + 1).then(|| slot.to_string());
            number.into_iter().chain(name).collect::<Vec<_>>().join(" ")
        };
        let operands = match *instruction {
            IntConst(int) if next > bci + 1 => int.to_string(),
            Load(_, slot) => local(slot, bci),
            // A variable's scope starts after its first store.
            Store(_, slot) => local(slot, next),
            Increment(slot, amount) => format!("{} by {amount}", local(slot, bci)),
            Ldc(index)
            | GetStatic(index)
            | PutStatic(index)
            | GetField(index)
            | PutField(index)
            | New(index)
            | Invoke(_, index)
            | NewObjectArray(index)
            | CheckCast(index)
            | InstanceOf(index) => pool_entry(pool, index),
            MultiNewArray(index, dimensions) => format!("{} {dimensions}", pool_entry(pool, index)),
            NewArray(element) => format!("{element:?}").to_lowercase(),
            Switch(_) => {
                let switch = code.switch(bci);
                let cases: String = switch.cases().map(|(key, target)| format!("{key}: {target}, ")).collect();
                format!("{cases}default: {}", switch.default())
            }
            _ => instruction.branch_target().map(|target| target.to_string()).unwrap_or_default(),
        };
        format!("{mnemonic} {operands}").trim_end().to_owned()
    }

    fn profile(&self, bci: Bci, instruction: &Instruction) -> Vec<String> {
        if !self.has_profile {
            return Vec::new();
        }
        let Namer { answers, names } = self.namer;
        let (site, mut notes) = (answers.site_profile(self.id, bci), Vec::new());
        match instruction {
            Instruction::Switch(_) => {
                let mut targets: Vec<Bci> = self.body.code.targets(*instruction).collect();
                targets.sort_unstable();
                targets.dedup();
                notes.extend(targets.iter().map(|&to| format!("to {to} x{}", answers.switch_count(self.id, bci, to))));
            }
            Instruction::Invoke(..) | Instruction::CheckCast(_) | Instruction::InstanceOf(_) => {
                let classes = site.classes.iter().flatten();
                // The interpreter starts to count at the second class.
                let is_sole = classes.clone().count() == 1 && site.other_classes == 0;
                notes.extend(classes.map(|&(class, count)| match is_sole {
                    true => format!("always {}", names.class(class)),
                    false => format!("{} x{count}", names.class(class)),
                }));
                notes.extend((site.other_classes > 0).then(|| format!("other classes x{}", site.other_classes)));
                notes.extend(site.null_seen.then(|| "null seen".into()));
            }
            _ if instruction.branch_target().is_some() && instruction.falls_through() => {
                notes.push(format!("taken x{}, not taken x{}", site.taken, site.not_taken));
            }
            _ => {}
        }
        notes.extend(site.threw.then(|| "threw".into()));
        notes
    }
}

/// A letter for each local, then for each operand: `[AI- | J]`.
fn frame_text(frame: &KindFrame) -> String {
    let letter = |kind: &Kind| match kind {
        Kind::Int => 'I',
        Kind::Long => 'J',
        Kind::Float => 'F',
        Kind::Double => 'D',
        Kind::Reference => 'A',
        Kind::Top => '-',
    };
    let [locals, stack] = [&frame.locals, &frame.stack].map(|kinds| kinds.iter().map(letter).collect::<String>());
    format!("[{locals} | {stack}]")
}

pub fn pool_entry(pool: ConstantPool, index: u16) -> String {
    let text = mutf8::to_string_lossy;
    match pool.get(index) {
        Constant::Integer(int) => int.to_string(),
        Constant::Long(long) => format!("{long}L"),
        Constant::Float(float) => format!("{float:?}f"),
        Constant::Double(double) => format!("{double:?}"),
        Constant::String(utf8) => format!("{:?}", text(pool.utf8(utf8))),
        Constant::Class(name) => external_class_name(pool.utf8(name)),
        Constant::MethodType(descriptor) => text(pool.utf8(descriptor)).into(),
        Constant::MethodHandle { kind, member } => format!("{kind:?} {}", pool_entry(pool, member)),
        Constant::Field { class, .. } => format!("{}.{}", pool_entry(pool, class), text(pool.member(index).name)),
        Constant::Method { class, .. } | Constant::InterfaceMethod { class, .. } => {
            let member = pool.member(index);
            format!("{}.{}{}", pool_entry(pool, class), text(member.name), text(member.descriptor))
        }
        Constant::Dynamic { .. } | Constant::InvokeDynamic { .. } => {
            let dynamic = pool.dynamic(index);
            format!("{}:{}", text(dynamic.name), text(dynamic.descriptor))
        }
        Constant::Invalid | Constant::Utf8(_) | Constant::NameAndType { .. } => format!("#{index}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mnemonics_are_at_their_opcodes() {
        let opcode = |name| MNEMONICS.split(' ').position(|mnemonic| mnemonic == name);
        let found = ["iaload", "iadd", "iinc", "goto", "new", "wide", "jsr_w"].map(opcode);
        assert_eq!(found, [46, 96, 132, 167, 187, WIDE.into(), 201].map(Some));
    }
}
