//! The process groups of the running children, so that they end when the doctor does.
//!
//! No destructor runs on a signal, nor in a probe that is still at work when the report is out.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::process::{Child, Command};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// A signal handler may take no lock, so this is an array, far longer than a run needs. Zero is free.
static RUNNING: [AtomicI32; 256] = [const { AtomicI32::new(0) }; 256];

/// The children that may be running and are not yet in [`RUNNING`].
static STARTING: AtomicUsize = AtomicUsize::new(0);
static IS_ENDING: AtomicBool = AtomicBool::new(false);
/// How long the end waits for those. A start may never return: on a dead mount, or while it needs a lock
/// that the interrupted thread holds.
const PAUSES: usize = 500;
const PAUSE: Duration = Duration::from_millis(1);

/// The group that a child leads. It is killed when this is dropped.
pub struct Group(Pid);

impl Group {
    /// Starts a command that has been told to lead a group.
    pub fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        static WATCH: Once = Once::new();
        WATCH.call_once(watch_for_the_end);
        STARTING.fetch_add(1, SeqCst);
        let child =
            if IS_ENDING.load(SeqCst) { Err(io::ErrorKind::Interrupted.into()) } else { command.spawn() };
        let started = child.map(|child| {
            let id = Pid::from_child(&child);
            swap_first(0, id.as_raw_pid());
            (child, Self(id))
        });
        STARTING.fetch_sub(1, SeqCst);
        started
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
        swap_first(self.0.as_raw_pid(), 0);
    }
}

fn swap_first(old: i32, new: i32) {
    let _ = RUNNING.iter().any(|slot| slot.compare_exchange(old, new, SeqCst, SeqCst).is_ok());
}

fn watch_for_the_end() {
    // SAFETY: both handlers only use atomics, sleep and send signals, which is safe in a signal handler.
    unsafe {
        libc::atexit(kill_all);
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // Under `nohup`, or in the background, the caller has chosen to ignore some.
            if libc::signal(signal, end_by as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

extern "C" fn kill_all() {
    IS_ENDING.store(true, SeqCst);
    (0..PAUSES).take_while(|_| STARTING.load(SeqCst) > 0).for_each(|_| std::thread::sleep(PAUSE));
    for id in RUNNING.iter().filter_map(|slot| Pid::from_raw(slot.load(SeqCst))) {
        let _ = kill_process_group(id, Signal::KILL);
    }
}

/// Raises the signal again, so that the caller sees what ended the doctor.
extern "C" fn end_by(signal: c_int) {
    kill_all();
    // SAFETY: POSIX allows both calls in a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
