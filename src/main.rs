//! The `rjvm-jit` executable.

use std::io::{self, Write};
use std::{env, process};

use rjvm_jdk::Stream;
use rjvm_jit::{Environment, Request};

fn main() {
    let status = match Request::parse(env::args_os().skip(1), &Environment::current()) {
        Ok(Request::Run(options, launch)) => {
            if options.stress.gc || options.stress.deopt {
                eprintln!("rjvm-jit: stress seed={}", options.stress.seed);
            }
            rjvm_jdk::launch(*options, launch)
        }
        Ok(Request::Print(Stream::Stdout, text)) => i32::from(io::stdout().write_all(text.as_bytes()).is_err()),
        Ok(Request::Print(Stream::Stderr, text)) => i32::from(io::stderr().write_all(text.as_bytes()).is_err()),
        Ok(Request::ClearCache(options)) => {
            let cleared = rjvm_vm::cache::clear(&options);
            i32::from(cleared.inspect_err(|error| eprintln!("Error: cannot clear the cache: {error}")).is_err())
        }
        Err(error) => {
            eprintln!("{error}");
            1
        }
    };
    process::exit(status)
}
