//! `java.util.zip.Inflater` on `zlib-rs`, which is about twice as fast as the JDK's zlib and gives the same bytes.

use std::ops::Range;

use parking_lot::Mutex;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownField;
use rjvm_vm::native::NativeClass;
use rjvm_vm::natives;
use rjvm_vm::objects::Handle;
use rjvm_vm::threads::Thread;
use zlib_rs::{Inflate, InflateError, InflateFlush, Status};

static INPUT_CONSUMED: KnownField = KnownField::new("java/util/zip/Inflater", "inputConsumed");
static OUTPUT_CONSUMED: KnownField = KnownField::new("java/util/zip/Inflater", "outputConsumed");

const WINDOW_BITS: u8 = 15;

/// A decoder takes 45 KiB, and each open jar keeps an idle `Inflater`. So a stream has one only until it is reset.
static SPARE_DECODERS: Mutex<Vec<Inflate>> = Mutex::new(Vec::new());
const MAX_SPARE_DECODERS: usize = 4;

// The result of a step holds the bytes read in its low 31 bits, those written in the next 31, and then these.
const FINISHED: u64 = 1 << 62;
const NEEDS_DICTIONARY: u64 = 1 << 63;

pub const NATIVES: &[NativeClass] = natives! {
    "java/util/zip/Inflater" {
        "initIDs()V" => super::nothing_to_do,
        "init(Z)J" => |_: &mut Thread, is_bare: bool| Box::into_raw(Box::new(Stream::new(!is_bare))),
        "end(J)V" => end,
        "reset(J)V" => |_: &mut Thread, stream: Open| stream.0.reset(),
        "getAdler(J)I" => |_: &mut Thread, stream: Open| stream.0.checksum as i32,
        "setDictionary(J[BII)V" => |thread: &mut Thread, stream: Open, array: Handle, start: i32, length: i32| {
            let dictionary = in_array(thread, array, start, length);
            set_dictionary(thread, stream, dictionary)
        },
        "setDictionaryBuffer(JJI)V" => |thread: &mut Thread, stream: Open, start: *mut u8, length: i32| {
            set_dictionary(thread, stream, in_buffer(start, length))
        },
        "inflateBytesBytes(J[BII[BII)J" => array_to_array,
        "inflateBytesBuffer(J[BIIJI)J" => array_to_buffer,
        "inflateBufferBytes(JJI[BII)J" => buffer_to_array,
        "inflateBufferBuffer(JJIJI)J" => buffer_to_buffer,
    }
};

struct Stream {
    decoder: Option<Inflate>,
    has_header: bool,
    /// As zlib reports it: that of the dictionary that is wanted, or else of the output so far.
    checksum: u32,
    wants_dictionary: bool,
}

