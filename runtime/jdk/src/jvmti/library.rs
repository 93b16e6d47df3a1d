//! Handing an agent's jar to the JDK's `libinstrument`, which reads its manifest and calls its class.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rjvm_vm::options::Options;
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

use super::{class_paths, in_native};
use crate::jni::{invocation, libraries};

#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    vm().options.attach.loads_agents.is_none()
}

/// Calls `Agent_OnLoad` or `Agent_OnAttach`, and returns its status. `agent` is a jar, then `=` and any options.
fn call_entry(home: &Path, entry: &CStr, agent: &OsStr) -> Result<i32, String> {
    let c_string = |text: &OsStr| CString::new(text.as_bytes()).map_err(|error| error.to_string());
    let library = libraries::open(&c_string(home.join("lib/libinstrument.so").as_os_str())?)
        .map_err(|reason| format!("Java agents need the module java.instrument: {reason}"))?;
    // SAFETY: the library stays loaded, and both of its entries have this type.
    let function: Option<unsafe extern "C" fn(usize, *const c_char, usize) -> i32> =
        unsafe { std::mem::transmute(libc::dlsym(library, entry.as_ptr())) };
    let function = function.ok_or_else(|| format!("libinstrument lacks {entry:?}"))?;
    // SAFETY: it takes the VM, a string that it copies, and null.
    Ok(unsafe { function(invocation::java_vm_address(), c_string(agent)?.as_ptr(), 0) })
}

/// Loads each `-javaagent` before there is a VM, whose options that may extend.
pub fn load_agents(options: &mut Options) -> Result<(), String> {
    for agent in &options.java_agents {
        if call_entry(&options.jdk.home, c"Agent_OnLoad", agent)? != 0 {
            return Err(format!("agent library failed to load: -javaagent:{}", agent.display()));
        }
    }
    class_paths::extend_options(options);
    Ok(())
}

/// Loads an agent into the running VM, and runs its `agentmain`. Returns the status that the attach API expects.
pub fn load_agent(thread: &mut Thread, agent: &OsStr) -> Result<i32, String> {
    in_native(thread, |_| call_entry(&vm().options.jdk.home, c"Agent_OnAttach", agent))
}
