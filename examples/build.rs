//! Lists the README and every page of the manual, so that their samples run as doctests.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut pages = vec![root.join("README.md")];
    println!("cargo::rerun-if-changed={}", root.join("docs").display());
    // A packaged copy has no manual, and is only built.
    if !root.join("docs").exists() {
        return Ok(());
    }
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    let mut modules = String::new();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|it| it == "md")) {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        modules += &format!("#[doc = include_str!({page:?})]\nmod page_{name} {{}}\n");
    }
    let folder = env::var_os("OUT_DIR").expect("Cargo sets this for a build script");
    fs::write(Path::new(&folder).join("manual.rs"), modules)
}