/// The address of a stream, as an argument. Its `Inflater` is locked during the call.
struct Open(&'static mut Stream);

impl rjvm_vm::native::Parameter for Open {
    unsafe fn unpack(thread: &mut Thread, arguments: impl rjvm_vm::native::Source, index: usize) -> Result<Self> {
        // SAFETY: the JDK passes only what `init` returned, and not after `end`.
        unsafe { <*mut Stream>::unpack(thread, arguments, index).map(|stream| Self(&mut *stream)) }
    }
}

impl Stream {
    fn new(has_header: bool) -> Self {
        Self { decoder: None, has_header, checksum: has_header.into(), wants_dictionary: false }
    }

    fn decoder(&mut self) -> &mut Inflate {
        self.decoder.get_or_insert_with(|| {
            let Some(mut spare) = SPARE_DECODERS.lock().pop() else {
                return Inflate::new(self.has_header, WINDOW_BITS);
            };
            spare.reset(self.has_header);
            spare
        })
    }

    fn reset(&mut self) {
        if let Some(decoder) = self.decoder.take() {
            let mut spares = SPARE_DECODERS.lock();
            if spares.len() < MAX_SPARE_DECODERS {
                spares.push(decoder);
            }
        }
        (self.checksum, self.wants_dictionary) = (self.has_header.into(), false);
    }

    fn note_output(&mut self, output: &[u8]) {
        if self.has_header {
            let before = if std::mem::take(&mut self.wants_dictionary) { 1 } else { self.checksum };
            self.checksum = zlib_rs::adler32::adler32(before, output);
        }
    }
}

fn end(_: &mut Thread, stream: *mut Stream) {
    // SAFETY: `init` made it, and the JDK ends it once.
    unsafe { Box::from_raw(stream) }.reset();
}

/// Bytes that stay where they are until the thread next allocates.
type Bytes = *mut [u8];

fn in_array(thread: &mut Thread, array: Handle, start: i32, length: i32) -> Bytes {
    &raw mut array.elements_mut(thread)[start as usize..][..length as usize]
}

/// An empty direct buffer may have no address.
fn in_buffer(start: *mut u8, length: i32) -> Bytes {
    std::ptr::slice_from_raw_parts_mut(if length == 0 { std::ptr::dangling_mut() } else { start }, length as usize)
}

fn set_dictionary(thread: &mut Thread, Open(stream): Open, dictionary: Bytes) -> Result<()> {
    // SAFETY: the JDK has checked the range.
    match stream.decoder().set_dictionary(unsafe { &*dictionary }) {
        Ok(_) => Ok(()),
        Err(_) => Err(match stream.decoder().error_message() {
            Some(message) => thread.throw(Exception::IllegalArgumentException, message),
            None => thread.throw_without_message(Exception::IllegalArgumentException),
        }),
    }
}

#[expect(clippy::too_many_arguments, reason = "the JDK fixes them")]
fn array_to_array(
    thread: &mut Thread,
    inflater: Handle,
    stream: Open,
    input: Handle,
    input_start: i32,
    input_length: i32,
    output: Handle,
    output_start: i32,
    output_length: i32,
) -> Result<i64> {
    let input = in_array(thread, input, input_start, input_length);
    let output = in_array(thread, output, output_start, output_length);
    step(thread, inflater, stream, input, output)
}

#[expect(clippy::too_many_arguments, reason = "the JDK fixes them")]
fn array_to_buffer(
    thread: &mut Thread,
    inflater: Handle,
    stream: Open,
    input: Handle,
    input_start: i32,
    input_length: i32,
    output: *mut u8,
    output_length: i32,
) -> Result<i64> {
    let input = in_array(thread, input, input_start, input_length);
    step(thread, inflater, stream, input, in_buffer(output, output_length))
}

#[expect(clippy::too_many_arguments, reason = "the JDK fixes them")]
fn buffer_to_array(
    thread: &mut Thread,
    inflater: Handle,
    stream: Open,
    input: *mut u8,
    input_length: i32,
    output: Handle,
    output_start: i32,
    output_length: i32,
) -> Result<i64> {
    let output = in_array(thread, output, output_start, output_length);
    step(thread, inflater, stream, in_buffer(input, input_length), output)
}

fn buffer_to_buffer(
    thread: &mut Thread,
    inflater: Handle,
    stream: Open,
    input: *mut u8,
    input_length: i32,
    output: *mut u8,
    output_length: i32,
) -> Result<i64> {
    step(thread, inflater, stream, in_buffer(input, input_length), in_buffer(output, output_length))
}

fn addresses(bytes: Bytes) -> Range<usize> {
    bytes.addr()..bytes.addr() + bytes.len()
}

fn step(thread: &mut Thread, inflater: Handle, Open(stream): Open, input: Bytes, output: Bytes) -> Result<i64> {
    let (from, to) = (addresses(input), addresses(output));
    // SAFETY: the JDK has checked the ranges. Input that the output would overwrite is copied first.
    let (input, output) = unsafe {
        let overlaps = from.start < to.end && to.start < from.end;
        (if overlaps { (*input).to_vec().into() } else { std::borrow::Cow::Borrowed(&*input) }, &mut *output)
    };
    let decoder = stream.decoder();
    let before = (decoder.total_in(), decoder.total_out());
    let status = decoder.decompress(&input, output, InflateFlush::SyncFlush);
    let (read, written) = (decoder.total_in() - before.0, decoder.total_out() - before.1);
    stream.note_output(&output[..written as usize]);
    let flags = match status {
        Ok(Status::StreamEnd) => FINISHED,
        Ok(_) => 0,
        Err(InflateError::NeedDict { dict_id }) => {
            (stream.checksum, stream.wants_dictionary) = (dict_id, true);
            NEEDS_DICTIONARY
        }
        Err(error) => {
            inflater.set(INPUT_CONSUMED.get(), read as i32);
            inflater.set(OUTPUT_CONSUMED.get(), written as i32);
            let message = stream.decoder().error_message().unwrap_or(error.as_str());
            return Err(thread.throw_named("java/util/zip/DataFormatException", message));
        }
    };
    Ok((read | written << 31 | flags) as i64)
}
