//! Settings of glibc's allocator.

/// How much a heap grows at once, and the least that gets a mapping of its own.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
const STEP: std::ffi::c_int = 1 << 20;

/// To be called before any other thread runs.
pub fn tune() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[allow(unsafe_code)]
        // SAFETY: it only changes a setting of the allocator, while nothing else allocates.
        let set = |setting, value| unsafe { libc::mallopt(setting, value) };
        // A thread's heap would grow page by page, each time stalling the other threads.
        set(libc::M_TOP_PAD, STEP);
        set(libc::M_MMAP_THRESHOLD, STEP);
        // Each thread's heap reserves 64 MiB, so that the probes would use up the gigabyte of address
        // space that a login node or a batch job allows while they hold next to nothing.
        if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
            set(libc::M_ARENA_MAX, 1);
        }
    }
}
