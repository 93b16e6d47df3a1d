//! Suggestions for mistyped names.

/// Below this similarity, a suggestion would mislead more often than help.
const THRESHOLD: f64 = 0.7;

pub fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // A wrong case or a wrong number of dashes is the commonest slip.
    let essence = |name: &str| name.trim_matches(['-', '=', ':']).to_lowercase();
    let typed = essence(typed);
    let scored = known.map(|name| (strsim::normalized_damerau_levenshtein(&typed, &essence(name)), name));
    scored.filter(|&(score, _)| score >= THRESHOLD).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// A line to follow an error's first, if there is something to suggest.
pub fn did_you_mean(suggestion: Option<impl std::fmt::Display>) -> String {
    suggestion.map(|name| format!("\nDid you mean '{name}'?")).unwrap_or_default()
}
