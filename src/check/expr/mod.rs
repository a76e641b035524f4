//! Conditions and messages: MiniJinja, checked against the facts' types and guarded against gaps.
//!
//! Plain MiniJinja compares versions as text and lets a missing value pass for a small one. So each
//! expression is type-checked at load and rewritten to call the guards in `runtime`.

mod builtins;
mod lower;
mod names;
mod runtime;
mod scope;
mod trace;
mod value;

use std::sync::OnceLock;

use minijinja::Value;

pub use names::Names;
pub use runtime::{LOOKUPS, MISSING};
pub use scope::{Definitions, Machine, Scope};
pub use trace::{Gap, Traced, field_read, watching};
pub use value::to_json;

use crate::facts::shape::Shape;

/// The longest expression or message.
const LENGTH_LIMIT: usize = 8192;

/// Why an expression was refused.
#[derive(Debug)]
pub struct Mistake {
    pub message: String,
    /// The word to point at.
    pub word: String,
}

impl Mistake {
    fn new(word: &str, message: impl Into<String>) -> Self {
        Self { message: message.into(), word: word.to_owned() }
    }
}

pub struct Expression {
    guarded: String,
    pub shape: Shape,
    /// Compiled on first use, since a run needs few of them.
    compiled: OnceLock<Result<minijinja::Expression<'static, 'static>, String>>,
}

impl Expression {
    pub fn new(source: &str, names: &Names) -> Result<Self, Mistake> {
        let lowered = lower::expression(within_limit(source)?, names)?;
        Ok(Self { guarded: lowered.code, shape: lowered.shape, compiled: OnceLock::new() })
    }

    pub fn evaluate(&self, scope: &Scope) -> Traced<Value> {
        trace::record(|| self.compiled()?.eval(scope.as_value()).map_err(runtime::describe))
    }

    /// Does what the first evaluation would have to do first.
    pub fn prepare(&self) {
        let _ = self.compiled();
    }

    fn compiled(&self) -> Result<&minijinja::Expression<'static, 'static>, &String> {
        let compile = || runtime::ENVIRONMENT.compile_expression_owned(self.guarded.clone());
        self.compiled.get_or_init(|| compile().map_err(runtime::describe)).as_ref()
    }

    /// True only when it is known to hold.
    pub fn holds(&self, scope: &Scope) -> bool {
        self.evaluate(scope).truth().unwrap_or(false)
    }
}

pub struct Template {
    guarded: String,
    compiled: OnceLock<Result<minijinja::Template<'static, 'static>, String>>,
}

impl Template {
    pub fn message(source: &str, names: &Names) -> Result<Self, Mistake> {
        Self::new(source, names, "_show")
    }

    /// A template whose values are quoted for the shell.
    pub fn command(source: &str, names: &Names) -> Result<Self, Mistake> {
        Self::new(source, names, "_quote")
    }

    fn new(source: &str, names: &Names, printer: &str) -> Result<Self, Mistake> {
        Ok(Self {
            guarded: lower::template(within_limit(source)?, names, printer)?,
            compiled: OnceLock::new(),
        })
    }

    pub fn render(&self, scope: &Scope) -> Traced<String> {
        trace::record(|| self.compiled()?.render(scope.as_value()).map_err(runtime::describe))
    }

    /// Does what the first rendering would have to do first.
    pub fn prepare(&self) {
        let _ = self.compiled();
    }

    fn compiled(&self) -> Result<&minijinja::Template<'static, 'static>, &String> {
        // A compiled template borrows its text, and checks live as long as the process.
        let compile = || runtime::ENVIRONMENT.template_from_str(self.guarded.clone().leak());
        self.compiled.get_or_init(|| compile().map_err(runtime::describe)).as_ref()
    }

    /// The text with its white space folded. If it cannot be rendered, it says why.
    pub fn sentence(&self, scope: &Scope) -> Traced<String> {
        let mut text = self.render(scope);
        text.value = match &text.gap {
            Some(gap) if text.value.is_empty() && gap.is_error => gap.to_string(),
            _ => text.value.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        };
        text
    }
}

fn within_limit(source: &str) -> Result<&str, Mistake> {
    if source.len() > LENGTH_LIMIT {
        return Err(Mistake::new("", format!("longer than the limit of {LENGTH_LIMIT} bytes")));
    }
    Ok(source)
}

#[cfg(any(fuzzing, test))]
fn sample_scope() -> Scope {
    use crate::fuzz::whole::{MACHINE, TABLES, TODAY};
    let (none, advised) = (&[].into(), Box::new(Default::default));
    let machine = Machine::new(&MACHINE.snapshot, TABLES.clone(), none, TODAY, &[], advised);
    Scope::new(&machine, none, Vec::new(), false)
}

fuzzed!("expression", |text: &str| {
    let names = Names::default();
    let holds = Expression::new(text, &names).map(|expression| expression.holds(&sample_scope()));
    (holds.ok(), Template::command(text, &names).map(|template| template.sentence(&sample_scope())).ok())
});

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A condition, and whether it holds.
    fn conditions() -> impl Strategy<Value = (String, bool)> {
        let compared =
            (0..4, 0..4, 0..4).prop_map(|(a, b, c)| (format!("{a} - {b} < {c} - 1"), a - b < c - 1));
        compared.prop_recursive(3, 8, 3, |part| {
            [part.clone(), part.clone(), part].prop_map(|[a, b, c]| {
                (format!("not ({}) or ({}) and ({})", a.0, b.0, c.0), !a.1 || b.1 && c.1)
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::testing::seeded() })]

        #[test]
        fn the_guards_do_not_change_what_a_condition_means((source, holds) in conditions()) {
            let expression = Expression::new(&source, &Names::default()).unwrap();
            prop_assert_eq!(expression.holds(&sample_scope()), holds);
        }
    }
}
