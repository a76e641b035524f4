use serde_json::{Value, json};

use super::{at, gcc, toolkit, with_path};
use crate::common::{Run, Tree, doctor};

/// A toolkit, gcc 14 on `PATH`, and gcc 9 to 12 elsewhere.
fn workstation(cuda: &str) -> Tree {
    let tree = Tree::new();
    toolkit(&tree, "/cuda", cuda, 13);
    gcc(&tree, "/bin/gcc", "14.2.0");
    for major in 9..=12 {
        gcc(&tree, &format!("/opt/g++-{major}"), &format!("{major}.1.0"));
    }
    tree
}

/// How the compiler is chosen and its version, in the tree's root with these variables. `@` is `/opt`.
fn chosen(tree: &Tree, variables: &[(&str, &str)]) -> Value {
    let mut doctor = with_path(tree, &["/cuda/bin", "/bin"]);
    doctor.envs(variables.iter().map(|(name, value)| (name, value.replace('@', &at(tree, "/opt")))));
    let report = doctor.current_dir(tree.path("/")).report();
    json!([report.fact("compiler.chosen_by"), report.fact("compiler.version")])
}

#[test]
fn each_setting_outranks_those_before_it() {
    let tree = workstation("12.9.86");
    let settings = [
        ("NVCC_CCBIN", "@/g++-9"),
        ("NVCC_PREPEND_FLAGS", "-O2 -ccbin @/g++-10"),
        ("CUDAHOSTCXX", "@/g++-11"),
        ("NVCC_APPEND_FLAGS", "--compiler-bindir=@/g++-12"),
    ];
    assert_eq!(chosen(&tree, &[]), json!(["path", "14.2.0"]));
    gcc(&tree, "/cuda/bin/gcc", "13.3.0");
    assert_eq!(chosen(&tree, &[]), json!(["toolkit", "13.3.0"]));
    assert_eq!(chosen(&tree, &settings[..1]), json!(["nvcc-ccbin", "9.1.0"]));
    assert_eq!(chosen(&tree, &settings[..2]), json!(["nvcc-prepend-flags", "10.1.0"]));
    assert_eq!(chosen(&tree, &settings[..3]), json!(["cudahostcxx", "11.1.0"]));
    assert_eq!(chosen(&tree, &settings), json!(["nvcc-append-flags", "12.1.0"]));
}

#[test]
fn an_older_nvcc_ignores_nvcc_ccbin() {
    assert_eq!(chosen(&workstation("12.4.131"), &[("NVCC_CCBIN", "@/g++-12")]), json!(["path", "14.2.0"]));
}

#[test]
fn a_configured_build_keeps_its_compiler() {
    let tree = workstation("12.9.86");
    let recorded = format!("set(CMAKE_CUDA_HOST_COMPILER \"{}\")\n", at(&tree, "/opt/g++-10"));
    tree.file("/build/CMakeCache.txt", "CMAKE_CUDA_COMPILER:FILEPATH=nvcc\n")
        .file("/build/CMakeFiles/3.28.3/CMakeCUDACompiler.cmake", recorded);
    assert_eq!(chosen(&tree, &[("CUDAHOSTCXX", "@/g++-12")]), json!(["cmake-cache", "10"]));
}

#[test]
fn a_setting_that_names_nothing_fails() {
    let tree = workstation("12.9.86");
    let report = with_path(&tree, &["/cuda/bin", "/bin"]).env("NVCC_CCBIN", "g++-13").report();
    assert_eq!(report.status("toolkit.host-compiler"), "fail");
    assert!(report.says("toolkit.host-compiler").contains("NVCC_CCBIN names g++-13"));
}

#[test]
fn the_check_can_be_switched_off_by_a_flag_or_in_the_header() {
    let tree = workstation("12.4.131");
    let status = |flags: &str| {
        let report = with_path(&tree, &["/cuda/bin", "/bin"]).env("NVCC_APPEND_FLAGS", flags).report();
        report.status("toolkit.host-compiler").to_owned()
    };
    assert_eq!(status(""), "fail");
    assert_eq!(status("--allow-unsupported-compiler"), "warn");
    tree.file("/cuda/include/crt/host_config.h", "#if __GNUC__ > 13\n//#error\n#endif\n");
    assert_eq!(status(""), "warn");
}

#[test]
fn debians_wrapper_takes_the_first_gcc_of_its_list() {
    let tree = Tree::new();
    let private = "/usr/lib/nvidia-cuda-toolkit/bin";
    tree.script("/usr/bin/nvcc", &format!("exec {private}/nvcc \"$@\""))
        .file(&format!("{private}/nvcc"), "Cuda compilation tools, release 12.0, V12.0.140\n")
        .script(&format!("{private}/gcc"), "if g++-12 -v; then p=gcc-12; elif g++-11 -v; then p=gcc-11; fi")
        .file("/usr/bin/g++-11", "")
        .file("/usr/bin/g++-13", "")
        .link("/usr/bin/gcc", "g++-13");
    let report = tree.inspect().report();
    assert_eq!([report.fact("toolkit.path"), report.fact("toolkit.version")], ["/usr", "12.0.140"]);
    assert_eq!([report.fact("compiler.path"), report.fact("compiler.version")], ["/usr/bin/g++-11", "11"]);
    assert_eq!(report.fact("compilers[1].path"), "/usr/bin/g++-13");
}

#[test]
fn a_gcc_without_its_cxx_part_is_seen() {
    let tree = Tree::new();
    tree.file("/usr/bin/x86_64-linux-gnu-gcc-12", "")
        .link("/usr/bin/gcc", "x86_64-linux-gnu-gcc-12")
        .file("/usr/lib/gcc/x86_64-linux-gnu/11/cc1plus", "");
    assert_eq!(tree.inspect().report().fact("compiler.has_cxx"), false);
    tree.file("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus", "");
    assert_eq!(tree.inspect().report().fact("compiler.has_cxx"), true);
}

#[test]
fn a_toolset_is_dated_by_its_folder() {
    let tree = Tree::new();
    let prefix = "/opt/rh/gcc-toolset-13/root/usr";
    tree.file(&format!("{prefix}/bin/g++"), "")
        .file(&format!("{prefix}/libexec/gcc/x86_64-redhat-linux/13/cc1"), "");
    assert_eq!(tree.inspect().report().fact("compilers[0].version"), "13");
}

#[test]
fn condas_compiler_brings_its_own_glibc() {
    let tree = workstation("12.9.86");
    gcc(&tree, "/env/bin/x86_64-conda-linux-gnu-c++", "14.3.0");
    tree.file("/env/conda-meta/sysroot_linux-64-2.28-h4ee821c_8.json", "{}");
    let flags = format!(" -ccbin={}", at(&tree, "/env/bin/x86_64-conda-linux-gnu-c++"));
    let report = with_path(&tree, &["/cuda/bin"]).env("NVCC_PREPEND_FLAGS", flags).report();
    assert_eq!(report.fact("compiler.sysroot_glibc"), "2.28");
}

#[test]
fn a_quick_run_gives_a_compiler_the_version_that_a_full_run_does() {
    let tree = Tree::new();
    gcc(&tree, "/gcc/bin/gcc", "13.3.1");
    tree.file("/gcc/lib/gcc/arm-none-eabi/10.3.1/cc1", "");
    assert_eq!(with_path(&tree, &["/gcc/bin"]).report().fact("compiler.version"), "13.3.1");
    // The system's own compiler is not started if its package says enough.
    let own = |args: &[&str]| doctor().env("PATH", "/usr/bin").args(args).report().fact("compiler").clone();
    assert_eq!(own(&["--quick"]), own(&[]));
}
