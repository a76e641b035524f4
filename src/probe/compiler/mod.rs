//! Host compilers: which are installed, and which one nvcc would use.

mod choice;
mod identify;

use std::path::{Path, PathBuf};

use super::Probe;
use super::toolkit::text;
use super::windows::visual_studio;
use crate::facts::Fact;
use crate::facts::toolkit::{Compiler, Toolkit};
use crate::host::Host;
use crate::version::Version;

/// Where compilers are installed side by side: a folder, and a pattern under it. `PATH` itself is not
/// listed, since it can hold slow network and Windows folders.
const PLACES: [(&str, &str); 3] = [("/usr/bin", ""), ("/usr/local/bin", ""), ("/opt/rh", "*/root/usr/bin")];

/// Every host compiler, and the one that nvcc would use.
pub fn read(probe: &Probe, toolkit: Option<&Toolkit>) -> (Fact<Vec<Compiler>>, Fact<Compiler>) {
    let settings = choice::Settings::read(probe, toolkit);
    let is_windows = probe.host.is_windows();
    let is_needed = toolkit.is_some() || probe.wants_slow(&["compiler"]);
    let mut compilers = if is_windows { visual_studio::compilers(probe) } else { Vec::new() };
    let compiler =
        settings.choose().or_else(|| choice::by_visual_studio(&probe.host, &compilers)).map(|choice| {
            let found = choice.program.as_ref().map(|program| match is_windows {
                true => visual_studio::identify(probe, &compilers, program),
                false if !is_needed && identify::is_packaged(probe, program) => {
                    identify::cheaply(probe, program)
                }
                false => identify::compiler(probe, program, choice.may_run),
            });
            let is_new = |found: &Compiler| !compilers.iter().any(|other| other.path == found.path);
            compilers.extend(found.clone().filter(is_new));
            Compiler {
                chosen_by: choice.by.into(),
                exists: found.is_some().into(),
                unsupported_allowed: settings.allows_unsupported().into(),
                ..found.unwrap_or_else(|| Compiler { path: choice.name.into(), ..Compiler::default() })
            }
        });
    for program in installed(&probe.host) {
        let is_listed = |other: &Compiler| other.path.is(text(&program));
        if compilers.iter().any(is_listed) || is_partner(&probe.host, &compilers, &program) {
            continue;
        }
        let found = identify::cheaply(probe, &program);
        if !compilers.iter().any(|other| same(other, &found)) {
            compilers.push(found);
        }
    }
    (compilers.into(), Fact::found(compiler, ""))
}

/// The C++ compilers in the usual places, those with a version in their name first.
fn installed(host: &Host) -> Vec<PathBuf> {
    let mut programs = Vec::new();
    for dir in PLACES.iter().flat_map(|(dir, pattern)| host.glob(dir, pattern)) {
        let names =
            host.list_where(&dir, |name| matches!(identify::split_version(name).0, "g++" | "clang++"));
        let names = names.items().iter().rev();
        programs.extend(names.map(|name| dir.join(name)).filter(|program| host.is_file(program)));
    }
    programs
}

/// Whether this is the `g++` beside a `gcc` that has been asked already.
fn is_partner(host: &Host, compilers: &[Compiler], program: &Path) -> bool {
    let real = |path: &Path| host.real_path(path);
    let mut listed = compilers.iter().filter_map(|compiler| real(Path::new(compiler.path.get()?)));
    listed.any(|path| identify::cxx_partner(&path).is_some_and(|partner| Some(partner) == real(program)))
}

/// Whether these are two names, in one folder, for one compiler.
fn same(a: &Compiler, b: &Compiler) -> bool {
    let folder =
        |compiler: &Compiler| compiler.path.get().and_then(|it| Some(Path::new(it).parent()?.to_owned()));
    let major = |compiler: &Compiler| compiler.version.get().map(Version::major);
    a.kind.get() == b.kind.get() && major(a) == major(b) && folder(a) == folder(b)
}
