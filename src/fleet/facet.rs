//! The facts by which hosts are counted and compared.

use serde::Serialize;
use serde_json::Value;

use crate::facts::Snapshot;
use crate::facts::shape::Shape;

/// The value of a facet that a host does not have.
pub const NONE: &str = "none";
/// The value of a facet that could not be read.
pub const UNKNOWN: &str = "unknown";

/// Each key, label and fact. Hosts are compared with those that share the first.
const BUILT_IN: [(&str, &str, &str); 6] = [
    ("gpu", "GPU", "gpus[].name"),
    ("gpu_count", "GPU count", "gpus"),
    ("driver", "Driver", "driver.version"),
    ("toolkit", "Toolkit", "toolkit.version"),
    ("distro", "Distro", "os.name"),
    ("jetpack", "JetPack", "jetson.jetpack"),
];

#[derive(Clone, Serialize)]
pub struct Facet {
    /// Its name in JSON and CSV.
    pub key: String,
    pub label: String,
    /// As `driver.version` or `gpus[].name`.
    #[serde(skip)]
    pub fact: String,
}

impl Facet {
    /// The position of the GPU model among the facets.
    pub const GPU: usize = 0;

    /// The built-in facets, then one for each of `facts`.
    pub fn all(facts: &[String]) -> Result<Vec<Self>, String> {
        let new = |(key, label, fact): (&str, &str, &str)| Self {
            key: key.into(),
            label: label.into(),
            fact: fact.into(),
        };
        let mut facets = Vec::from(BUILT_IN.map(new));
        for name in facts {
            // A requirement says `gpu.name` for what every GPU has.
            let fact =
                name.strip_prefix("gpu.").map_or_else(|| name.clone(), |field| format!("gpus[].{field}"));
            let shape = Shape::of_facts().at(&fact)?;
            if let Some(field) = shape.fields().first() {
                return Err(format!("`{name}` has several parts; name one, such as `{name}.{}`", field.name));
            }
            if facets.iter().all(|facet| facet.fact != fact) {
                facets.push(new((name, name, &fact)));
            }
        }
        Ok(facets)
    }

    pub fn read(&self, snapshot: &Snapshot) -> String {
        let mut words = Vec::new();
        collect(snapshot, &self.fact, &mut words);
        words.sort();
        words.dedup();
        if words.is_empty() { NONE.to_owned() } else { words.join(" + ") }
    }
}

/// The words for a fact, which are those of every item where it lies in a list.
fn collect(snapshot: &Snapshot, fact: &str, words: &mut Vec<String>) {
    let (path, within) = fact.split_once("[]").map_or((fact, None), |(list, rest)| (list, Some(rest)));
    match (snapshot.get(path), within) {
        (Some(Value::Array(items)), Some(rest)) => {
            (0..items.len()).for_each(|index| collect(snapshot, &format!("{path}[{index}]{rest}"), words));
        }
        (Some(Value::Array(items)), None) if items.iter().any(Value::is_object) => {
            words.push(items.len().to_string());
        }
        (Some(Value::Array(items)), None) => words.extend(items.iter().map(word)),
        (Some(value), _) => words.push(word(value)),
        (None, _) => words.extend(snapshot.why_unknown(path).map(|_| UNKNOWN.to_owned())),
    }
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fuzzed!("arguments", |text: &str| {
    let snapshot = &crate::fuzz::whole::MACHINE.snapshot;
    Facet::all(&[text.to_owned()]).ok().and_then(|facets| Some(facets.last()?.read(snapshot)))
});
