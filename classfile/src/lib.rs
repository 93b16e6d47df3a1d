//! Class files: parsing, instructions, frame types and verification.
