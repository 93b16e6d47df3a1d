//! Completions for bash, zsh and fish. Where no option or value is expected, each offers files.

use super::COMMAND;
use super::definitions::{self, Definition, Offer};

pub fn bash() -> String {
    let (mut separate, mut joined, mut words) = (String::new(), String::new(), Vec::new());
    for definition in definitions::all() {
        let generator = match definition.offer() {
            Offer::Files => "-f".to_owned(),
            Offer::Folders => "-d".to_owned(),
            Offer::Words(words) => format!("-W '{}'", words.join(" ")),
            Offer::Nothing => "-W ''".to_owned(),
        };
        for name in definition.names() {
            let word = format!("{name}{}", definition.joint().unwrap_or(""));
            if definition.takes_next_argument() {
                separate += &format!("        {name}) offer=({generator}) ;;\n");
            } else if word != name {
                joined += &format!("        {word}*) offer=({generator}) value=${{word#{word}}} ;;\n");
            }
            words.push(word);
        }
    }
    include_str!("completions.bash")
        .replace("        # separate values\n", &separate)
        .replace("        # joined values\n", &joined)
        .replace("OPTIONS", &words.join(" "))
}

pub fn zsh() -> String {
    let specification = |definition: &Definition, name: &str| {
        let action = match definition.offer() {
            Offer::Files => "_files".to_owned(),
            Offer::Folders => "_files -/".to_owned(),
            Offer::Words(words) => format!("({})", words.join(" ")),
            Offer::Nothing => " ".to_owned(),
        };
        // A closing `-` keeps the value in the option's own argument.
        let word = definition.joint().map_or_else(|| name.to_owned(), |joint| format!("{name}{joint}-"));
        let has_value = definition.takes_next_argument() || definition.joint().is_some();
        let value = if has_value { format!(":value:{action}") } else { String::new() };
        let text = format!("*{word}[{}]", definition.meaning).replace(':', r"\:") + &value;
        format!("    '{}' \\\n", text.replace('\'', r"'\''"))
    };
    let options: String = for_each_name(specification).collect();
    format!("#compdef {COMMAND}\n\n_arguments \\\n{options}    '(-)1:program:_files' '*::argument:_files'\n")
}

pub fn fish() -> String {
    let line = |definition: &Definition, name: &str| {
        let start = format!("complete -c {COMMAND} -d '{}'", definition.meaning.replace('\'', r"\'"));
        let named = |word: &str| match word.strip_prefix("--") {
            Some(long) => format!("{start} -l '{long}'"),
            None => format!("{start} -o '{}'", &word[1..]),
        };
        let joint = definition.joint();
        match definition.offer() {
            Offer::Words(words) if let Some(joint) = joint => {
                words.iter().map(|word| named(&format!("{name}{joint}{word}")) + "\n").collect()
            }
            _ if !definition.takes_next_argument() => named(&format!("{name}{}", joint.unwrap_or(""))) + "\n",
            Offer::Files => named(name) + " -r -F\n",
            Offer::Folders => named(name) + " -x -a '(__fish_complete_directories)'\n",
            Offer::Words(words) => format!("{} -x -a '{}'\n", named(name), words.join(" ")),
            Offer::Nothing => named(name) + " -x\n",
        }
    };
    for_each_name(line).collect()
}

fn for_each_name(text: impl Fn(&Definition, &str) -> String + Copy) -> impl Iterator<Item = String> {
    definitions::all().flat_map(move |definition| definition.names().map(move |name| text(definition, name)))
}
