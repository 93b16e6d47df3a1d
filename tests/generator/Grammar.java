import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;

/** The rules of grammar.txt, which describes its own notation. */
record Grammar(Map<String, Rule> rules) {
    record Rule(int limit, List<Form> forms) {}

    /** The parts are strings and holes. */
    record Form(int weight, List<Object> parts) {}

    /** Without a rule, the name is that of a rule or of a binding. With one, the hole binds the name. */
    record Hole(String name, boolean isShared, String rule) {}

    private static final Pattern HOLE = Pattern.compile("<(\\w+)(?:([=:])(\\w+))?>");

    static Grammar read(Path file) throws IOException {
        var rules = new LinkedHashMap<String, Rule>();
        var forms = new ArrayList<Form>();
        for (String line : Files.readAllLines(file)) {
            if (line.isBlank() || line.strip().startsWith("#")) continue;
            String[] words = Arrays.copyOf(line.strip().split(" ", 2), 2);
            if (line.startsWith(" ")) {
                forms.add(new Form(Integer.parseInt(words[0]), parts(Objects.toString(words[1], ""))));
            } else if (rules.put(words[0], new Rule(Integer.parseInt(words[1]), forms = new ArrayList<>())) != null) {
                throw new IOException(file + " has two rules named " + words[0]);
            }
        }
        return new Grammar(rules);
    }

    private static List<Object> parts(String form) {
        var parts = new ArrayList<Object>();
        String text = form.replace("\\n", "\n");
        int end = 0;
        for (Matcher hole = HOLE.matcher(text); hole.find(); end = hole.end()) {
            parts.add(text.substring(end, hole.start()));
            parts.add(new Hole(hole.group(1), "=".equals(hole.group(2)), hole.group(3)));
        }
        parts.add(text.substring(end));
        return parts;
    }

    Rule rule(String name) {
        return Objects.requireNonNull(rules.get(name), () -> "no rule or binding is named " + name);
    }
}
