//! An inspection as one self-contained page.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use super::{Inspection, Listing, Printable};
use crate::{Bci, MethodId};

/// Leaves room for the extension in any file system's limit.
const MAX_FILE_STEM: usize = 120;

/// The page loads nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// All text that is not the page's own goes through this.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printable(self.0).to_string().chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

/// A number for each instruction. A position is its numbers in a row, so that of an invoke starts those inlined there.
#[derive(Default)]
struct Keys(FxHashMap<(MethodId, Bci), usize>);

impl Keys {
    fn of(&mut self, position: &[(MethodId, Bci)]) -> String {
        let key = |&site: &(MethodId, Bci)| {
            let next = self.0.len();
            format!("{}/", self.0.entry(site).or_insert(next))
        };
        position.iter().map(key).collect()
    }
}

impl Inspection<'_> {
    /// The title's letters and digits, with a dash for whatever lies between. Unique if the title starts with a number.
    pub fn file_name(&self) -> String {
        let words = self.title.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-");
        stem.truncate(MAX_FILE_STEM);
        stem + ".html"
    }

    pub fn html(&self) -> String {
        let mut page = String::new();
        self.write_page(&mut page).expect("a string takes any text");
        page
    }

    fn write_page(&self, page: &mut String) -> fmt::Result {
        let (title, mut keys) = (Escaped(&self.title), Keys::default());
        writeln!(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">")?;
        writeln!(page, "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">")?;
        writeln!(page, "<title>{title}</title>\n<style>\n{}</style>", include_str!("page.css"))?;
        writeln!(page, "<header><h1>{title}</h1><nav></nav>")?;
        writeln!(page, "<p>Point at a line to see it in every stage. Click to keep it and scroll there.</p></header>")?;
        writeln!(page, "<main>")?;
        self.listings.iter().try_for_each(|listing| self.write_listing(page, listing, &mut keys))?;
        writeln!(page, "</main>\n<script>\n{}</script>\n</html>", include_str!("page.js"))
    }

    fn write_listing(&self, page: &mut String, listing: &Listing, keys: &mut Keys) -> fmt::Result {
        let class = if listing.shows_sources() { "stage" } else { "calls" };
        writeln!(page, "<section class=\"{class}\"><h2>{}</h2><article tabindex=\"0\"><div>", listing.title)?;
        for (source, line) in self.with_sources(&listing.lines) {
            if let Some(source) = source.filter(|_| listing.shows_sources()) {
                writeln!(page, "<p class=\"source\">  {}</p>", Escaped(&source))?;
            }
            match &line.position {
                Some(position) => write!(page, "<p data-at=\"{}\">", keys.of(position))?,
                None if line.is_heading => write!(page, "<p class=\"heading\">")?,
                None => write!(page, "<p>")?,
            }
            write!(page, "{}", Escaped(&line.text))?;
            if !line.comment.is_empty() {
                write!(page, "  <i>{}</i>", Escaped(&line.comment))?;
            }
            writeln!(page, "</p>")?;
        }
        writeln!(page, "</div></article></section>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_stay_text() {
        assert_eq!(Escaped("<a b=\"c\">&'\n\u{202e}é").to_string(), "&#60;a b=&#34;c&#34;&#62;&#38;&#39;\\n\\u{202e}é");
    }
}
