import java.util.List;
import java.util.regex.*;

/** Regular expressions. */
public class RegexGroup {
    @Sizes(100)
    public static Operation matchLines(int count) {
        Pattern entry = Pattern.compile("(\\d+\\.\\d+\\.\\d+\\.\\d+) \"(GET|POST) (/[\\w/]*)\" (\\d{3})");
        List<String> lines = Inputs.words(count).stream()
                .map(page -> "10.0." + page.length() + ".7 \"" + (page.length() > 10 ? "PUT" : "GET")
                        + " /shop/" + page + "\" 200")
                .toList();
        return () -> {
            long sum = 0;
            for (String line : lines) {
                Matcher matcher = entry.matcher(line);
                if (matcher.matches()) sum += matcher.group(3).length() + Integer.parseInt(matcher.group(4));
            }
            return sum;
        };
    }

    @Sizes(2000)
    public static Operation replaceAll(int words) {
        Pattern noun = Pattern.compile("\\b(pre|dis)([a-z]+)tion\\b");
        String text = Inputs.text(words);
        return () -> noun.matcher(text).replaceAll("$2-$1").hashCode();
    }
}
