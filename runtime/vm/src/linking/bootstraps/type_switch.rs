//! `SwitchBootstraps.typeSwitch`, where every label is a class: the index of the first that matches, from a restart.

use rjvm_classfile::writer::{Local, MemberName};
use rjvm_classfile::{BasicType, Condition};

use super::Site;
use crate::exception::Result;
use crate::linking::Link;
use crate::release;
use crate::threads::Thread;

const NULL_INDEX: i16 = -1;

pub(super) fn link(thread: &mut Thread, site: &Site) -> Result<Option<Link>> {
    let signature = site.own_signature(thread)?;
    let types: Vec<BasicType> =
        signature.parameters.iter().chain([&signature.result]).map(|class| class.basic_type()).collect();
    if types != [BasicType::Reference, BasicType::Int, BasicType::Int] || !release::has_final_type_switch() {
        return Ok(None);
    }
    let labels = site.arguments.iter().map(|&index| site.class(thread, index)).collect::<Result<Option<Vec<_>>>>()?;
    let Some(labels) = labels else { return Ok(None) };
    let [target, restart] = Local::parameters(signature.descriptor, 0)[..] else {
        unreachable!("it has two parameters")
    };
    site.link_to_nestmate(thread, "$$TypeSwitch", |code| {
        let count = labels.len() as i16;
        code.load(restart)
            .sipush(count + 1)
            .invokestatic(MemberName::new("java/util/Objects", "checkIndex", "(II)I"))
            .pop();
        let present = code.load(target).ifnonnull();
        code.sipush(NULL_INDEX).return_(BasicType::Int).land([present]);
        for (index, label) in (0..).zip(&labels) {
            let passed = code.load(restart).sipush(index).if_icmp(Condition::Gt);
            let mismatch = code.load(target).instanceof(&label.name).if_zero(Condition::Eq);
            code.sipush(index).return_(BasicType::Int).land([passed, mismatch]);
        }
        code.sipush(count).return_(BasicType::Int);
    })
}
