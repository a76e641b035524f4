//! PyTorch's releases and builds, and the GPUs that a build runs on.

use crate::compat::cuda::{CudaTargets, GpuFit, machine_code_runs};
use crate::compat::table::{Loader, row};
use crate::compat::{Lookup, Tables};
use crate::error::Result;
use crate::facts::python::Pin;
use crate::version::{Range, Version};

row! { "torch-releases" by torch;
    /// A release of PyTorch.
    pub struct TorchRelease {
        pub torch: Version,
        pub python: Range,
        pub glibc: Option<Version>,
        pub torchvision: Version,
        pub torchaudio: Version,
    }
}

row! { "torch-builds" by build, arch, first;
    /// One of PyTorch's builds, over the releases in which its targets stay the same.
    pub struct TorchBuild {
        pub build: String,
        pub arch: String,
        pub first: Version,
        pub last: Version,
        pub cuda: Option<Version>,
        pub rocm: Option<Version>,
        pub targets: Vec<String>,
        /// Whether PyTorch's conda channel has it.
        #[serde(default)]
        pub conda: bool,
        /// Whether Windows lacks it for some of these releases.
        #[serde(default)]
        pub linux_only: bool,
    }
}

row! { "torch-jetpack" by cuda;
    /// The PyTorch that is built for a JetPack.
    pub struct JetpackTorch {
        pub cuda: Version,
        pub jetpack: Version,
        pub python: Version,
        pub torch: Version,
        pub targets: Vec<String>,
        pub wheel: Option<String>,
        pub index: Option<String>,
        /// The system packages that it loads.
        #[serde(default)]
        pub apt: Vec<String>,
    }
}

row! { "torch-exact-targets" by capability;
    /// A GPU that runs only the machine code that was built for it.
    pub struct ExactTarget {
        pub capability: Version,
        pub before: Option<Version>,
    }
}

impl TorchBuild {
    pub fn has(&self, torch: &Version) -> bool {
        (self.first.clone()..=self.last.clone()).contains(&torch.short())
    }
}

/// One entry of a build's targets, such as `sm_90a` or `compute_120`.
#[derive(Debug, PartialEq)]
struct Target {
    is_ptx: bool,
    capability: Version,
    /// `a` for that GPU alone, `f` for its family.
    suffix: Option<char>,
}

impl Target {
    fn parse(text: &str) -> Option<Self> {
        let (kind, number) = text.split_once('_')?;
        let suffix = number.chars().last().filter(char::is_ascii_alphabetic);
        let number: u64 = number.trim_end_matches(['a', 'f']).parse().ok()?;
        Some(Self {
            is_ptx: kind == "compute",
            capability: Version::from_numbers(&[number / 10, number % 10]),
            suffix,
        })
    }

    fn fit(&self, gpu: &Version, needs_own_code: bool) -> GpuFit {
        let in_family = machine_code_runs(&self.capability, gpu);
        let reaches = match self.suffix {
            Some('a') => self.capability == *gpu,
            None if self.is_ptx => self.capability <= *gpu,
            _ => in_family,
        };
        match (reaches, self.is_ptx) {
            (true, true) => GpuFit::Ptx,
            (true, false) if self.capability == *gpu => GpuFit::Native,
            (true, false) if !needs_own_code => GpuFit::OlderCode,
            _ => GpuFit::Dropped,
        }
    }
}

impl Tables {
    /// How a build with these targets reaches a GPU. `Dropped` if it does not, however new the GPU.
    pub fn torch_fit(&self, targets: &[String], cuda: &Version, gpu: &Version) -> GpuFit {
        let applies =
            |row: &ExactTarget| row.capability == *gpu && row.before.as_ref().is_none_or(|end| cuda < end);
        let needs_own_code = self.rows::<ExactTarget>().iter().any(applies);
        let fits = targets
            .iter()
            .filter_map(|text| Target::parse(text))
            .map(|target| target.fit(gpu, needs_own_code));
        fits.max().unwrap_or(GpuFit::Dropped)
    }

    /// The first CUDA whose compilers know this GPU.
    pub fn first_cuda_for(&self, gpu: &Version) -> Option<&Version> {
        self.rows::<CudaTargets>().iter().find(|row| row.capabilities.contains(gpu)).map(|row| &row.cuda)
    }

