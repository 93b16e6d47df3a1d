//! The function table behind a `jvmtiEnv`, in the order of `jvmtiInterface_1_` in `jvmti.h`.

use super::{Status, class_paths, classes, environment, events, missing, prefixes};
use crate::jni::table::{Entry, raw};

pub(super) type Table = [Entry; 156];

/// A function without an implementation fails by name.
macro_rules! table {
    ($($name:ident $(($function:path))?)*) => { [$(table!(@entry $name $($function)?)),*] };
    (@entry $name:ident $function:path) => { raw!($function) };
    (@entry $name:ident) => {{
        extern "C" fn entry() -> Status {
            Err(missing(concat!("JVMTI's ", stringify!($name))))
        }
        raw!(entry)
    }};
}

pub(super) static TABLE: Table = table! {
    Reserved
    SetEventNotificationMode(events::set_mode)
    GetAllModules GetAllThreads SuspendThread ResumeThread StopThread InterruptThread GetThreadInfo GetOwnedMonitorInfo
    GetCurrentContendedMonitor RunAgentThread GetTopThreadGroups GetThreadGroupInfo GetThreadGroupChildren GetFrameCount
    GetThreadState GetCurrentThread GetFrameLocation NotifyFramePop GetLocalObject GetLocalInt GetLocalLong
    GetLocalFloat GetLocalDouble SetLocalObject SetLocalInt SetLocalLong SetLocalFloat SetLocalDouble CreateRawMonitor
    DestroyRawMonitor RawMonitorEnter RawMonitorExit RawMonitorWait RawMonitorNotify RawMonitorNotifyAll SetBreakpoint
    ClearBreakpoint
    GetNamedModule(classes::named_module)
    SetFieldAccessWatch ClearFieldAccessWatch SetFieldModificationWatch ClearFieldModificationWatch
    IsModifiableClass(classes::is_modifiable)
    Allocate(environment::allocate)
    Deallocate(environment::deallocate)
    GetClassSignature GetClassStatus GetSourceFileName GetClassModifiers GetClassMethods GetClassFields
    GetImplementedInterfaces IsInterface IsArrayClass GetClassLoader GetObjectHashCode GetObjectMonitorUsage
    GetFieldName GetFieldDeclaringClass GetFieldModifiers IsFieldSynthetic GetMethodName GetMethodDeclaringClass
    GetMethodModifiers ClearAllFramePops GetMaxLocals GetArgumentsSize GetLineNumberTable GetMethodLocation
    GetLocalVariableTable SetNativeMethodPrefix
    SetNativeMethodPrefixes(prefixes::set)
    GetBytecodes IsMethodNative IsMethodSynthetic
    GetLoadedClasses(classes::loaded)
    GetClassLoaderClasses(classes::initiated)
    PopFrame ForceEarlyReturnObject ForceEarlyReturnInt ForceEarlyReturnLong ForceEarlyReturnFloat
    ForceEarlyReturnDouble ForceEarlyReturnVoid
    RedefineClasses(classes::redefine)
    GetVersionNumber
    GetCapabilities(environment::capabilities)
    GetSourceDebugExtension IsMethodObsolete SuspendThreadList ResumeThreadList AddModuleReads AddModuleExports
    AddModuleOpens AddModuleUses AddModuleProvides IsModifiableModule GetAllStackTraces GetThreadListStackTraces
    GetThreadLocalStorage(environment::thread_data)
    SetThreadLocalStorage(environment::set_thread_data)
    GetStackTrace Reserved GetTag SetTag ForceGarbageCollection IterateOverObjectsReachableFromObject
    IterateOverReachableObjects IterateOverHeap IterateOverInstancesOfClass Reserved GetObjectsWithTags FollowReferences
    IterateThroughHeap Reserved SuspendAllVirtualThreads ResumeAllVirtualThreads SetJNIFunctionTable GetJNIFunctionTable
    SetEventCallbacks(events::set_callbacks)
    GenerateEvents GetExtensionFunctions GetExtensionEvents SetExtensionEventCallback
    DisposeEnvironment(environment::dispose)
    GetErrorName GetJLocationFormat GetSystemProperties GetSystemProperty SetSystemProperty
    GetPhase(events::phase)
    GetCurrentThreadCpuTimerInfo GetCurrentThreadCpuTime GetThreadCpuTimerInfo GetThreadCpuTime GetTimerInfo GetTime
    GetPotentialCapabilities(environment::potential_capabilities)
    Reserved
    AddCapabilities(environment::add_capabilities)
    RelinquishCapabilities GetAvailableProcessors GetClassVersionNumbers GetConstantPool
    GetEnvironmentLocalStorage(environment::data)
    SetEnvironmentLocalStorage(environment::set_data)
    AddToBootstrapClassLoaderSearch(class_paths::add_to_boot)
    SetVerboseFlag
    AddToSystemClassLoaderSearch(class_paths::add_to_system)
    RetransformClasses(classes::retransform)
    GetOwnedMonitorStackDepthInfo
    GetObjectSize(classes::object_size)
    GetLocalInstance SetHeapSamplingInterval
};
