//! The frame of a naked function, with the call frame information that lets debuggers and unwinders pass it.

/// The first lines of a `naked_asm!`.
macro_rules! prologue {
    () => {
        concat!(
            ".cfi_startproc\n",
            "push rbp\n",
            ".cfi_def_cfa_offset 16\n",
            ".cfi_offset rbp, -16\n",
            "mov rbp, rsp\n",
            ".cfi_def_cfa_register rbp",
        )
    };
}

/// Its last lines, which return.
macro_rules! epilogue {
    () => {
        concat!("leave\n", ".cfi_def_cfa rsp, 8\n", "ret\n", ".cfi_endproc")
    };
}

pub(crate) use {epilogue, prologue};
