//! Which driver is advised, and how each system installs it.

use serde_json::json;

use super::{Fit, fresh, workstation};
use crate::common::{Machine, Run};

const LINUX_DRIVERS: &[&str] = &["nvidia-driver", "ubuntu-drivers", "nvidia-open", "cuda-drivers"];

fn pascal() -> Machine {
    fresh().gpu("GTX 1080 Ti", "6.1")
}

fn kepler() -> Machine {
    fresh().gpu("Tesla K80", "3.7")
}

#[test]
fn ubuntu_and_its_derivatives_use_the_archive() {
    fresh()
        .plan(&[])
        .runs(&["sudo ubuntu-drivers install nvidia:580-open"])
        .reaches("driver", "580")
        .leaves(&[]);
    pascal()
        .on("linuxmint ubuntu 22.04")
        .plan(&[])
        .runs(&["sudo ubuntu-drivers install nvidia:580"])
        .says("last branch");
    kepler().plan(&[]).runs(&["sudo ubuntu-drivers install nvidia:470"]);
    pascal()
        .on("pop ubuntu 22.04")
        .plan(&[])
        .runs(&["sudo apt install nvidia-driver-580 system76-driver-nvidia"]);
}

#[test]
fn a_server_driver_stays_one() {
    let server =
        workstation().driver("535.216.01", "12.2", "proprietary", "distro").toolkit("12.2.140").gcc("12.3.0");
    let plan = server.with("driver.packages", json!(["nvidia-driver-535-server"])).plan(&[]);
    plan.runs(&[
        "sudo ubuntu-drivers install --gpgpu nvidia:580-server",
        "sudo apt install nvidia-utils-580-server",
    ]);
}

#[test]
fn debian_uses_its_own_packages_where_nvidia_has_none_that_suit() {
    let plan = pascal().on("debian debian 13").plan(&[]).says("non-free-firmware").reaches("driver", "550");
    plan.runs(&["sudo apt install nvidia-kernel-dkms nvidia-driver libcuda1 nvidia-smi"]);
    let plan = kepler().on("debian debian 12").plan(&[]);
    plan.runs(&["sudo apt install nvidia-tesla-470-driver libnvidia-tesla-470-cuda1 nvidia-tesla-470-smi"]);
}

#[test]
fn nvidias_apt_repository_is_added_and_pinned_before_the_driver() {
    pascal().on("debian debian 12").plan(&[]).says("has to be added").runs(&[
        "wget https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb",
        "sudo apt update",
        "sudo apt install nvidia-driver-pinning-580",
        "sudo apt install cuda-drivers",
    ]);
    let from_nvidia = workstation().with("driver.installed_by", "nvidia-repository");
    let plan = from_nvidia.with("os.repositories", json!(["nvidia-cuda"])).plan(&["driver.version >=620"]);
    plan.runs(&[
        "sudo apt install nvidia-driver-pinning-620",
        "sudo apt dist-upgrade --autoremove --purge nvidia-open",
    ])
    .says("upgrades the whole system")
    .avoids(&["wget", "ubuntu-drivers"]);
}

#[test]
fn rhel_and_its_rebuilds_use_module_streams_or_a_lock() {
    fresh().on("rocky rhel 9.6").plan(&[]).runs(&[
        "sudo dnf config-manager --add-repo https://developer.download.nvidia.com/compute/cuda/repos/rhel9/x86_64/cuda-rhel9.repo",
        "sudo dnf install epel-release",
        "sudo dnf module enable nvidia-driver:580-open",
        "sudo dnf install nvidia-open",
    ]);
    let plan = pascal().on("rhel rhel 8.10").plan(&[]).says("epel-release-latest-8");
    plan.runs(&["sudo dnf module install nvidia-driver:580-dkms"]);
    let installed = workstation().on("almalinux rhel 9.6").with("driver.installed_by", "nvidia-repository");
    installed
        .plan(&["driver.version >=620"])
        .runs(&["sudo dnf module switch-to nvidia-driver:620-open --allowerasing"])
        .says("read what dnf proposes");
    let plan = fresh().on("rocky rhel 10.0").plan(&[]);
    plan.runs(&["sudo dnf versionlock add '*nvidia*580*'", "sudo dnf install nvidia-open"]);
    fresh()
        .on("amzn amzn 2023")
        .with("os.kernel", "6.1.150")
        .plan(&[])
        .says("kernel-modules-extra")
        .avoids(&["epel"]);
    fresh().on("ol rhel 9.6").plan(&[]).says("driver-installation-guide").avoids(&["dnf"]);
}

#[test]
fn fedora_uses_rpm_fusion() {
    let plan = fresh().on("fedora fedora 44").plan(&[]).says("rpmfusion-nonfree-release-44");
    plan.runs(&["sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda"]);
    pascal().on("fedora fedora 44").plan(&[]).says("akmod-nvidia-580xx");
    pascal().on("fedora fedora 43").plan(&[]).avoids(&["580xx"]).reaches("driver", "580");
    let wrong = workstation().on("fedora fedora 43").gpu("RTX 5090", "12.0").with("gpus[0].listed", false);
    wrong
        .driver("580.105.08", "13.0", "proprietary", "rpmfusion")
        .plan(&[])
        .runs(&["sudo akmods --rebuild --force"]);
}

