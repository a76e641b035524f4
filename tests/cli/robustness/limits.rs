//! Input past the limits of docs/limits.md, with too little memory to hold it.

use std::io::Write;

use assert_cmd::Command;
use flate2::write::GzEncoder;

use super::{SAVED_REPORT, bare_machine, doctor_after, huge_file};
use crate::common::{Run, Tree};

/// The doctor with this much address space, and what its threads reserve without using it.
fn capped(mib: usize) -> Command {
    let stacks = 8 * std::thread::available_parallelism().unwrap().get();
    doctor_after(&format!("ulimit -v {}", (mib + stacks) << 10))
}

fn assert_refused(tree: &Tree, arguments: &[&str], reason: &str) {
    let refusal = capped(256).current_dir(tree.path("/")).args(arguments).refusal();
    assert!(refusal.contains(reason), "{arguments:?}: {refusal:.400}");
    assert!(refusal.len() < 2000, "{arguments:?}: {refusal:.400}");
}

#[test]
fn a_machine_is_probed_whole_within_the_cap() {
    let tree = bare_machine();
    let free = tree.inspect().report();
    assert_eq!(capped(256).arg("--root").arg(tree.path("/")).report().0["unknown"], free.0["unknown"]);
}

#[test]
fn the_report_comes_where_no_thread_can_start() {
    let tree = bare_machine();
    // No system has room for such a stack.
    let report = tree.inspect().env("RUST_MIN_STACK", (1_u64 << 60).to_string()).report();
    assert!(report.0["unknown"]["gpus"].as_str().unwrap().contains("no further thread"), "{}", report.0);
}

#[test]
fn a_huge_or_endless_file_is_refused() {
    let tree = Tree::new();
    huge_file(&tree, "/.gpu-doctor.toml");
    huge_file(&tree, "/tables/cuda-releases.toml");
    assert_refused(&tree, &["--from", SAVED_REPORT], "limit of 1 MiB");
    assert_refused(&tree, &["--profile", "/dev/zero"], "limit of 1 MiB");
    assert_refused(&tree, &["--profile", "server", "--tables", "tables"], "limit of 1 MiB");
    assert_refused(&tree, &["--profile", "server", "--from", "/dev/zero"], "limit of 16 MiB");
}

#[test]
fn deep_nesting_is_refused() {
    const DEPTH: usize = 100_000;
    let nested = |open: &str, close: &str| open.repeat(DEPTH) + &close.repeat(DEPTH);
    let tree = Tree::new();
    for toml in [
        format!("require = {}", nested("[", "]")),
        format!("require = {}", nested("{a=", "}")),
        format!("[severity]\n{}a = 'off'", nested("a.", "")),
    ] {
        tree.file("/deep.toml", toml);
        assert_refused(&tree, &["checks", "--profile", "deep.toml"], "recurs");
    }
    tree.file("/deep.json", format!(r#"{{"schema_version":1,"facts":{{"gpus":{}}}}}"#, nested("[", "]")));
    assert_refused(&tree, &["--from", "deep.json"], "recursion limit");
    assert_refused(&tree, &["fleet", "deep.json", "--profile", "server"], "recursion limit");
}

#[test]
fn a_fleet_input_that_unpacks_past_the_memory_is_refused() {
    let packed = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let tree = Tree::new();
    let members = [packed(br#"{"schema_version":1,"facts":""#), packed(&[b'a'; 1 << 20]).repeat(300)];
    tree.file("/fleet.json.gz", members.concat());
    assert_refused(&tree, &["fleet", "fleet.json.gz"], "limit of 16 MiB");
}

/// The start of a compressed stream, and a part that can be repeated and unpacks to 64 KiB of zeros.
const BOMBS: [(&str, &str, &str); 2] = [
    ("zst", "28b52ffd0038", "02000800"),
    (
        "xz",
        "fd377a585a000000ff12d941020021010c0000008f98419c",
        "e0ffff004c5d00006ffdffffa3b7ff473e481572396151b89228e6a38607f9eee41e82d32fc53a3c014bb17ec98a\
         8a4d2fa30dd97fa6e38c231153e05918c5758ae277f8b6947f0c6ac0de7449645c9e3ad100",
    ),
];

#[test]
fn a_kernel_module_that_unpacks_without_end_is_given_up() {
    let bytes = |hex: &str| -> Vec<u8> {
        (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
    };
    for (extension, start, part) in BOMBS {
        let tree = bare_machine();
        let path = format!("/lib/modules/6.8.0-85-generic/updates/nvidia.ko.{extension}");
        tree.file(&path, [bytes(start), bytes(part).repeat(1 << 15)].concat());
        let report = capped(768).args(["--timeout", "600", "--root"]).arg(tree.path("/")).report();
        assert_eq!(report.unknown("driver.disk_version"), Some(&*format!("no kernel module in {path}")));
    }
}
