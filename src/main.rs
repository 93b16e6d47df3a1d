//! The `rjvm-jit` executable.

use std::io::{self, Write};
use std::{env, process};

use rjvm_jdk::Stream;
use rjvm_jit::{Environment, Error, Request, home};

fn main() {
    let status = Request::parse(env::args_os().skip(1), &Environment::current()).and_then(carry_out);
    process::exit(status.inspect_err(|error| eprintln!("{error}")).unwrap_or(1))
}

/// Gives the exit status.
fn carry_out(request: Request) -> Result<i32, Error> {
    Ok(match request {
        Request::Run(options, launch) => {
            if options.stress.gc || options.stress.deopt {
                eprintln!("rjvm-jit: stress seed={}", options.stress.seed);
            }
            rjvm_jdk::launch(*options, launch)
        }
        Request::Print(Stream::Stdout, text) => print(io::stdout(), &text),
        Request::Print(Stream::Stderr, text) => print(io::stderr(), &text),
        Request::ClearCache(options) => {
            let cleared = rjvm_vm::cache::clear(&options);
            i32::from(cleared.inspect_err(|error| eprintln!("Error: cannot clear the cache: {error}")).is_err())
        }
        Request::MakeHome { home, jdk, spelling } => {
            print(io::stdout(), &home::make(&home, &jdk, spelling.as_deref())?)
        }
    })
}

fn print(mut stream: impl Write, text: &str) -> i32 {
    i32::from(stream.write_all(text.as_bytes()).is_err())
}
