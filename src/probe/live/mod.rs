//! `--deep`: proof by doing. Each trial runs in a child, in a private folder, under its own deadline.

mod build;
mod debug;
mod gpus;
mod kernel;
mod torch;
mod transcript;

use std::io;
use std::thread::{self, Scope, ScopedJoinHandle};

use super::Probe;
use crate::facts::driver::Outcome;
use crate::facts::live::{Live, Trial, TrialOutcome};
use crate::facts::{Fact, Facts};

const HUNG: &str = "the driver has hung, and is not called again";

/// What `--deep` is to do.
#[derive(Clone, Debug)]
pub struct Trials {
    /// The ids of the checks that will be judged. A trial that none reads is not made.
    pub checks: Vec<String>,
    /// Finds a known error in what a program printed. It is handed in, since it lives in a higher layer.
    pub explain: fn(&str) -> Option<KnownError>,
}

pub struct KnownError {
    pub line: String,
    pub meaning: String,
}

/// What every trial is given.
#[derive(Clone, Copy)]
struct Bench<'a> {
    probe: &'a Probe,
    facts: &'a Facts,
    trials: &'a Trials,
}

pub fn read(probe: &Probe, facts: &Facts) -> Fact<Live> {
    let Some(trials) = &probe.options.deep else { return Fact::not_read("only --deep makes trials") };
    let bench = Bench { probe, facts, trials };
    let calls = facts.driver.get().map(|driver| [&driver.nvml, &driver.cuda_init]);
    if calls.into_iter().flatten().filter_map(Fact::get).any(|call| call.outcome.is(Outcome::Hang)) {
        return after_hang(Fact::not_read(HUNG));
    }
    let Ok(gpus) = probe.progress.during("the list of free GPUs", || gpus::list(bench)) else {
        return after_hang(Fact::unknown("the driver stopped answering when it was asked for its GPUs"));
    };
    let kernel = bench.attempt("live.kernel", "a kernel", || kernel::on_each(bench, &gpus));
    if kernel.items().iter().any(|trial| trial.outcome.is(TrialOutcome::Hang)) {
        return after_hang(kernel);
    }

    let gpu = gpus::choose(&gpus, kernel.items());
    let with_toolkit = || {
        let build = bench.attempt("live.build", "a build", || build::attempt(bench, &gpu));
        let debug = bench.attempt("live.debug", "cuda-gdb", || debug::attempt(bench, &gpu, &build));
        (build, debug)
    };
    let with_torch = || bench.attempt("live.torch", "PyTorch", || torch::attempt(bench, &gpu));
    // In an exclusive compute mode, the trials would turn each other away.
    let ((build, debug), torch) = if gpu.get().is_some_and(|gpu| gpu.is_exclusive) {
        (with_toolkit(), with_torch())
    } else {
        thread::scope(|scope| {
            let torch = start(scope, with_torch);
            (with_toolkit(), finish(torch))
        })
    };
    Live { kernel, build, debug, torch }.into()
}

fn after_hang(kernel: Fact<Vec<Trial>>) -> Fact<Live> {
    let not_made = || Fact::not_read(HUNG);
    Live { kernel, build: not_made(), debug: not_made(), torch: not_made() }.into()
}

type Started<'scope, T> = io::Result<ScopedJoinHandle<'scope, Fact<T>>>;

fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    trial: impl FnOnce() -> Fact<T> + Send + 'scope,
) -> Started<'scope, T> {
    thread::Builder::new().spawn_scoped(scope, trial)
}

fn finish<T>(trial: Started<T>) -> Fact<T> {
    let Ok(trial) = trial else { return Fact::unknown("the system allows no further thread for this trial") };
    trial.join().unwrap_or_else(|_| Fact::unknown("the trial stopped, which is a bug in gpu-doctor"))
}

impl Bench<'_> {
    fn attempt<T>(self, check: &str, activity: &'static str, trial: impl FnOnce() -> Fact<T>) -> Fact<T> {
        if !self.trials.checks.iter().any(|id| id == check) {
            return Fact::not_read(&format!("{check} was left out"));
        }
        self.probe.progress.during(activity, trial)
    }
}
