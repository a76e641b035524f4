//! What `gpu-doctor checks` and `gpu-doctor facts` say of the checks and their vocabulary.

use serde::Serialize;

use super::expr::LOOKUPS;
use super::policy::{Policy, Rule};
use super::profile::Severity;
use crate::facts::shape::Shape;

#[derive(Serialize)]
pub struct CheckInfo {
    pub id: String,
    pub title: String,
    pub why: Option<String>,
    pub reference: Option<String>,
    pub needs: Vec<String>,
    /// What the profile makes of its findings, if it says.
    pub severity: Option<&'static str>,
}

#[derive(Serialize)]
pub struct NameInfo {
    pub name: String,
    #[serde(rename = "type")]
    pub shape: String,
    pub description: String,
}

/// All that an expression can name.
#[derive(Serialize)]
pub struct Vocabulary {
    pub facts: Vec<NameInfo>,
    pub functions: Vec<NameInfo>,
    pub terms: Vec<NameInfo>,
}

impl Policy {
    /// By area, then by id.
    pub fn checks(&self) -> Vec<CheckInfo> {
        let ids = self.ids.all();
        let describe = |(index, rule): (usize, &Rule)| {
            let (title, why, reference) = match rule {
                Rule::Check(check) => {
                    (check.title.clone(), check.why.as_deref().map(fold), check.reference.clone())
                }
                Rule::Requirement(requirement, _) => (requirement.title(), None, None),
            };
            let needs = self.graph.edges[index].needs.iter().map(|&need| ids[need].clone()).collect();
            let severity = self.treatments[index].severity.map(|severity| match severity {
                Severity::Off => "off",
                Severity::Is(status) => status.word(),
            });
            CheckInfo { id: ids[index].clone(), title, why, reference, needs, severity }
        };
        let mut checks: Vec<CheckInfo> = self.rules.iter().enumerate().map(describe).collect();
        let area =
            |id: &str| self.catalog.areas.iter().position(|area| id.split('.').next() == Some(&area.id));
        checks.sort_by_cached_key(|check| (area(&check.id).unwrap_or(usize::MAX), check.id.clone()));
        checks
    }

    pub fn vocabulary(&self) -> Vocabulary {
        let info = |name: &str, shape: &Shape, description: &str| NameInfo {
            name: name.to_owned(),
            shape: shape.name(),
            description: description.to_owned(),
        };
        Vocabulary {
            facts: Shape::of_facts()
                .paths()
                .iter()
                .map(|(name, field)| info(name, &field.shape, &field.description))
                .collect(),
            functions: LOOKUPS
                .iter()
                .map(|lookup| info(lookup.signature, &lookup.result, lookup.description))
                .collect(),
            terms: self
                .catalog
                .terms_written
                .iter()
                .zip(&*self.catalog.terms)
                .map(|((name, text), term)| info(name, &term.shape, &fold(text)))
                .collect(),
        }
    }
}

fn fold(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
