//! The `rjvm-jit` executable.

use std::io::{self, Write};
use std::{env, process};

use rjvm_jit::{Environment, HELP, Request};

fn main() {
    let status = match Request::parse(env::args_os().skip(1), &Environment::current()) {
        Ok(Request::Run(options, program)) => {
            if options.stress.gc || options.stress.deopt {
                eprintln!("rjvm-jit: stress seed={}", options.stress.seed);
            }
            rjvm_jdk::launch(*options, program)
        }
        Ok(Request::Help { to_stdout }) => {
            let written = if to_stdout {
                io::stdout().write_all(HELP.as_bytes())
            } else {
                io::stderr().write_all(HELP.as_bytes())
            };
            i32::from(written.is_err())
        }
        Err(error) => {
            eprintln!("{error}");
            1
        }
    };
    process::exit(status)
}