#[test]
fn suse_names_the_generation() {
    pascal().on("opensuse-leap opensuse-leap 15.6").plan(&[]).runs(&[
        "sudo zypper addrepo https://download.nvidia.com/opensuse/leap/15.6/ nvidia",
        "sudo zypper install nvidia-driver-G06-kmp-meta nvidia-compute-utils-G06",
    ]);
    fresh()
        .on("sles sles 15.7")
        .plan(&[])
        .says("suse/sle15sp7")
        .says("nvidia-open-driver-G06-signed-kmp-meta");
    fresh()
        .on("opensuse-tumbleweed opensuse-tumbleweed")
        .plan(&["driver.version >=595"])
        .says("G07-signed-kmp-meta");
}

#[test]
fn arch_has_the_newest_and_the_aur_the_legacy_branches() {
    fresh()
        .on("arch arch")
        .plan(&[])
        .says("pacman -Syu nvidia-open-dkms")
        .says("whole system")
        .reaches("driver", "620");
    pascal().on("arch arch").plan(&[]).runs(&["git clone https://aur.archlinux.org/nvidia-580xx-utils.git"]);
    pascal().on("manjaro arch").plan(&[]).runs(&["mhwd -l"]).avoids(&["aur", "pacman"]);
}

#[test]
fn a_runfile_is_followed_by_a_runfile() {
    let plan = workstation().driver("550.107.02", "12.4", "proprietary", "runfile").plan(&[]);
    plan.runs(&["sudo sh NVIDIA-Linux-x86_64-580.178.04.run --dkms --kernel-module-type=proprietary"])
        .avoids(&["apt"]);
}

#[test]
fn a_system_that_the_tables_lack_gets_words_and_a_link() {
    let plan = pascal().on("nixos nixos 26.05").plan(&[]).says("R580 with the proprietary").says("https://");
    assert_eq!(plan.commands(), ["gpu-doctor"]);
}

#[test]
fn a_driver_that_is_not_this_systems_gets_no_command() {
    let newer = ["driver.version >=620"];
    Machine::named("wsl")
        .plan(&newer)
        .says("on Windows")
        .avoids(LINUX_DRIVERS)
        .reaches("driver", "621")
        .leaves(&[]);
    Machine::named("container").plan(&newer).says("host").avoids(LINUX_DRIVERS).leaves(&[]);
    let node = workstation().with("os.cluster", json!({ "scheduler": "slurm", "in_job": true }));
    node.plan(&newer).says("administrators").avoids(&["sudo"]);
}

#[test]
fn one_driver_serves_every_gpu_or_names_the_one_it_drops() {
    let second = |capability| json!({ "id": "0000:02:00.0", "name": "old card", "compute_capability": capability, "pci_id": null });
    fresh().with("gpus[1]", second("6.1")).plan(&[]).runs(&["sudo ubuntu-drivers install nvidia:580"]);
    fresh()
        .with("gpus[1]", second("3.5"))
        .plan(&[])
        .reaches("driver", "580")
        .says("will not drive the old card");
}

#[test]
fn a_gpu_that_is_newer_than_the_tables_gets_the_newest_driver() {
    fresh()
        .unknown("gpus[0].compute_capability", "new")
        .with("gpus[0].pci_id", "7fff")
        .plan(&[])
        .reaches("driver", "620");
}

#[test]
fn an_ended_branch_is_left_unless_that_is_waived_or_there_is_no_other() {
    let old = workstation().driver("570.158.01", "12.8", "open", "distro").toolkit("12.9.86");
    assert_eq!(
        old.plan(&[]).reaches("driver", "580").reaches("toolkit", "12.9").steps()[0]["optional"],
        true
    );
    let skipped = old.judge().args(["plan", "--skip", "driver.end-of-life"]).report();
    assert_eq!(skipped.0["target"]["driver"], "570.158.01");
    let last = workstation().gpu("Tesla K80", "3.7").driver("470.256.02", "11.4", "proprietary", "distro");
    last.without("toolkit").plan(&[]).reaches("driver", "470").says("ends at R470");
}

#[test]
fn a_new_kernel_is_not_blamed_when_every_branch_has_ended() {
    let tables = crate::common::Tree::new();
    let rows = (580..=700).step_by(5).map(|branch| {
        format!("[[row]]\nbranch = {branch}\ncuda = '13.0'\nend_of_life = '2020-01'\nsource = 'a test'\nevidence = 'doc'\n")
    });
    tables.file("/driver-branches.toml", rows.collect::<String>());
    let report = Machine::named("driver-only").judge().arg("--tables").arg(tables.path("/")).report();
    let said = report.says("driver.end-of-life");
    assert!(said.contains("once the rest of this machine") && !said.contains("kernel"), "{said}");
}
