//! A child process under a deadline, which is gone when its owner is.

use std::io::{self, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// The most output that is kept from one child.
pub const OUTPUT_LIMIT: usize = 1 << 20;
/// How long a killed child is waited for. One stuck in the kernel is then left behind.
const KILL_GRACE: Duration = Duration::from_millis(500);
/// How often a silent child is looked at, since a daemon that it started can hold the pipe open.
const TICK: Duration = Duration::from_millis(50);
/// How long the pipe of a child that has ended may stay open. On a busy machine its reader lags behind.
const LINGER: Duration = Duration::from_secs(1);

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Flooded,
}

/// Runs the command and gives all that it wrote to standard output and error, however it ended.
pub fn run(mut command: Command, timeout: Duration) -> io::Result<(Vec<u8>, Ending)> {
    let deadline = Instant::now() + timeout;
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    isolate(&mut command);
    #[cfg(unix)]
    let (process, group) = super::groups::Group::start(&mut command)?;
    #[cfg(not(unix))]
    let process = command.spawn()?;
    let mut child = Child(process);
    // The group is killed before its leader is waited for.
    #[cfg(unix)]
    let _group = group;
    // The command holds the pipe's writing end, and the reader would never see it close.
    drop(command);

    let chunks = read_in_background(reader)?;
    let mut output = Vec::new();
    let ending = loop {
        match chunks.recv_timeout(TICK) {
            Ok(chunk) => output.extend(chunk),
            Err(RecvTimeoutError::Disconnected) => {
                break child.wait_until(deadline).map_or(Ending::TimedOut, Ending::Exited);
            }
            Err(RecvTimeoutError::Timeout) => {
                if let Some(status) = child.wait_until(Instant::now()) {
                    output.extend(last_output(&chunks));
                    break Ending::Exited(status);
                }
            }
        }
        if output.len() > OUTPUT_LIMIT {
            break Ending::Flooded;
        }
        if Instant::now() >= deadline {
            break Ending::TimedOut;
        }
    };
    Ok((output, ending))
}

/// What a child that has ended left in its pipe.
fn last_output(chunks: &Receiver<Vec<u8>>) -> impl Iterator<Item = u8> {
    let end = Instant::now() + LINGER;
    let next = move || chunks.recv_timeout(end.saturating_duration_since(Instant::now())).ok();
    std::iter::from_fn(next).flatten().take(OUTPUT_LIMIT)
}

fn read_in_background(mut reader: io::PipeReader) -> io::Result<Receiver<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                break;
            }
        }
    })?;
    Ok(receiver)
}

struct Child(std::process::Child);

impl Child {
    fn wait_until(&mut self, deadline: Instant) -> Option<ExitStatus> {
        let mut pause = Duration::from_micros(50);
        loop {
            match self.0.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(pause),
                result => return result.ok().flatten(),
            }
            pause = (pause * 2).min(Duration::from_millis(2));
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill();
        self.wait_until(Instant::now() + KILL_GRACE);
    }
}

/// Gives the child its own process group, so that what a wrapper script started ends with it.
#[cfg(unix)]
fn isolate(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    command.process_group(0);
    // SIGKILL leaves the doctor no time to end the group, so the child is told when the doctor dies.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call and neither allocates nor locks.
    unsafe {
        command.pre_exec(|| {
            let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
            Ok(())
        });
    }
}

#[cfg(not(unix))]
fn isolate(_: &mut Command) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chunk_that_waits_when_the_child_ends_is_kept() {
        let (sender, chunks) = mpsc::channel();
        for line in ["one\n", "two\n", "three\n"] {
            sender.send(line.into()).unwrap();
        }
        drop(sender);
        assert_eq!(last_output(&chunks).collect::<Vec<_>>(), b"one\ntwo\nthree\n");
    }
}
