//! A profile's `[require]`: each entry becomes the check `require.FACT`.

use std::borrow::Cow;
use std::ops::Range as Span;
use std::sync::Arc;

use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::compiler::Text;
use super::outcome::{Outcome, Status};
use crate::compat::chooser::Goal;
use crate::error::{Error, Result};
use crate::facts::Snapshot;
use crate::facts::shape::Shape;
use crate::source::Source;
use crate::text;
use crate::version::{Range, Version};

const DETAILS: [&str; 5] = ["version", "value", "status", "advice", "when"];

#[derive(Clone)]
pub struct Requirement {
    /// As written: `gpu.FIELD` stands for that field of every GPU.
    pub fact: String,
    wanted: Wanted,
    status: Status,
    pub advice: Option<String>,
    pub when: Option<Text>,
    pub source: Arc<Source>,
    /// What `--want` adds. It holds even where the requirement itself does not apply or is waived.
    goal: Option<Box<Self>>,
}

/// In each list, any one will do.
#[derive(Clone)]
enum Wanted {
    Ranges(Vec<Range>),
    Words(Vec<String>),
    Flag(bool),
    /// All of these, as when a goal is added to a profile's own range.
    Both(Box<[Wanted; 2]>),
}

/// What a machine has for a requirement's fact.
pub enum Reading<'a> {
    Value(&'a Json),
    Absent,
    Unknown(&'a str),
}

impl Requirement {
    /// Reads a `[require]` table, in which quoted and dotted keys are the same.
    pub fn read_table(
        source: &Arc<Source>,
        table: &DeTable,
        prefix: &str,
        into: &mut Vec<Self>,
    ) -> Result<()> {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let fact = format!("{prefix}{}", key.get_ref());
            let shape = shape_of(&fact).map_err(|message| source.error(key.span(), &message))?;
            match (shape, value.get_ref()) {
                (Shape::Record(_) | Shape::Map(_), DeValue::Table(inner)) => {
                    Self::read_table(source, inner, &format!("{fact}."), into)?
                }
                _ if into.iter().any(|other| other.fact == fact) => {
                    return Err(source.error(key.span(), &format!("`{fact}` is required twice")));
                }
                _ => into.push(Self::read(source, fact, shape, value)?),
            }
        }
        Ok(())
    }

    /// From a goal on the command line, such as `toolkit.version >=13`.
    pub fn from_goal(goal: &str) -> Result<Self> {
        let refuse = |message: String| Error::new(format!("--want '{goal}': {message}"));
        let (fact, wanted) =
            goal.trim().split_at(goal.trim().find([' ', '<', '>', '=', '!', '~', '^']).unwrap_or(0));
        if fact.is_empty() {
            return Err(refuse("write a fact and a requirement, as in 'toolkit.version >=13'".into()));
        }
        let wanted =
            shape_of(fact).and_then(|shape| Wanted::new(fact, shape, &[wanted.trim()])).map_err(refuse)?;
        let source = Arc::new(Source { name: "--want".into(), text: "".into(), is_quotable: false });
        Ok(Self {
            fact: fact.to_owned(),
            wanted,
            status: Status::Fail,
            advice: None,
            when: None,
            source,
            goal: None,
        })
    }

    pub fn add_goal(&mut self, goal: Self) {
        self.goal = Some(Box::new(match self.goal.take() {
            Some(earlier) => goal.and(&earlier),
            None => goal,
        }));
    }

    pub fn has_goal(&self) -> bool {
        self.goal.is_some()
    }

    /// What must be met, given whether this requirement itself `binds` the machine.
    pub fn in_force(&self, binds: bool) -> Option<Cow<'_, Self>> {
        match (&self.goal, binds) {
            (Some(goal), true) => {
                Some(Cow::Owned(Self { advice: self.advice.clone(), ..goal.clone().and(self) }))
            }
            (Some(goal), false) => Some(Cow::Borrowed(goal)),
            (None, _) => binds.then_some(Cow::Borrowed(self)),
        }
    }

    fn and(self, other: &Self) -> Self {
        Self { wanted: Wanted::Both(Box::new([other.wanted.clone(), self.wanted])), ..self }
    }

    fn read(source: &Arc<Source>, fact: String, shape: &Shape, entry: &Spanned<DeValue>) -> Result<Self> {
        let (mut value, mut status, mut advice, mut when) = (entry, Status::Fail, None, None);
        if let DeValue::Table(details) = entry.get_ref() {
            for (key, detail) in details {
                let text = || {
                    let text = detail.get_ref().as_str().map(str::to_owned);
                    text.ok_or_else(|| {
                        source.error(detail.span(), &format!("`{key}` must be text in quotes"))
                    })
                };
                match key.get_ref().as_ref() {
                    "version" | "value" => value = detail,
                    "advice" => advice = Some(text()?),
                    "when" => when = Some(Spanned::new(detail.span(), text()?)),
                    "status" => match text()?.to_lowercase().as_str() {
                        "warn" => status = Status::Warn,
                        "fail" => status = Status::Fail,
                        _ => return Err(source.error(detail.span(), "`status` is \"warn\" or \"fail\"")),
                    },
                    other => {
                        return Err(source.error(
                            key.span(),
                            &format!("unknown key `{other}`{}", text::suggestion(other, DETAILS)),
                        ));
                    }
                }
            }
        }
        let items = value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| &items[..]);
        let words = items.iter().map(|item| written(source, item)).collect::<Result<Vec<_>>>()?;
        let wanted =
            Wanted::new(&fact, shape, &words).map_err(|message| source.error(value.span(), &message))?;
        Ok(Self { fact, wanted, status, advice, when, source: Arc::clone(source), goal: None })
    }

    pub fn id(&self) -> String {
        format!("require.{}", self.fact)
    }

    pub fn title(&self) -> String {
        format!("{} is {}", self.fact, self.wanted)
    }

    pub fn goals(&self) -> Vec<Goal> {
        self.wanted.goals(&self.fact)
    }

    /// The subject and path of each fact to judge: one, or one for each GPU.
    pub fn paths(&self, snapshot: &Snapshot) -> Vec<(Option<String>, String)> {
        let Some(field) = self.fact.strip_prefix("gpu.") else { return vec![(None, self.fact.clone())] };
        let gpus = snapshot.get("gpus").and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
        if gpus.is_empty() {
            return vec![(None, "gpus[0]".to_owned())];
        }
        // A processor's own graphics beside an NVIDIA card is not what a team means.
        let is_nvidia = |gpu: &Json| gpu["vendor"] == "nvidia";
        let has_nvidia = gpus.iter().any(is_nvidia);
        let meant = gpus.iter().enumerate().filter(|(_, gpu)| is_nvidia(gpu) || !has_nvidia);
        let subject =
            |index: usize, gpu: &Json| gpu["id"].as_str().map_or_else(|| index.to_string(), str::to_owned);
        meant.map(|(index, gpu)| (Some(subject(index, gpu)), format!("gpus[{index}].{field}"))).collect()
    }

    pub fn verdict(&self, reading: &Reading) -> Outcome {
        let (fact, wanted) = (&self.fact, &self.wanted);
        let (status, message) = match reading {
            Reading::Value(value) if wanted.is_met_by(value) => {
                (Status::Pass, format!("{fact} {} meets {wanted}", shown(value)))
            }
            Reading::Value(value) => {
                (self.status, format!("{fact} is {}, and must be {wanted}", shown(value)))
            }
            Reading::Absent => (self.status, format!("{fact} must be {wanted}, and this machine has none")),
            Reading::Unknown(why) => (self.status, format!("{fact} must be {wanted}, and is unknown: {why}")),
        };
        Outcome::new(&self.id(), status, message)
    }
}

