//! Bad usage or input: the errors that end a run with status 2.

use std::fmt;

/// A message that names the file, the place and the cause.
#[derive(Debug)]
pub struct Error {
    message: String,
    /// The offending line of the file, with the place marked.
    excerpt: Option<String>,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), excerpt: None }
    }

    pub fn with_excerpt(self, excerpt: String) -> Self {
        Self { excerpt: Some(excerpt), ..self }
    }
}

/// For an embedded file that is read only once a run needs it. The tests read them all.
pub fn built_in<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("this build is faulty: {error}"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::text::printable(&self.message))?;
        for line in self.excerpt.iter().flat_map(|excerpt| excerpt.lines()) {
            write!(f, "\n{}", crate::text::printable(line))?;
        }
        Ok(())
    }
}
