import java.util.*;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A piece of a generated method: the expansion of one rule. */
final class Code {
    final String rule;
    /** Strings and other pieces. */
    final List<Object> parts = new ArrayList<>();
    /** Makes the least that could stand in its place. */
    final Supplier<Code> simplest;
    /** What the reducer has put in its place, if anything. */
    Code replacement;

    Code(String rule, Supplier<Code> simplest) {
        this.rule = rule;
        this.simplest = simplest;
    }

    /** This piece and all within it, outermost first. */
    Stream<Code> pieces() {
        if (replacement != null) return replacement.pieces();
        var inner = parts.stream().filter(Code.class::isInstance).flatMap(part -> ((Code) part).pieces());
        return Stream.concat(Stream.of(this), inner);
    }

    private StringBuilder appendTo(StringBuilder text) {
        if (replacement != null) return replacement.appendTo(text);
        for (Object part : parts) {
            if (part instanceof Code code) code.appendTo(text);
            else text.append(part);
        }
        return text;
    }

    @Override
    public String toString() {
        return appendTo(new StringBuilder()).toString();
    }
}
