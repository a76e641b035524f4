//! Which machine this is.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::facts::Identity;
use crate::host::Host;

/// Changing this gives every host in a fleet a new id.
const KEY: &[u8] = b"gpu-doctor host id";

pub fn read(host: &Host) -> Identity {
    let first_line = |path: &str| {
        let text = host.text(path).into_option()?;
        text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned)
    };
    let machine_id = super::windows::system::machine_id(host)
        .or_else(|| first_line("/etc/machine-id"))
        .or_else(|| first_line("/var/lib/dbus/machine-id"));
    Identity {
        name: host.host_name().or_else(|| first_line("/etc/hostname")),
        id: machine_id.filter(|id| id != "uninitialized").and_then(|id| keyed_hash(&id)),
    }
}

fn keyed_hash(machine_id: &str) -> Option<String> {
    let hash = Hmac::<Sha256>::new_from_slice(KEY).ok()?.chain_update(machine_id).finalize().into_bytes();
    Some(hash[..16].iter().map(|byte| format!("{byte:02x}")).collect())
}
