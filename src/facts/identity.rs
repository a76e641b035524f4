//! Which machine the facts are from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Identity {
    pub name: Option<String>,
    /// A keyed hash of the machine id, which itself is meant to stay private.
    pub id: Option<String>,
}
