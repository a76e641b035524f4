//! Records which facts an evaluation read, and whether its result rests on one that is missing.
//!
//! MiniJinja gives objects no way to reach the evaluation that reads them, so the record is kept
//! for each thread.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;

use minijinja::Value;

use crate::facts::NOT_READ;

/// The most facts that one expression gives as its evidence.
const EVIDENCE_LIMIT: usize = 24;

/// Why a result cannot be trusted.
#[derive(Clone, Debug)]
pub struct Gap {
    pub fact: Option<Arc<str>>,
    pub reason: Arc<str>,
    /// The expression itself failed.
    pub is_error: bool,
}

impl Gap {
    /// Why the run's mode left the fact out, if that is the reason.
    pub fn left_out_because(&self) -> Option<&str> {
        self.reason.strip_prefix(NOT_READ)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fact {
            Some(fact) => write!(f, "{fact}: {}", self.reason),
            None => f.write_str(&self.reason),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Traced<T> {
    pub value: T,
    pub reads: Vec<Arc<str>>,
    pub gap: Option<Gap>,
}

impl Traced<Value> {
    pub fn truth(&self) -> Result<bool, &Gap> {
        self.gap.as_ref().map_or(Ok(self.value.is_true()), Err)
    }
}

#[derive(Default)]
struct Trace {
    reads: Vec<Arc<str>>,
    gap: Option<Gap>,
    last_absent: Option<Arc<str>>,
    /// For each `and` or `or` under way: the gap from before it, and its operands' first.
    chains: Vec<(Option<Gap>, Option<Gap>)>,
}

impl Trace {
    fn note(&mut self, fact: &Arc<str>) {
        if self.reads.len() < EVIDENCE_LIMIT && !self.reads.iter().any(|other| Arc::ptr_eq(other, fact)) {
            self.reads.push(Arc::clone(fact));
        }
    }
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
    /// The field that [`watching`] waits for, until it is read.
    // For Windows, Clippy overlooks the `const`.
    #[cfg_attr(windows, allow(clippy::missing_const_for_thread_local))]
    static WATCHED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Does `work`, and says whether any expression in it read a field of this name, in any record.
pub fn watching<T>(field: &'static str, work: impl FnOnce() -> T) -> (T, bool) {
    WATCHED.set(Some(field));
    (work(), WATCHED.take().is_none())
}

pub fn field_read(name: &str) {
    if WATCHED.get() == Some(name) {
        WATCHED.set(None);
    }
}

pub(super) fn record<T: Default>(evaluate: impl FnOnce() -> Result<T, String>) -> Traced<T> {
    let outer = TRACE.take();
    let result = evaluate();
    let trace = TRACE.replace(outer);
    match result {
        Ok(value) => Traced { value, reads: trace.reads, gap: trace.gap },
        Err(error) => {
            let gap = trace.gap.unwrap_or_else(|| Gap { fact: None, reason: error.into(), is_error: true });
            Traced { value: T::default(), reads: trace.reads, gap: Some(gap) }
        }
    }
}

/// Counts an earlier evaluation's reads and gap in the one under way.
pub(super) fn replay(earlier: &Traced<Value>) -> Value {
    TRACE.with_borrow_mut(|trace| {
        earlier.reads.iter().for_each(|fact| trace.note(fact));
        trace.gap = trace.gap.take().or_else(|| earlier.gap.clone());
        trace.last_absent = None;
    });
    earlier.value.clone()
}

pub(super) fn read(fact: &Arc<str>, is_absent: bool) {
    TRACE.with_borrow_mut(|trace| {
        trace.note(fact);
        if is_absent {
            trace.last_absent = Some(Arc::clone(fact));
        }
    });
}

pub(super) fn gap(fact: Option<Arc<str>>, reason: Arc<str>) {
    TRACE.with_borrow_mut(|trace| {
        trace.gap.get_or_insert(Gap { fact, reason, is_error: false });
    });
}

/// An absent value was used where only a real one will do.
pub(super) fn missing_value() {
    match TRACE.with_borrow(|trace| trace.last_absent.clone()) {
        Some(fact) => gap(Some(fact), "not found on this machine".into()),
        None => gap(None, "a value that the check needs is missing".into()),
    }
}

pub(super) fn begin_chain() -> bool {
    TRACE.with_borrow_mut(|trace| trace.chains.push((trace.gap.take(), None)));
    true
}

/// An operand with a gap gives the value that decides nothing, so that the next is tried.
pub(super) fn operand(value: Value, is_and: bool) -> Value {
    TRACE.with_borrow_mut(|trace| match (trace.gap.take(), trace.chains.last_mut()) {
        (Some(gap), Some((_, first))) => {
            first.get_or_insert(gap);
            if is_and { Value::from(true) } else { Value::UNDEFINED }
        }
        _ => value,
    })
}

pub(super) fn end_chain(_begun: bool, value: Value, is_and: bool) -> Value {
    let is_decided = value.is_true() != is_and;
    TRACE.with_borrow_mut(|trace| {
        let (before, first) = trace.chains.pop().unwrap_or_default();
        let own = first.filter(|_| !is_decided);
        let is_unknown = own.is_some();
        trace.gap = before.or(own);
        // In a message's `if`, what is unknown does not hold.
        if is_unknown { Value::UNDEFINED } else { value }
    })
}

pub(super) fn is_known(_begun: bool, value: Value) -> bool {
    TRACE.with_borrow_mut(|trace| {
        let before = trace.chains.pop().unwrap_or_default().0;
        std::mem::replace(&mut trace.gap, before).is_none() && !value.is_undefined()
    })
}