impl<'a> Reading<'a> {
    pub fn at(snapshot: &'a Snapshot, path: &str) -> Self {
        match (snapshot.get(path), snapshot.why_unknown(path)) {
            (Some(value), _) => Self::Value(value),
            (None, Some(why)) => Self::Unknown(why),
            (None, None) => Self::Absent,
        }
    }
}

fn shape_of(fact: &str) -> std::result::Result<&'static Shape, String> {
    let path = match fact.strip_prefix("gpu") {
        Some(rest) if rest.is_empty() || rest.starts_with('.') => format!("gpus[]{rest}"),
        _ if fact.contains("[]") => {
            return Err(format!("`{fact}` cannot be required; for every GPU, write `gpu.FIELD`"));
        }
        _ => fact.to_owned(),
    };
    Shape::of_facts().at(&path).map_err(|message| message.replace("gpus[]", "gpu"))
}

/// A value as it was typed, so that a bare `12.10` does not become 12.1.
fn written<'a>(source: &'a Source, value: &'a Spanned<DeValue>) -> Result<&'a str> {
    let span: Span<usize> = value.span();
    match value.get_ref() {
        DeValue::String(text) => Ok(text.trim()),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) => Ok(&source.text[span]),
        _ => Err(source.error(span, "a requirement needs a value, such as `version = \">=12.4\"`")),
    }
}

