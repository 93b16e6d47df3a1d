//! The compiler: bytecode to SSA to Cranelift IR to relocatable machine code.
