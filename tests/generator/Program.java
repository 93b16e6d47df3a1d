import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

/** One generated method, in a subclass of {@link Case} with its helper. Its seed decides all of it. */
final class Program {
    private static final int[] SIZES = {3, 12, 12, 40, 40, 100, 100, 100, 450, 1500, 5000};
    private static final Pattern WORD = Pattern.compile("[a-z]\\w*");
    private static final Pattern ARRAY =
            Pattern.compile("(boolean|byte|char|short|int|long|float|double|node|object)[01]");

    /** A local variable, which is declared only where it is used, and what it adds to the result. */
    private record Local(String name, String start, String result) {}

    private static final List<Local> LOCALS = List.of(
            new Local("x", "this.a", "x"), new Local("y", "this.b", "y"), new Local("z", "0", "z"),
            new Local("u", "this.c", "u"), new Local("p", "this.t", "(p ? 1 : 0)"),
            new Local("f", "this.f", "Float.floatToIntBits(f)"), new Local("d", "this.d", "Double.doubleToLongBits(d)"),
            new Local("n0", "this.n0", "Node.sum(n0)"), new Local("n1", "new Node(3, null)", "Node.sum(n1)"),
            new Local("box", "Integer.valueOf(this.b)", "box"), new Local("s0", "this.s0", "s0.hashCode()"));

    /** The other inputs that become local variables. */
    private static final Pattern INPUT = Pattern.compile("[abckmnost]|s1|base|late|" + ARRAY);

    private static final Set<String> HELPER_PARAMETERS = Set.of("a", "c", "d", "f", "n0", "o", "b");

    private static final String CLASS = """
            final class NAME extends Case {
            NAME() {
            super(%dL, %d, %dL, "%s");
            base = new Base();
            }
            long run() {
            %s}
            %s int helper(int a, long c, double d, float f, Node n0, Object o, int b) {
            %s}
            Base base;
            static class Base {
            int apply(int value) { return value + 1; }
            }
            static class Later extends Base {
            static Base make() { return new Later(); }
            int apply(int value) { return value * 3; }
            }
            static class Lazy {
            static final int VALUE = Node.intStatic += 7;
            }
            Base opaqueBase(Base usual) { return isTimeToLoad() ? Later.make() : usual; }
            }
            """;

    final long seed;
    private final int size;
    private final long turns;
    private final Code run, modifier, helper;

    Program(Grammar grammar, long seed) {
        var random = new SplittableRandom(seed);
        this.seed = seed;
        size = SIZES[random.nextInt(SIZES.length)];
        var expander = new Expander(grammar, random, size);
        expander.bind("W", "integral");
        expander.bind("V", "integral");
        expander.bind("R", "floating");
        run = expander.expand("run");
        turns = expander.turns();
        modifier = expander.expand("modifier");
        helper = expander.expand("helper");
    }

    List<Code> pieces() {
        return Stream.of(run, modifier, helper).flatMap(Code::pieces).distinct().toList();
    }

    String source(String name) {
        String body = run.toString(), helperBody = body.contains("helper(") ? helper.toString() : "";
        String types = ARRAY.matcher(body + helperBody).results().map(array -> array.group(1)).distinct().sorted()
                .collect(Collectors.joining(" "));
        return indented(CLASS.replace("NAME", name).formatted(
                seed, size, turns, types, method(body, Set.of(), "long"), modifier,
                method(helperBody, HELPER_PARAMETERS, "int")));
    }

    private static String method(String body, Set<String> parameters, String resultType) {
        var words = new TreeSet<>(WORD.matcher(body).results().map(MatchResult::group).toList());
        var inputs = words.stream().filter(INPUT.asMatchPredicate()).map(name -> new Local(name, "this." + name, null));
        var text = new StringBuilder();
        String result = "0L";
        for (Local local : Stream.concat(LOCALS.stream().filter(it -> words.contains(it.name)), inputs).toList()) {
            if (!parameters.contains(local.name)) text.append("var %s = %s;\n".formatted(local.name, local.start));
            if (local.result != null) result = "(%s * 31 + %s)".formatted(result, local.result);
        }
        return text + body + "return (%s) %s;\n".formatted(resultType, result);
    }

    private static String indented(String source) {
        var text = new StringBuilder();
        int depth = 0;
        for (String line : source.split("\n")) {
            if (line.startsWith("}")) depth--;
            text.append("    ".repeat(depth)).append(line.strip()).append('\n');
            if (line.endsWith("{")) depth++;
        }
        return text.toString();
    }
}