    pub fn jetpack_torch(&self, cuda: &Version) -> Option<&JetpackTorch> {
        self.rows::<JetpackTorch>().iter().find(|row| row.cuda == cuda.short())
    }
}

/// The pins that this version of torch would break.
pub fn broken_pins<'a>(pins: &'a [Pin], torch: &'a Version) -> impl Iterator<Item = &'a Pin> {
    let range = |pin: &Pin| Range::parse(pin.requires.get()?).ok();
    pins.iter().filter(move |pin| range(pin).is_some_and(|range| !range.contains(torch)))
}

pub(super) fn declare_tables(loader: &mut Loader) -> Result<()> {
    loader.load::<TorchRelease>()?;
    loader.load::<TorchBuild>()?;
    loader.load::<JetpackTorch>()?;
    loader.load::<ExactTarget>()
}

pub(super) fn lookups() -> Vec<Lookup> {
    vec![
        Lookup::new(
            "torch_release(version)",
            "A release of PyTorch, with its companions' versions.",
            |tables, (torch,): (Version,)| {
                tables.rows::<TorchRelease>().iter().find(|row| row.torch == torch).cloned()
            },
        ),
        Lookup::new(
            "torch_build(version, build, arch)",
            "One of PyTorch's builds, such as `cu126`.",
            |tables, (torch, build, arch): (Version, String, String)| {
                let rows = tables.rows::<TorchBuild>();
                rows.iter().find(|row| row.build == build && row.arch == arch && row.has(&torch)).cloned()
            },
        ),
        Lookup::new(
            "jetpack_torch(cuda)",
            "The PyTorch for the JetPack that has this CUDA.",
            |tables, (cuda,): (Version,)| tables.jetpack_torch(&cuda).cloned(),
        ),
        Lookup::new(
            "torch_fit(targets, cuda, capability)",
            "How a build of PyTorch reaches a GPU; `dropped` if it does not.",
            |tables, (targets, cuda, gpu): (Vec<String>, Version, Version)| {
                tables.torch_fit(&targets, &cuda, &gpu)
            },
        ),
        Lookup::new(
            "first_cuda_for(capability)",
            "The first CUDA whose compilers know a GPU.",
            |tables, (gpu,): (Version,)| tables.first_cuda_for(&gpu).cloned(),
        ),
        Lookup::new(
            "broken_pins(pins, version)",
            "The pins that a version of torch would break.",
            |_, (pins, torch): (Vec<Pin>, Version)| broken_pins(&pins, &torch).cloned().collect::<Vec<_>>(),
        ),
    ]
}

fuzzed!("python", |text: &str| Target::parse(text));

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::version;

    #[test]
    fn code_reaches_the_gpus_that_pytorch_says() {
        let tables = Tables::load(None).unwrap();
        for (target, cuda, gpu, fit) in [
            ("sm_86", "12.8", "8.9", GpuFit::OlderCode),
            ("sm_86", "12.8", "8.0", GpuFit::Dropped),
            ("sm_100", "12.8", "12.0", GpuFit::Dropped),
            ("sm_100a", "13.0", "10.3", GpuFit::Dropped),
            ("sm_100f", "13.0", "10.3", GpuFit::OlderCode),
            ("compute_90", "12.4", "12.0", GpuFit::Ptx),
            ("compute_90a", "12.4", "12.0", GpuFit::Dropped),
            ("sm_80", "13.0", "8.7", GpuFit::Dropped),
            ("sm_80", "13.2", "8.7", GpuFit::OlderCode),
        ] {
            assert_eq!(
                tables.torch_fit(&[target.into()], &version(cuda), &version(gpu)),
                fit,
                "{target} on {gpu}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn only_the_last_digit_of_a_target_is_its_minor(major in 1..20u64, minor in 0..10u64, suffix in "[af]?") {
            let target = Target::parse(&format!("sm_{major}{minor}{suffix}")).unwrap();
            prop_assert_eq!(target.capability, Version::from_numbers(&[major, minor]));
            prop_assert_eq!(target.suffix, suffix.chars().next());
        }
    }
}
