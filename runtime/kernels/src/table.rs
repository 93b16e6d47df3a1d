//! The one table of the JDK methods that kernels stand in for. A line that a release has no method for is never found.

use crate::adapters::{arrays, ciphers, digests, numbers, strings};
use crate::leaf::LeafClass;
use crate::{checksum, leaves, math};

pub static TABLE: &[LeafClass] = leaves! {
    "java/lang/StringLatin1" {
        Reads "equals([B[B)Z" => strings::equals,
        Reads "compareTo([B[B)I" => strings::compare::<u8, u8>,
        Reads "compareToUTF16([B[B)I" => strings::compare::<u8, u16>,
        Reads "hashCode([B)I" => strings::hash::<u8>,
        Reads "indexOfChar([BIII)I" => strings::index_of_char::<u8>,
        Reads "indexOf([B[B)I" => strings::index_of::<u8, u8>,
        Reads "indexOf([BI[BII)I" => strings::index_from::<u8, u8>,
        Writes "inflate([BI[CII)V" => strings::inflate::<u16>,
        Writes "inflate([BI[BII)V" => strings::inflate::<u8>,
    }
    "java/lang/StringUTF16" {
        Reads "equals([B[B)Z" => strings::equals,
        Reads "compareTo([B[B)I" => strings::compare::<u16, u16>,
        Reads "compareToLatin1([B[B)I" => strings::compare::<u16, u8>,
        Reads "hashCode([B)I" => strings::hash::<u16>,
        Reads "indexOfChar([BIII)I" => strings::index_of_char::<u16>,
        Reads "indexOf([B[B)I" => strings::index_of::<u16, u16>,
        Reads "indexOf([BI[BII)I" => strings::index_from::<u16, u16>,
        Reads "indexOfLatin1([B[B)I" => strings::index_of::<u16, u8>,
        Reads "indexOfLatin1([BI[BII)I" => strings::index_from::<u16, u8>,
        Writes "compress([CI[BII)I" => strings::compress::<u16, 0xff>,
        Writes "compress([BI[BII)I" => strings::compress::<u8, 0xff>,
        Writes "getChars([BII[CI)V" => strings::get_chars,
    }
    "java/lang/StringCoding" {
        Reads "countPositives([BII)I" => strings::count_positives,
        Reads "hasNegatives([BII)Z" => strings::has_negatives,
        Writes "implEncodeAsciiArray([CI[BII)I" => strings::compress::<u16, 0x7f>,
        Writes "implEncodeISOArray([BI[BII)I" => strings::compress::<u8, 0xff>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" { Writes "implEncodeISOArray([CI[BII)I" => strings::compress::<u16, 0xff> }
    "java/util/Base64$Encoder" { Writes "encodeBlock([BII[BIZ)V" => strings::encode_base64 }
    "java/util/Base64$Decoder" { Writes "decodeBlock([BII[BIZZ)I" => strings::decode_base64 }

    "java/util/Arrays" {
        Reads "equals([B[B)Z" => arrays::equals::<u8>,
        Reads "equals([C[C)Z" => arrays::equals::<u16>,
        Reads "equals([I[I)Z" => arrays::equals::<u32>,
        Reads "equals([J[J)Z" => arrays::equals::<u64>,
        Reads "hashCode([B)I" => arrays::hash::<i8>,
        Reads "hashCode([C)I" => arrays::hash::<u16>,
        Reads "hashCode([S)I" => arrays::hash::<i16>,
        Reads "hashCode([I)I" => arrays::hash::<i32>,
        Writes "fill([ZZ)V" => |values: &mut [u8], value: u8| arrays::fill(values, value & 1),
        Writes "fill([BB)V" => arrays::fill::<u8>,
        Writes "fill([CC)V" => arrays::fill::<u16>,
        Writes "fill([SS)V" => arrays::fill::<u16>,
        Writes "fill([II)V" => arrays::fill::<u32>,
        Writes "fill([FF)V" => arrays::fill::<u32>,
        Writes "fill([JJ)V" => arrays::fill::<u64>,
        Writes "fill([DD)V" => arrays::fill::<u64>,
        Writes "fill([ZIIZ)V" => |values: &mut [u8], start: i32, end: i32, value: u8| {
            arrays::fill_range(values, start, end, value & 1)
        },
        Writes "fill([BIIB)V" => arrays::fill_range::<u8>,
        Writes "fill([CIIC)V" => arrays::fill_range::<u16>,
        Writes "fill([SIIS)V" => arrays::fill_range::<u16>,
        Writes "fill([IIII)V" => arrays::fill_range::<u32>,
        Writes "fill([FIIF)V" => arrays::fill_range::<u32>,
        Writes "fill([JIIJ)V" => arrays::fill_range::<u64>,
        Writes "fill([DIID)V" => arrays::fill_range::<u64>,
    }
    "jdk/internal/util/ArraysSupport" {
        Reads "vectorizedMismatch(Ljava/lang/Object;JLjava/lang/Object;JII)I" => arrays::mismatch,
        Reads "vectorizedHashCode(Ljava/lang/Object;IIII)I" => arrays::hash_range,
    }
    "java/util/DualPivotQuicksort" {
        Writes "sort(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V" => arrays::sort::<i32, false>,
        Writes "sort(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V" => arrays::sort::<i64, false>,
        Writes "sort(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V" => arrays::sort::<i32, true>,
        Writes "sort(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V" => arrays::sort::<i64, true>,
    }
    "java/lang/Thread" { Any "onSpinWait()V" => std::hint::spin_loop }

    "java/lang/Math" {
        Pure "sin(D)D" => math::sin,
        Pure "cos(D)D" => math::cos,
        Pure "tan(D)D" => f64::tan,
        Pure "exp(D)D" => f64::exp,
        Pure "log(D)D" => f64::ln,
        Pure "log10(D)D" => math::log10,
        Pure "pow(DD)D" => math::pow,
        // The compiler expands these itself where the processor can, so they are mostly for the interpreter.
        Pure "sqrt(D)D" => f64::sqrt,
        Pure "floor(D)D" => f64::floor,
        Pure "ceil(D)D" => f64::ceil,
        Pure "fma(DDD)D" => f64::mul_add,
        Pure "fma(FFF)F" => f32::mul_add,
    }
    "java/lang/StrictMath" { Pure "sqrt(D)D" => f64::sqrt }
    "java/lang/Integer" {
        Pure "numberOfLeadingZeros(I)I" => u32::leading_zeros,
        Pure "compress(II)I" => |value: u32, mask: u32| math::compress(value.into(), mask.into()) as u32,
        Pure "expand(II)I" => |value: u32, mask: u32| math::expand(value.into(), mask.into()) as u32,
    }
    "java/lang/Long" {
        Pure "compress(JJ)J" => math::compress,
        Pure "expand(JJ)J" => math::expand,
    }
    "java/lang/Float" {
        Pure "float16ToFloat(S)F" => math::from_half,
        Pure "floatToFloat16(F)S" => |value: f32| math::to_half(value).map(i32::from),
    }
    "java/math/BigInteger" {
        Any "implMultiplyToLen([II[II[I)[I" => numbers::multiply,
        Writes "implSquareToLen([II[II)[I" => numbers::square,
        Writes "implMulAdd([I[IIII)I" => numbers::multiply_add,
        Writes "implMontgomeryMultiply([I[I[IIJ[I)[I" => numbers::montgomery_multiply,
        Writes "implMontgomerySquare([I[IIJ[I)[I" => numbers::montgomery_square,
        Writes "shiftLeftImplWorker([I[IIII)V" => numbers::shift_left,
        Writes "shiftRightImplWorker([I[IIII)V" => numbers::shift_right,
    }

    "java/util/zip/CRC32" {
        Pure "update(II)I" => |crc: u32, byte: u8| checksum::crc32(crc, &[byte]),
        Reads "updateBytes0(I[BII)I" => digests::crc32,
        Reads "updateByteBuffer0(IJII)I" => digests::crc32_direct,
    }
    "java/util/zip/CRC32C" {
        Reads "updateBytes(I[BII)I" => digests::crc32c,
        Reads "updateDirectByteBuffer(IJII)I" => digests::crc32c_direct,
    }
    "java/util/zip/Adler32" {
        Pure "update(II)I" => |sum: u32, byte: u8| checksum::adler32(sum, &[byte]),
        Reads "updateBytes(I[BII)I" => digests::adler32,
        Reads "updateByteBuffer(IJII)I" => digests::adler32_direct,
    }
    "sun/security/provider/DigestBase" { Writes "implCompressMultiBlock0([BII)I" => digests::compress_blocks }
    "sun/security/provider/MD5" { Writes "implCompress0([BI)V" => digests::compress_block }
    "sun/security/provider/SHA" { Writes "implCompress0([BI)V" => digests::compress_block }
    "sun/security/provider/SHA2" { Writes "implCompress0([BI)V" => digests::compress_block }
    "sun/security/provider/SHA5" { Writes "implCompress0([BI)V" => digests::compress_block }
    "sun/security/provider/SHA3" {
        Writes "implCompress0([BI)V" => digests::compress_block,
        Writes "keccak([J)V" => digests::keccak,
    }

    "com/sun/crypto/provider/AESCrypt" {
        Writes "implEncryptBlock([BI[BI)V" => ciphers::aes_block::<false>,
        Writes "implDecryptBlock([BI[BI)V" => ciphers::aes_block::<true>,
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        Writes "implECBEncrypt([BII[BI)I" => ciphers::codebook::<false>,
        Writes "implECBDecrypt([BII[BI)I" => ciphers::codebook::<true>,
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        Writes "implEncrypt([BII[BI)I" => ciphers::chained::<false>,
        Writes "implDecrypt([BII[BI)I" => ciphers::chained::<true>,
    }
    "com/sun/crypto/provider/CounterMode" { Any "implCrypt([BII[BI)I" => ciphers::count }
    "com/sun/crypto/provider/GHASH" { Writes "processBlocks([BII[J[J)V" => ciphers::ghash }
    "com/sun/crypto/provider/ChaCha20Cipher" { Writes "implChaCha20Block([I[B)I" => ciphers::chacha20 }
    "com/sun/crypto/provider/Poly1305" { Writes "processMultipleBlocks([BII[J[J)V" => ciphers::poly1305 }
};