fn shown(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) if items.is_empty() => "empty".to_owned(),
        Json::Array(items) => text::listed(&items.iter().map(shown).collect::<Vec<_>>(), "and"),
        other => other.to_string(),
    }
}

impl Wanted {
    fn new(fact: &str, shape: &Shape, words: &[&str]) -> std::result::Result<Self, String> {
        if words.is_empty() {
            return Err("nothing can meet an empty list".to_owned());
        }
        let word = |word: &&str| word.trim_start_matches(['=', ' ']).to_owned();
        match shape.item().unwrap_or(shape) {
            Shape::Version | Shape::Number => words
                .iter()
                .map(|word| Range::parse(word))
                .collect::<std::result::Result<_, _>>()
                .map(Self::Ranges),
            Shape::Flag => {
                word(&words[0]).parse().map(Self::Flag).map_err(|_| format!("`{fact}` is true or false"))
            }
            Shape::Text => Ok(Self::Words(words.iter().map(word).collect())),
            choice @ Shape::Choice(known) => {
                match words.iter().map(word).find(|word| !known.contains(&word.to_lowercase())) {
                    Some(wrong) => Err(format!(
                        "`{wrong}` is not {}{}",
                        choice.name(),
                        text::suggestion(&wrong, known.iter())
                    )),
                    None => Ok(Self::Words(words.iter().map(word).collect())),
                }
            }
            _ => {
                let example =
                    shape.fields().iter().find(|field| field.name == "version").or(shape.fields().first());
                let hint =
                    example.map(|field| format!(", such as `{fact}.{}`", field.name)).unwrap_or_default();
                Err(format!("`{fact}` is a group of facts; require one of them{hint}"))
            }
        }
    }

    fn is_met_by(&self, value: &Json) -> bool {
        match (self, value) {
            (Self::Both(both), _) => both.iter().all(|wanted| wanted.is_met_by(value)),
            (_, Json::Array(items)) => items.iter().any(|item| self.is_met_by(item)),
            (Self::Flag(flag), _) => value == flag,
            (Self::Words(words), _) => words.iter().any(|word| word.eq_ignore_ascii_case(&shown(value))),
            (Self::Ranges(ranges), _) => Version::parse(&shown(value))
                .is_some_and(|version| ranges.iter().any(|range| range.contains(&version))),
        }
    }

    fn goals(&self, fact: &str) -> Vec<Goal> {
        match self {
            Self::Ranges(ranges) => vec![Goal { fact: fact.to_owned(), ranges: ranges.clone() }],
            Self::Both(both) => both.iter().flat_map(|wanted| wanted.goals(fact)).collect(),
            Self::Words(_) | Self::Flag(_) => Vec::new(),
        }
    }
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ranges(ranges) => {
                f.write_str(&text::listed(&ranges.iter().map(Range::to_string).collect::<Vec<_>>(), "or"))
            }
            Self::Words(words) => f.write_str(&text::listed(words, "or")),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Both(both) => write!(f, "{} and {}", both[0], both[1]),
        }
    }
}

fuzzed!("arguments", |text: &str| {
    let snapshot = &crate::fuzz::whole::MACHINE.snapshot;
    let judged = |goal: Requirement| (goal.verdict(&Reading::at(snapshot, &goal.fact)), goal.goals());
    Requirement::from_goal(text).map(judged).ok()
});

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_goal_means_the_same_however_it_is_spaced(gaps in [" {0,2}", " {0,2}", " {0,2}"], floor in 1..30u64, found in 1..30u64) {
            let [before, between, after] = gaps;
            let goal = Requirement::from_goal(&format!("{before}toolkit.version{between}>={after}12.{floor}")).unwrap();
            prop_assert_eq!(&goal.fact, "toolkit.version");
            prop_assert_eq!(goal.wanted.is_met_by(&format!("12.{found}").into()), found >= floor);
        }
    }
}
