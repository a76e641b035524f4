//! The names that an expression may use, and what each is called once rewritten.

use std::sync::{Arc, LazyLock};

use super::{Expression, Mistake};
use crate::check::later::Later;
use crate::compat::chooser::Advised;
use crate::facts::shape::Shape;
use crate::text;

pub(super) static ADVISED: LazyLock<Shape> = LazyLock::new(Shape::of::<Advised>);

type MakeShape = fn() -> Shape;

/// The names that are neither facts nor defined in TOML.
const CONTEXT: [(&str, MakeShape); 4] = [
    ("advised", || ADVISED.clone()),
    ("today", || Shape::Text),
    ("profiles", || Shape::list(Shape::Text)),
    ("demanded", || Shape::Flag),
];

pub(super) const TERM: &str = "_t";
pub(super) const ARGUMENT: &str = "_a";
pub(super) const LOCAL: &str = "_l";

/// A chain from the latest name back to the first, so that each expression can keep its own cheaply.
#[derive(Clone, Default)]
pub struct Names(Option<Arc<Name>>);

/// A later name hides an earlier one, so each is rewritten to its kind and position.
struct Name {
    written: String,
    kind: &'static str,
    position: usize,
    shape: Later<Shape>,
    earlier: Names,
}

impl Names {
    pub fn add_term(&mut self, name: &str, term: &Later<Expression>) {
        self.add(TERM, name, shape_of(term));
    }

    /// A check's item, or an action's parameter.
    pub fn add_argument(&mut self, name: &str, shape: Later<Shape>) {
        self.add(ARGUMENT, name, shape);
    }

    pub fn add_local(&mut self, name: &str, local: &Later<Expression>) {
        self.add(LOCAL, name, shape_of(local));
    }

    pub fn has(&self, name: &str) -> bool {
        self.all().any(|known| known == name)
    }

    pub(super) fn resolve(&self, name: &str) -> Result<(String, Shape), Mistake> {
        if let Some(found) = self.defined().find(|known| known.written == name) {
            return Ok((format!("{}{}", found.kind, found.position), Shape::clone(&found.shape)));
        }
        let context = CONTEXT.iter().find(|(known, _)| *known == name).map(|(_, shape)| shape());
        let shape = context.or_else(|| Shape::of_facts().field(name).cloned()).ok_or_else(|| {
            let hint = text::suggestion(name, self.all());
            Mistake::new(name, format!("there is no fact or name `{name}`{hint}"))
        })?;
        Ok((name.to_owned(), shape))
    }

    fn add(&mut self, kind: &'static str, name: &str, shape: Later<Shape>) {
        let position = self.defined().find(|last| last.kind == kind).map_or(0, |last| last.position + 1);
        let earlier = std::mem::take(self);
        self.0 = Some(Arc::new(Name { written: name.to_owned(), kind, position, shape, earlier }));
    }

    fn defined(&self) -> impl Iterator<Item = &Name> {
        std::iter::successors(self.0.as_deref(), |name| name.earlier.0.as_deref())
    }

    fn all(&self) -> impl Iterator<Item = &str> {
        (self.defined().map(|name| name.written.as_str()))
            .chain(CONTEXT.map(|(name, _)| name))
            .chain(Shape::of_facts().fields().iter().map(|field| field.name.as_str()))
    }
}

fn shape_of(expression: &Later<Expression>) -> Later<Shape> {
    let expression = expression.clone();
    Later::new(move || expression.shape.clone())
}
