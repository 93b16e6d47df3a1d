//! The natives of `java.lang.invoke`.

pub mod member_name;

use std::sync::atomic::{Ordering, fence};

use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownField;
use rjvm_vm::native::NativeClass;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;
use rjvm_vm::{compiled, natives};

static CALL_SITE_TARGET: KnownField = KnownField::new("java/lang/invoke/CallSite", "target");

pub const NATIVES: &[&[NativeClass]] = &[natives! {
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives()V" => |_: &mut Thread| (),
        "init(Ljava/lang/invoke/MemberName;Ljava/lang/Object;)V" => member_name::init,
        "expand(Ljava/lang/invoke/MemberName;)V" => member_name::expand,
        "resolve(Ljava/lang/invoke/MemberName;Ljava/lang/Class;IZ)Ljava/lang/invoke/MemberName;" => member_name::resolve,
        "objectFieldOffset(Ljava/lang/invoke/MemberName;)J" => member_name::field_offset,
        "staticFieldOffset(Ljava/lang/invoke/MemberName;)J" => member_name::field_offset,
        "staticFieldBase(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" => member_name::static_base,
        "getMemberVMInfo(Ljava/lang/invoke/MemberName;)Ljava/lang/Object;" => member_name::vm_info,
        "setCallSiteTargetNormal(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
        "setCallSiteTargetVolatile(Ljava/lang/invoke/CallSite;Ljava/lang/invoke/MethodHandle;)V" => set_target,
        // The VM keeps nothing in a call site's context.
        "clearCallSiteContext(Ljava/lang/invoke/MethodHandleNatives$CallSiteContext;)V" => |_: &mut Thread| (),
        // The JDK compares its constants with those that the VM lists here, and this VM lists none.
        "getNamedCon(I[Ljava/lang/Object;)I" => |_: &mut Thread| 0,
    }
    "java/lang/invoke/MethodHandle" {
        "invoke([Ljava/lang/Object;)Ljava/lang/Object;" => |thread: &mut Thread| refuse_reflection(thread, "invoke"),
        "invokeExact([Ljava/lang/Object;)Ljava/lang/Object;" => |thread: &mut Thread| refuse_reflection(thread, "invokeExact"),
    }
}];

fn set_target(thread: &mut Thread, site: Handle, target: Option<Handle>) {
    site.set_object(thread, CALL_SITE_TARGET.get(), target);
    fence(Ordering::SeqCst);
    compiled::call_site_changed(thread, site);
}

fn refuse_reflection(thread: &mut Thread, name: &str) -> Result<()> {
    Err(thread.throw(
        Exception::UnsupportedOperationException,
        format_args!("cannot reflectively invoke MethodHandle.{name}"),
    ))
}
