//! An explanation for people: each error, what it means, and its cause here.

use owo_colors::Style;

use super::{Explanation, Match};
use crate::check::{AreaLine, Outcome};
use crate::report::page::{Page, Screen};
use crate::report::text::{self as report_text, Detail};
use crate::report::{Mode, Report, commands};
use crate::text::{counted, listed};

const INDENT: usize = 2;

pub const NO_MATCH: &str = "No known error was found in this log. `gpu-doctor` checks the machine itself.\n";

pub fn render(
    explanation: &Explanation,
    report: &Report,
    areas: &[AreaLine],
    detail: Detail,
    screen: Screen,
) -> String {
    let mut blocks = Vec::new();
    let mut shown: Vec<&String> = Vec::new();
    for found in &explanation.matches {
        let (earlier, new): (Vec<_>, Vec<_>) = found.confirmed.iter().partition(|id| shown.contains(id));
        let mut page = Page::new(screen);
        error(&mut page, found);
        if found.confirmed.is_empty() {
            unconfirmed(&mut page, found, report.mode, detail);
        }
        if !earlier.is_empty() {
            let ids: Vec<String> = earlier.iter().map(|id| format!("[{id}]")).collect();
            page.paragraph(
                INDENT,
                &format!("Confirmed on this host: {}, above.", listed(&ids, "and")),
                Style::new(),
            );
        }
        if !new.is_empty() {
            page.paragraph(INDENT, "Confirmed on this host:", Style::new());
            page.gap();
        }
        let of_check = |id: &&String| -> Vec<Outcome> {
            explanation.results.iter().filter(|result| &&result.id == id).cloned().collect()
        };
        let causes: Vec<Outcome> = new.iter().flat_map(of_check).collect();
        blocks.push(page.finish() + &report_text::findings(report, &causes, areas, detail, screen));
        shown.extend(new);
    }
    let tries =
        explanation.matches.iter().flat_map(|found| &found.advice).flat_map(|advice| &advice.commands);
    let mut top = Page::new(screen);
    top.notice(report.origin.notice(commands(&explanation.results).chain(tries)));
    top.finish() + &blocks.join("\n")
}

fn error(page: &mut Page, found: &Match) {
    let repeats = match found.count {
        1 => String::new(),
        count => format!(" and {}", counted(count as usize - 1, "more line")),
    };
    let lead = format!("Line {}{repeats}  [{}]", found.line, found.id);
    page.paragraph(0, &lead, Style::new().bold());
    page.hanging("  > ", Style::new().dimmed(), &found.text, Style::new().dimmed());
    page.paragraph(INDENT, &found.cause, Style::new());
}

fn unconfirmed(page: &mut Page, found: &Match, mode: Mode, detail: Detail) {
    let mut say = |text: &str| page.paragraph(INDENT, text, Style::new());
    if !found.checks.is_empty() {
        say(match mode {
            Mode::Quick => "No cause was found on this host, but --quick leaves some checks out.",
            Mode::Root => "No cause was found on this host, of which only the files were read.",
            Mode::Default | Mode::Deep => "No cause was found on this host.",
        });
        if detail == Detail::Verbose {
            say(&format!("The possible causes are {}.", listed(&found.checks, "and")));
        }
    }
    if !found.unknown.is_empty() {
        say(&format!("{} could not be checked; `gpu-doctor` says why.", listed(&found.unknown, "and")));
    }
    match found.suspects.as_slice() {
        [] => {}
        [only] => say(&format!("The package {only}, in the log's paths, is a suspect.")),
        several => {
            say(&format!("The packages {}, in the log's paths, are suspects.", listed(several, "and")))
        }
    }
    page.steps(&" ".repeat(INDENT), &found.steps);
}
