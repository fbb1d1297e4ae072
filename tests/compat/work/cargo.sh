#!/usr/bin/env bash
# A Cargo workspace with a build script, a procedural macro and a test.
set -euo pipefail

mkdir -p src answer/src
cat >Cargo.toml <<'END'
[package]
name = "app"
version = "0.1.0"
edition = "2021"
[dependencies]
answer = { path = "answer" }
END
cat >answer/Cargo.toml <<'END'
[package]
name = "answer"
version = "0.1.0"
edition = "2021"
[lib]
proc-macro = true
END
cat >answer/src/lib.rs <<'END'
#[proc_macro]
pub fn answer(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "42".parse().unwrap() }
END
cat >build.rs <<'END'
fn main() {
    let echoed = std::process::Command::new("echo").arg("\"generated\"").output().unwrap();
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/word.rs", echoed.stdout).unwrap();
    println!("cargo:rerun-if-changed=build.rs");
}
END
cat >src/main.rs <<'END'
fn main() { println!("{} {}", include!(concat!(env!("OUT_DIR"), "/word.rs")), answer::answer!()) }
#[test]
fn expands() { assert_eq!(answer::answer!(), 42) }
END

cargo run --offline --quiet
cargo test --offline --quiet | grep -o '1 passed'
cargo build --offline --verbose 2>&1 | grep -c Fresh
