import java.util.List;

/** Throwing within a method and across frames, with and without a stack trace. */
public class ExceptionsGroup {
    static class Rejected extends Exception {
        final int code;

        Rejected(int code) {
            super(null, null, false, false);
            this.code = code;
        }
    }

    @Sizes(1000)
    public static Operation sameMethod(int count) {
        int[] values = Inputs.ints(count, 100);
        return () -> {
            long sum = 0;
            for (int value : values) {
                try {
                    if (value < 25) throw new Rejected(value);
                    sum += value;
                } catch (Rejected e) {
                    sum -= e.code;
                }
            }
            return sum;
        };
    }

    static class Validator {
        int checked;

        int validate(int value, int depth) throws Rejected {
            try {
                if (depth > 0) return validate(value, depth - 1) + 1;
                if (value < 25) throw new Rejected(value);
                return value;
            } finally {
                checked++;
            }
        }
    }

    @Sizes(8)
    public static Operation acrossFrames(int depth) {
        int[] values = Inputs.ints(100, 100);
        return () -> {
            var validator = new Validator();
            long sum = 0;
            for (int value : values) {
                try {
                    sum += validator.validate(value, depth);
                } catch (Rejected e) {
                    sum -= e.code;
                }
            }
            return sum + validator.checked;
        };
    }

    @Sizes(100)
    public static Operation withStackTrace(int count) {
        List<String> fields = Inputs.words(count).stream()
                .map(word -> word.length() > 8 ? word : "" + word.hashCode()).toList();
        return () -> {
            long sum = 0;
            for (String field : fields) {
                try {
                    sum += Integer.parseInt(field);
                } catch (NumberFormatException e) {
                    sum += e.getMessage().length();
                }
            }
            return sum;
        };
    }
}
