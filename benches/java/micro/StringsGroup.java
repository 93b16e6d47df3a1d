import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.*;

/** Building, searching, converting and formatting strings. */
public class StringsGroup {
    @Sizes(200)
    public static Operation concatenation(int count) {
        List<String> names = Inputs.words(count);
        return () -> {
            long length = 0;
            for (int i = 0; i < count; i++) {
                length += Blackhole.consume("user " + names.get(i) + " has id " + i * 7919).length();
            }
            return length;
        };
    }

    @Sizes({5, 5000})
    public static Operation builder(int count) {
        List<String> keys = Inputs.words(count);
        return () -> {
            var json = new StringBuilder("{");
            for (int i = 0; i < count; i++) json.append('"').append(keys.get(i)).append("\": ").append(i).append(", ");
            return Blackhole.consume(json.append('}').toString()).length();
        };
    }

    @Sizes(2000)
    public static Operation scanCharacters(int words) {
        String text = Inputs.text(words).replace("is", "15").replace(" co", ", Co");
        return () -> {
            int letters = 0, digits = 0, others = 0;
            for (int i = 0; i < text.length(); i++) {
                char c = text.charAt(i);
                if (Character.isLetter(c)) letters++;
                else if (Character.isDigit(c)) digits++;
                else if (!Character.isWhitespace(c)) others++;
            }
            return (letters * 31L + digits) * 31 + others;
        };
    }

    @Sizes({4, 5000})
    public static Operation searchAndCompare(int words) {
        String text = Inputs.text(words) + " needle.", copy = new String(text.toCharArray()), longer = text + "!";
        return () -> text.indexOf("needle") + text.indexOf('.') + (text.equals(copy) ? 1 : 0) + text.compareTo(longer);
    }

    @Sizes(200)
    public static Operation splitAndParse(int count) {
        List<String> lines = Inputs.words(count).stream()
                .map(name -> name.hashCode() + ", " + name + " ," + name.length() * 1.25).toList();
        return () -> {
            long sum = 0;
            for (String line : lines) {
                String[] fields = line.split(",");
                sum += Integer.parseInt(fields[0]) + (long) Double.parseDouble(fields[2]);
                sum += fields[1].trim().toUpperCase(Locale.ROOT).hashCode();
            }
            return sum;
        };
    }

    @Sizes(1000)
    public static Operation utf8(int words) {
        String ascii = Inputs.text(words), mixed = ascii.replace("el", "él").replace("tion", "ция");
        return () -> {
            long length = 0;
            for (String text : List.of(ascii, mixed)) {
                length += Blackhole.consume(new String(text.getBytes(UTF_8), UTF_8)).length();
            }
            return length;
        };
    }

    @Sizes(50)
    public static Operation format(int count) {
        List<String> names = Inputs.words(count);
        return () -> {
            long hash = 0;
            for (int i = 0; i < count; i++) {
                hash += String.format(Locale.ROOT, "%-12s %5d %8.2f", names.get(i), i, i * 1.37).hashCode();
            }
            return hash;
        };
    }
}
