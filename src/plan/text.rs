//! A plan for people: numbered steps, then what they lead to and what they leave.

use owo_colors::Style;

use super::{Plan, PlanStep};
use crate::check::{Outcome, Status, Then};
use crate::report;
use crate::report::page::{Page, Screen, status_style};
use crate::text::listed;

/// The columns taken by a step's number or a finding's mark.
const MARGIN: usize = 4;

impl Plan {
    pub fn text(&self, screen: Screen) -> String {
        let mut page = Page::new(screen);
        let is_clear = self.remaining.is_empty();
        if self.steps.is_empty() && is_clear {
            let text = if self.is_judged {
                "Nothing to do: no check fails."
            } else {
                "No check applies here, so there is no plan."
            };
            page.paragraph(0, text, Style::new());
        } else if is_clear && self.steps.iter().all(|step| step.optional || step.fixes.is_empty()) {
            page.paragraph(0, "No check fails. These steps only clear warnings.", Style::new());
        }
        let commands = self.steps.iter().flat_map(|step| &step.commands).chain(report::commands(&self.left));
        page.notice(self.origin.notice(commands));
        for (index, step) in self.steps.iter().enumerate() {
            print_step(&mut page, index + 1, step, &self.unverified);
        }
        self.print_outlook(&mut page);
        for (status, heading) in [(Status::Fail, "No step can mend:"), (Status::Warn, "Warnings that stay:")]
        {
            let mut left: Vec<&Outcome> = self.left.iter().filter(|it| it.status == status).collect();
            left.dedup_by_key(|finding| (&finding.id, &finding.message));
            if !left.is_empty() {
                page.gap();
                page.paragraph(0, heading, Style::new().bold());
            }
            left.into_iter().for_each(|finding| print_finding(&mut page, finding));
        }
        page.finish()
    }

    fn print_outlook(&self, page: &mut Page) {
        let target = &self.target;
        let parts = [
            ("JetPack", &target.jetpack),
            ("driver", &target.driver),
            ("CUDA", &target.toolkit),
            ("torch", &target.torch),
        ];
        let parts: Vec<String> = parts
            .into_iter()
            .filter_map(|(name, version)| Some(format!("{name} {}", version.as_ref()?)))
            .collect();
        if !parts.is_empty() && !self.steps.is_empty() {
            page.gap();
            page.paragraph(0, &format!("You will have {}.", listed(&parts, "and")), Style::new());
        }
        if !self.unverified.is_empty() {
            let text = format!("Only a new run can tell: {}.", listed(&self.unverified, "and"));
            page.paragraph(0, &text, Style::new().dimmed());
        }
    }
}

fn print_step(page: &mut Page, number: usize, step: &PlanStep, unverified: &[String]) {
    page.gap();
    page.steps(&format!("{:<MARGIN$}", format!("{number}.")), &step.parts);
    if !step.fixes.is_empty() {
        let is_sure = step.tested && !step.fixes.iter().any(|id| unverified.contains(id));
        let verb = match (step.tested, is_sure, step.optional) {
            (false, _, _) => "May mend",
            (true, false, false) => "Should mend",
            (true, false, true) => "Should clear",
            (true, true, false) => "Mends",
            (true, true, true) => "Clears",
        };
        let what = match (step.tested && step.optional, step.fixes.len()) {
            (false, _) => "",
            (true, 1) => " a warning:",
            (true, _) => " warnings:",
        };
        let text = format!("{verb}{what} {}.", listed(&step.fixes, "and"));
        page.paragraph(MARGIN, &text, Style::new().dimmed());
    }
    let interruption = match step.then {
        Some(Then::Reboot) => "── reboot ──",
        Some(Then::Reflash) => "── reflash ──",
        None => return,
    };
    page.paragraph(MARGIN, interruption, Style::new().yellow().bold());
}

fn print_finding(page: &mut Page, finding: &Outcome) {
    let (mark, style) = status_style(finding.status);
    let text = format!("{}  [{}]", finding.message, finding.id);
    page.hanging(&format!("{mark:<MARGIN$}"), style, &text, Style::new());
    page.steps(&" ".repeat(MARGIN), &finding.steps);
}
