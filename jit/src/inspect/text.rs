//! An inspection as plain text.

use std::fmt::{self, Display, Formatter};

use super::{Inspection, Line, Printable};

const COMMENT_COLUMN: usize = 52;

impl Inspection<'_> {
    /// Each line, and before it its source line if that is not the one shown last.
    pub(super) fn with_sources<'l>(&self, lines: &'l [Line]) -> impl Iterator<Item = (Option<String>, &'l Line)> {
        let mut last = String::new();
        lines.iter().map(move |line| {
            let source = line.position.as_ref().map(|position| self.sources.describe(position));
            (source.filter(|source| *source != last).inspect(|source| last.clone_from(source)), line)
        })
    }
}

impl Display for Inspection<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for listing in &self.listings {
            writeln!(f, "; {} of {}", listing.title, Printable(&self.title))?;
            for (source, line) in self.with_sources(&listing.lines) {
                if let Some(source) = source.filter(|_| listing.shows_sources()) {
                    writeln!(f, "  ; {}", Printable(&source))?;
                }
                let text = Printable(&line.text).to_string();
                match &*line.comment {
                    "" => writeln!(f, "{text}")?,
                    comment => writeln!(f, "{text:COMMENT_COLUMN$} ; {}", Printable(comment))?,
                }
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
