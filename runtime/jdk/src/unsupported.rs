//! The `JVM_*` functions that we lack. The JDK's libraries bind them on loading, so they exist, and fail by name.

use rjvm_vm::fatal;

macro_rules! unsupported {
    ($($feature:literal { $($name:ident)* })*) => {$($(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> ! {
            fatal(format_args!("{} is not supported: it belongs to {}", stringify!($name), $feature))
        }
    )*)*};
}

unsupported! {
    "HotSpot's use of libverify" {
        JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
        JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
        JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount JVM_GetClassMethodsCount
        JVM_GetClassNameUTF JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode
        JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes JVM_GetMethodIxExceptionTableEntry
        JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount JVM_GetMethodIxLocalsCount
        JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF JVM_GetMethodIxSignatureUTF
        JVM_IsConstructorIx JVM_IsSameClassPackage JVM_IsVMGeneratedMethodIx JVM_ReleaseUTF
    }
}
