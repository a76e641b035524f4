//! The one chooser of the versions that advice names, so that two findings never pull apart.
//!
//! A driver or a JetPack is the *base*. Each base has one best torch build, toolkit and compiler, and
//! the installed base stays unless another leaves fewer faults.

mod advised;
mod compiler;
mod driver;
mod jetpack;
mod limits;
mod machine;
mod stack;
mod toolkit;
mod torch;

pub use advised::*;

use self::machine::Machine;
use super::Tables;
use crate::facts::Facts;
use crate::version::Range;

/// A version that the profile requires of a fact, such as `toolkit.version`.
#[derive(Clone, Debug)]
pub struct Goal {
    pub fact: String,
    /// Any one of these will do.
    pub ranges: Vec<Range>,
}

/// What the chooser is asked.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub facts: &'a Facts,
    pub tables: &'a Tables,
    pub goals: &'a [Goal],
    /// The checks that the profile's `[severity]` turns on, such as `toolkit.installed`.
    pub demanded: &'a [String],
    /// The checks that are off or waived. Nothing moves for their sake.
    pub silenced: &'a [String],
    /// As `2026-12-25`.
    pub today: &'a str,
}

/// The checks whose severity bears on the choice.
const CHECKS: [&str; 8] = [
    "debugger.gdb-version",
    "debugger.installed",
    "driver.end-of-life",
    "jetson.jetpack",
    "toolkit.installed",
    "toolkit.supports-gpu",
    "torch.gpu-build",
    "torch.toolkit",
];

fn is_among(check: &str, ids: &[String]) -> bool {
    debug_assert!(CHECKS.contains(&check), "{check} is not in the chooser's list of checks");
    ids.iter().any(|id| id == check)
}

pub fn choose(question: &Question) -> Advised {
    let machine = Machine::new(*question);
    let advised = match question.facts.jetson.get() {
        Some(jetson) => jetpack::choose(&machine, jetson),
        None => driver::choose(&machine),
    };
    Advised {
        repository: match advised.jetpack.as_ref() {
            Some(jetpack) => machine.folder_of(machine.tables.packages("jetpack", Some(&jetpack.version))),
            None => machine.repository(),
        },
        ceiling: limits::ceiling(&machine),
        floor: limits::floor(&machine),
        last_branch_for_kernel: limits::last_branch_for_kernel(&machine),
        left_out: advised.driver.as_ref().map(|it| driver::left_out(&machine, it)).unwrap_or_default(),
        ..advised
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn every_check_that_the_chooser_names_exists() {
        for id in CHECKS {
            let (area, name) = id.split_once('.').unwrap();
            assert!(Source::embedded(area).iter().any(|source| source.stem() == name), "{id}");
        }
    }
}
