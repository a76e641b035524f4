//! Turns the text in one TOML file into expressions, with errors that point into that file.

use std::ops::Range;
use std::sync::Arc;

use serde::de::{MapAccess, SeqAccess, Visitor, value};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::expr::{Definitions, Expression, Mistake, Names, Template};
use super::later::{Later, Timing};
use crate::error::{Error, Result};
use crate::facts::shape::Shape;
use crate::source::Source;

/// The most names in one `[let]`. Each can call on those before it, so this bounds the stack.
const LET_LIMIT: usize = 64;

pub type Text = Spanned<String>;

#[derive(Clone)]
pub struct Compiler {
    pub source: Arc<Source>,
    pub names: Names,
    pub timing: Timing,
}

impl Compiler {
    pub fn expression(&self, text: &Text) -> Result<Later<Expression>> {
        self.compile(text, Expression::new)
    }

    pub fn optional(&self, text: Option<&Text>) -> Result<Option<Later<Expression>>> {
        text.map(|text| self.expression(text)).transpose()
    }

    pub fn message(&self, text: &Text) -> Result<Later<Template>> {
        self.compile(text, Template::message)
    }

    pub fn command(&self, text: &Text) -> Result<Later<Template>> {
        self.compile(text, Template::command)
    }

    /// The path of a fact, such as `driver.version`.
    pub fn fact(&self, path: &Text) -> Result<String> {
        if self.timing == Timing::AtLoad {
            Shape::of_facts().at(path.get_ref()).map_err(|message| self.error(path, &message))?;
        }
        Ok(path.get_ref().clone())
    }

    /// The shape of an item of this list, which is written as `text`.
    pub fn item_shape(&self, list: &Later<Expression>, text: &Text) -> Result<Later<Shape>> {
        let (source, list, span) = (Arc::clone(&self.source), list.clone(), text.span());
        self.timing.run(move || {
            list.shape.item().cloned().ok_or_else(|| source.error(span, "`for_each` needs a list"))
        })
    }

    /// Compiles a `[let]` table, and makes its names known to what is compiled after it.
    pub fn locals(&mut self, definitions: &Entries) -> Result<Definitions> {
        if let Some((name, _)) = definitions.0.get(LET_LIMIT) {
            return Err(self.error(name, &format!("[let] has more than the limit of {LET_LIMIT} names")));
        }
        let compile = |(name, text): &(Text, Text)| {
            let expression = self.expression(text)?;
            self.names.add_local(name.get_ref(), &expression);
            Ok(expression)
        };
        definitions.0.iter().map(compile).collect()
    }

    pub fn error<T>(&self, at: &Spanned<T>, message: &str) -> Error {
        self.source.error(at.span(), message)
    }

    fn compile<T: Send + 'static>(
        &self,
        text: &Text,
        compile: fn(&str, &Names) -> std::result::Result<T, Mistake>,
    ) -> Result<Later<T>> {
        let (this, text) = (self.clone(), text.clone());
        self.timing.run(move || {
            compile(text.get_ref(), &this.names).map_err(|mistake| this.locate(text.span(), &mistake))
        })
    }

    fn locate(&self, span: Range<usize>, mistake: &Mistake) -> Error {
        let text = self.source.text.get(span.clone()).unwrap_or_default();
        let is_whole_word = |&(start, word): &(usize, &str)| {
            let in_name = |c: char| c.is_alphanumeric() || c == '_';
            !text[..start].ends_with(in_name) && !text[start + word.len()..].starts_with(in_name)
        };
        let span = match text.match_indices(&mistake.word).find(is_whole_word) {
            Some((start, word)) if !word.is_empty() => span.start + start..span.start + start + word.len(),
            _ => span,
        };
        self.source.error(span, &mistake.message)
    }
}

/// A table of text, in the order in which it was written.
#[derive(Clone, Default)]
pub struct Entries(pub Vec<(Text, Text)>);

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let table = std::collections::BTreeMap::<Text, Text>::deserialize(deserializer)?;
        let mut entries: Vec<(Text, Text)> = table.into_iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        Ok(Self(entries))
    }
}

/// One table or a list of them. Unlike an untagged enum, it keeps the place of a mistake inside.
pub struct OneOrMore<T>(pub Vec<T>);

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMore<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a table or a list of tables")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Self, A::Error> {
        T::deserialize(value::MapAccessDeserializer::new(map)).map(|one| Self(vec![one]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> std::result::Result<Self, A::Error> {
        Vec::deserialize(value::SeqAccessDeserializer::new(list)).map(Self)
    }
}
