//! Text for a terminal: wrapped, coloured, and with nothing in it that the terminal would act on.

use owo_colors::{OwoColorize, Style};
use unicode_width::UnicodeWidthStr;

use crate::check::{Advice, Status, Step};
use crate::text::printable;

/// The least room that text is given beside its margin, however narrow the terminal.
const NARROWEST_COLUMN: usize = 20;

/// How the reader's terminal shows text.
#[derive(Clone, Copy, Default)]
pub struct Screen {
    /// `None` for a file or a pipe, where lines stay whole.
    pub width: Option<usize>,
    pub has_colour: bool,
}

pub struct Page {
    screen: Screen,
    text: String,
}

pub fn status_style(status: Status) -> (&'static str, Style) {
    match status {
        Status::Pass => ("✓", Style::new().green()),
        Status::Warn => ("!", Style::new().yellow().bold()),
        Status::Fail => ("✗", Style::new().red().bold()),
        Status::Unknown => ("?", Style::new().magenta().bold()),
        Status::Skip => ("-", Style::new().dimmed()),
    }
}

impl Page {
    pub fn new(screen: Screen) -> Self {
        Self { screen, text: String::new() }
    }

    /// A line that must be read before what follows, if there is one.
    pub fn notice(&mut self, text: Option<&str>) {
        if let Some(text) = text {
            self.paragraph(0, text, Style::new().yellow());
            self.gap();
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// An empty line, unless the page is empty or ends with one.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Wrapped text, `indent` columns in.
    pub fn paragraph(&mut self, indent: usize, text: &str, style: Style) {
        self.hanging(&" ".repeat(indent), Style::new(), text, style);
    }

    /// Wrapped text with `lead` in the margin of its first line.
    pub fn hanging(&mut self, lead: &str, lead_style: Style, text: &str, style: Style) {
        let lead = printable(lead);
        let room = self
            .screen
            .width
            .map_or(usize::MAX, |width| width.saturating_sub(lead.width()).max(NARROWEST_COLUMN));
        for (number, line) in wrap(&printable(text), room).iter().enumerate() {
            let margin = if number == 0 { self.paint(&lead, lead_style) } else { " ".repeat(lead.width()) };
            let line = format!("{margin}{}", self.paint(line, style));
            self.text.extend([line.trim_end(), "\n"]);
        }
    }

    /// A line that is never broken, so that it can be pasted.
    pub fn command(&mut self, indent: usize, command: &str) {
        let line = self.paint(&printable(command), Style::new().cyan());
        self.text.extend([&" ".repeat(indent), &line, "\n"]);
    }

    /// Advice, with `lead` in the margin. Each group of commands follows the words that lead up to it.
    pub fn steps(&mut self, lead: &str, steps: &[Step]) {
        let margin = " ".repeat(lead.width());
        let groups = steps.split_inclusive(|step| !step.commands.is_empty()).filter_map(Advice::from_steps);
        for (group, lead) in groups.zip([lead].into_iter().chain(std::iter::repeat(&*margin))) {
            if !group.text.is_empty() || lead != margin {
                self.hanging(lead, Style::new().bold(), &group.text, Style::new());
            }
            group.commands.iter().for_each(|command| self.command(margin.len() + 2, command));
        }
        if let Some(url) = Advice::from_steps(steps).and_then(|advice| advice.url) {
            self.paragraph(margin.len(), &url, Style::new().dimmed());
        }
    }

    fn paint(&self, text: &str, style: Style) -> String {
        if self.screen.has_colour { text.style(style).to_string() } else { text.to_owned() }
    }
}

/// Breaks at spaces, but never inside a word or a `command in backticks`.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let has_pairs = text.matches('`').count().is_multiple_of(2);
    let mut is_quoted = false;
    let words = text.split(|c: char| {
        is_quoted ^= c == '`' && has_pairs;
        c == ' ' && !is_quoted
    });
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0;
    for word in words {
        match lines.last_mut() {
            Some(line) if used + 1 + word.width() <= room => {
                line.extend([" ", word]);
                used += 1 + word.width();
            }
            Some(_) if word.is_empty() => {}
            _ => {
                lines.push(word.to_owned());
                used = word.width();
            }
        }
    }
    lines
}

fuzzed!("text", |text: &str| wrap(text, NARROWEST_COLUMN));

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_in_backticks_stays_on_one_line() {
        assert_eq!(wrap("Then run `gpu-doctor plan` again", 12), ["Then run", "`gpu-doctor plan`", "again"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn wrapping_fits_and_loses_no_word(text in "[a-z]{1,9}( [a-z]{1,9}){0,20}", room in 9..60usize) {
            let lines = wrap(&text, room);
            prop_assert!(lines.iter().all(|line| line.len() <= room));
            prop_assert_eq!(lines.join(" "), text);
        }
    }
}
